"""Simulated datasets, and the recovery of known weights from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from lotfit import planning
from lotfit.dataset import Dataset, save_dataset
from lotfit.errors import InputError
from lotfit.fit import Fit
from lotfit.learners import Learner
from lotfit.model.design import PARTICIPANTS, draw_design
from lotfit.model.grammar import Grammar
from lotfit.model.learner import FITTED, NOISE_PARAMETERS, Noise
from lotfit.model.observations import Observations
from lotfit.model.responses import ResponseTable
from lotfit.options import Design, FitSettings, Repetition, read_settings
from lotfit.session import Session
from lotfit.store import names, requests
from lotfit.store.requests import Request
from lotfit.studies import Recovery

_DESIGN, _RESPONSES = range(2)


def _generator(design: Design, purpose: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(design.seed, spawn_key=(purpose,)))


class Trials(NamedTuple):
    """Those of the dataset `like`, or else of a fresh experiment of the paper's design."""

    like: str | None
    exclude: Sequence[str] | None
    participants: int | None


@dataclass(frozen=True)
class Source:
    """What a simulation draws from: a fit, or a grammar that may have been given `weights`."""

    learner: Learner
    trials: Trials
    fit: str | None = None
    weights: dict[str, float] | None = None

    @classmethod
    def of_grammar(
        cls,
        session: Session,
        grammar: Grammar,
        weights: Mapping[str, float] | None,
        trials: Trials,
        settings: dict[str, Any],
    ) -> Self:
        asked = read_settings(FitSettings, settings)
        defaults = {key: getattr(Noise(), key) for key, value in asked.noise.items() if value == FITTED}
        learner = Learner.of_grammar(session, grammar, weights, asked.model_copy(update=defaults))
        return cls(learner, trials, None, {key: float(weights[key]) for key in weights} if weights else None)

    @classmethod
    def of_fit(cls, fit: Fit, trials: Trials) -> Self:
        if trials.like is None and trials.participants is None:
            exclude = fit.settings["exclude"] if trials.exclude is None else trials.exclude
            trials = Trials(fit.dataset, exclude, None)
        return cls(fit._learner(), trials, fit.name)


def _design_table(source: Source, **given: int | None) -> tuple[ResponseTable, Design]:
    learner, (like, exclude, given["participants"]) = source.learner, source.trials
    if like is not None and given["participants"] is not None:
        raise InputError(
            "The design comes from a dataset here, so the number of participants cannot be chosen."
        )
    if like is None and exclude:
        raise InputError("Exclusion rules need a dataset to apply to. Name one to take the design from.")
    chosen = {name: value for name, value in given.items() if value is not None}
    design = read_settings(Design, {"participants": PARTICIPANTS, "random_participants": 0, **chosen})
    if like is None:
        return draw_design(learner.grammar.domain, design.participants, _generator(design, _DESIGN)), design
    selected = learner.session.select(like, exclude)
    selected.check_domain(learner.grammar)
    data, rows = selected.observations, selected.table.rows[selected.selection.kept].reset_index(drop=True)
    rows["example_set"] = np.unique(rows["example_set"], return_inverse=True)[1].astype(np.int32)
    if data.participants:
        rows["participant"] = np.unique(rows["participant"], return_inverse=True)[1].astype(np.int32)
    rows = rows.assign(yes=np.int32(0), rt_ms=np.nan)
    return ResponseTable(
        data.domain, data.example_sets, data.participants, rows, pd.DataFrame(index=rows.index)
    ), design


def simulate(
    source: Source, name: str, random_participants: int, seed: int, settings: dict[str, Any]
) -> Dataset:
    names.check_name(name)
    read_settings(FitSettings, settings)
    table, design = _design_table(source, random_participants=random_participants, seed=seed)
    learner = source.learner.with_noise({key: settings.get(key) for key in NOISE_PARAMETERS})
    if design.random_participants > len(table.participants):
        raise InputError(f"Only {len(table.participants)} participants are there to answer at random.")
    rng, rows = _generator(design, _RESPONSES), table.rows
    guessers = np.sort(rng.permutation(len(table.participants))[: design.random_participants])
    p_yes = learner.p_yes(table.example_sets)[rows["example_set"], rows["target"] - 1]
    yes = rng.binomial(rows["total"], np.where(np.isin(rows["participant"], guessers), 0.5, p_yes))
    theta: dict[str, dict[str, float]] = {}
    for (nonterminal, rule), probability in zip(
        learner.grammar.fitted_labels, learner.theta.tolist(), strict=True
    ):
        theta.setdefault(nonterminal, {})[rule] = probability
    truth = {
        "fit": source.fit,
        "like": source.trials.like,
        "grammar": learner.grammar.name,
        "theta": theta,
        **learner.noise._asdict(),
        "seed": design.seed,
    }
    truth["random_participants"] = [table.participants[index] for index in guessers]
    simulated = replace(table, rows=rows.assign(yes=yes.astype(np.int32)))
    return save_dataset(learner.session.database, name, simulated, {"simulated": truth})


def _recovery_settings(source: Source, given: dict[str, Any]) -> FitSettings:
    """A fit's own settings are the defaults, but for its schedule when another is named."""
    inherited = {**source.learner.settings.model_dump(), "refine": False} if source.fit else {}
    if given.get("preset") or given.get("sampler"):
        inherited = {key: inherited[key] for key in NOISE_PARAMETERS if key in inherited}
    chosen = {key: value for key, value in given.items() if value is not None}
    return read_settings(FitSettings, inherited | chosen).completed(source.learner.grammar)


def queue_recovery(source: Source, replicates: int, name: str | None, given: dict[str, Any]) -> Recovery:
    """With neither a fit nor weights, each replicate draws its truth from the prior."""
    learner, settings = source.learner, _recovery_settings(source, given)
    table, _ = _design_table(source, seed=settings.seed)
    record = read_settings(Repetition, {"replicates": replicates}).model_dump()
    record |= {"fit": source.fit, "weights": source.weights, "like": source.trials.like}
    if settings.refine:
        raise InputError("A recovery simulates and fits in one space, so it cannot refine.")
    grammar, design = learner.grammar, Observations.of(table)
    fitted_noise = [getattr(learner.noise, key) for key, value in settings.noise.items() if value == FITTED]
    truth = np.concatenate([learner.theta, fitted_noise]) if source.fit or source.weights else None
    space = learner.own_job() if all(map(learner.has_seen, design.example_sets)) else None
    job = planning.recovery_job(grammar, design, settings, truth, record["replicates"], space)
    request = Request(
        "recovery",
        job,
        name,
        f"recovery/{grammar.name}",
        settings.model_dump() | record,
        grammar=grammar.name,
    )
    return Recovery(learner.session, requests.submit(learner.session.database, request))
