"""Simulate a dataset and store it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lotfit.errors import InputError
from lotfit.messages import log
from lotfit.model.parameters import as_stored
from lotfit.model.responses import ResponseTable
from lotfit.queueing.imports import look_up_dataset, save_dataset
from lotfit.queueing.predicting import WeightedModel
from lotfit.queueing.truth import RESPONSES, Truth, generator
from lotfit.specs.details import DatasetDetail
from lotfit.specs.settings import STRUCTURE, SimulationSettings, read_settings
from lotfit.store import names
from lotfit.store.data import datasets
from lotfit.store.data.importing import table_digest
from lotfit.version import ALGORITHM_VERSION

# The entries of a record that say how the simulation was computed, and not what was asked for.
_METHOD = {"algorithm_version", "searched_under_theta"}
# Those that the user chooses even when the truth is a fit's.
_BESIDE_A_FIT = {"fit", "like", "design", "sets_per_participant", "seed", "random_participants"}


def simulate(
    truth: Truth, name: str, random_participants: int, seed: int, settings: Mapping[str, Any]
) -> tuple[DatasetDetail, ResponseTable]:
    """A searched grammar may queue a search for the stimuli."""
    names.check_name(name)
    if truth.fit_name and (given := [name for name in STRUCTURE if settings.get(name)]):
        raise InputError(f"A fit has its own model, so give --fit or --{given[0]}, not both.")
    source = truth.source.fixing(settings)
    asked = read_settings(SimulationSettings, {"random_participants": random_participants, "seed": seed})
    table = truth.trials(asked.seed, source.settings.covariate)
    source = source.among(table, np.ones(len(table.rows), bool))
    source.model.check_participants(table.participants)
    if source.model.population.derived and not source.fit:
        log.warning(
            "Warning: All classes have the same weights here. For classes that differ, simulate from a fit."
        )
    if asked.random_participants > len(table.participants):
        raise InputError(f"Only {len(table.participants)} participants are there to answer at random.")
    rng = generator(asked.seed, RESPONSES)
    guessers = np.sort(rng.permutation(len(table.participants))[: asked.random_participants]).tolist()
    record = {
        "fit": truth.fit_name,
        **truth.trial_settings,
        **_true_values(source),
        "seed": asked.seed,
        "random_participants": [table.participants[index] for index in guessers],
        "algorithm_version": ALGORITHM_VERSION,
    }
    yes = source.predictor(table.stimuli).simulate(
        source.estimates, table.trials, table.participants, rng, guessers
    )
    simulated = replace(table, rows=table.rows.assign(yes=yes))
    if truth.design:
        simulated = simulated.with_attributes(
            dict(truth.design.others.at(table.stimuli, *table.trials[:2]).items())
        )
    stored = look_up_dataset(source.session, name)
    if stored and _is_outdated(stored, simulated, record):
        datasets.make_way(
            source.session.database, stored, stored.provenance["simulated"]["algorithm_version"]
        )
    return save_dataset(source.session, name, simulated, {"simulated": record}), simulated


def _true_values(source: WeightedModel) -> dict[str, Any]:
    grammar, learner = source.model.grammar, source.model.central_learner(source.estimates)
    theta: dict[str, dict[str, float]] = {}
    for (nonterminal, rule), probability in zip(grammar.fitted_labels, learner.theta.tolist(), strict=True):
        theta.setdefault(nonterminal, {})[rule] = probability
    record = {"grammar": grammar.name, "theta": theta, **as_stored(learner.values)}
    if source.settings.decision != "average":
        record["decision"] = source.settings.decision
    numbers = source.model.population.class_numbers(source.estimates)
    population = {
        label._replace(name=label.parameter, class_=numbers.get(label.class_)).title: value
        for label, value in zip(source.model.labels, source.estimates.tolist(), strict=True)
        if label.class_ or label.term
    }
    return record | ({"population": population} if population else {})


def _is_outdated(stored: DatasetDetail, simulated: ResponseTable, now: Mapping[str, Any]) -> bool:
    """Whether the same request once gave other responses, by an earlier method or from a replaced source."""
    if not (then := stored.provenance.get("simulated")):
        return False
    moved = {key for key in ("fit", "like") if names.was_replaced(then.get(key), now[key])}
    asked = _BESIDE_A_FIT if "fit" in moved else (then.keys() | now.keys()) - _METHOD
    # A replaced source may have other participants.
    has_same_people = (
        len(then["random_participants"]) == len(now["random_participants"])
        if moved
        else then["random_participants"] == now["random_participants"]
        and (stored.participants, stored.responses)
        == (len(simulated.participants), simulated.rows["total"].sum())
    )
    return (
        (then["algorithm_version"] < ALGORITHM_VERSION or bool(moved))
        and all(then.get(key) == now.get(key) for key in asked - moved - {"random_participants"})
        and has_same_people
        and stored.digest != table_digest(simulated)
    )
