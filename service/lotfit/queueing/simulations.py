"""Simulate a dataset and store it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lotfit.errors import InputError
from lotfit.messages import log
from lotfit.model.parameters import NOISE, as_stored
from lotfit.model.responses import ResponseTable
from lotfit.queueing.imports import look_up_dataset, save_dataset
from lotfit.queueing.predicting import WeightedModel
from lotfit.queueing.truth import RESPONSES, Truth, generator
from lotfit.specs.details import DatasetDetail
from lotfit.specs.settings import STRUCTURE, SimulationSettings, read_settings
from lotfit.store import names
from lotfit.version import ALGORITHM_VERSION

# What a stored simulation means by leaving out something that was not yet recorded when it was made.
_UNRECORDED = {
    "algorithm_version": 1,
    "searched_under_theta": False,
    **{each.name: each.default for each in NOISE},
}


# The entries that say how a simulation was computed, and not what was asked for.
_METHOD = {"algorithm_version", "searched_under_theta"}


def simulate(
    truth: Truth, name: str, random_participants: int, seed: int, settings: Mapping[str, Any]
) -> DatasetDetail:
    """A searched grammar may queue a search for the stimuli."""
    names.check_name(name)
    if truth.fit_name and (given := [name for name in STRUCTURE if settings.get(name)]):
        raise InputError(f"A fit has its own model, so give --fit or --{given[0]}, not both.")
    source = truth.source.fixing(settings)
    asked = read_settings(SimulationSettings, {"random_participants": random_participants, "seed": seed})
    table = truth.trials(asked.seed, source.settings.covariate)
    source = source.among(table, np.ones(len(table.rows), bool))
    source.model.check_participants(table.participants)
    if source.model.classes > 1 and not source.fit:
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
        "searched_under_theta": source.searches_under_given_weights,
    }
    if stored := _made_by_another_version(look_up_dataset(source.session, name), table, record):
        return stored
    yes = source.predictor(table.stimuli).simulate(
        source.estimates, table.trials, table.participants, rng, guessers
    )
    simulated = replace(table, rows=table.rows.assign(yes=yes))
    return save_dataset(source.session, name, simulated, {"simulated": record})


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


def _made_by_another_version(
    stored: DatasetDetail | None, table: ResponseTable, record: dict[str, Any]
) -> DatasetDetail | None:
    """Recognise a repeat whose responses today's lotfit might not draw again."""
    if stored is None or "simulated" not in stored.provenance:
        return None
    then = _UNRECORDED | stored.provenance["simulated"]
    differing = {key for key in record.keys() | then.keys() if then.get(key) != record.get(key)}
    sizes = len(table.participants), table.rows["total"].sum(), len(table.stimuli)
    if (
        not differing
        or differing - _METHOD
        or sizes != (stored.participants, stored.responses, stored.stimuli)
    ):
        return None
    log.warning(
        "This is the stored dataset %r, simulated with algorithm version %d. Today's lotfit may simulate it "
        "differently. To have that, simulate under a new name.",
        *(stored.name, then["algorithm_version"]),
    )
    # The store sorts the keys of JSON, and users expect θ in the grammar's order.
    truth = {**stored.provenance["simulated"], "theta": record["theta"]}
    return stored._replace(provenance={**stored.provenance, "simulated": truth})
