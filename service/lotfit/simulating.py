"""Simulated datasets, and the recovery of known weights from them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lotfit import planning
from lotfit.dataset import Dataset, save_dataset
from lotfit.errors import InputError
from lotfit.learners import Learner
from lotfit.model.design import PARTICIPANTS, draw_design
from lotfit.model.learner import FITTED
from lotfit.model.observations import Observations
from lotfit.model.responses import ResponseTable
from lotfit.options import Design, FitSettings, read_settings
from lotfit.store import names, requests
from lotfit.store.requests import Request
from lotfit.studies import Recovery

_DESIGN, _RESPONSES = range(2)


def _generator(design: Design, purpose: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(design.seed, spawn_key=(purpose,)))


def design_table(
    learner: Learner, like: str | None, exclude: Sequence[str] | None, given: dict[str, Any]
) -> tuple[ResponseTable, Design]:
    """Return the trials of the dataset `like`, or else of a fresh experiment of the paper's design."""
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
    learner: Learner, name: str, table: ResponseTable, design: Design, origin: dict[str, Any]
) -> Dataset:
    names.check_name(name)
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
        **origin,
        "grammar": learner.grammar.name,
        "theta": theta,
        **learner.noise._asdict(),
        "seed": design.seed,
    }
    truth["random_participants"] = [table.participants[index] for index in guessers]
    simulated = replace(table, rows=rows.assign(yes=yes.astype(np.int32)))
    return save_dataset(learner.session.database, name, simulated, {"simulated": truth})


def queue_recovery(
    learner: Learner,
    table: ResponseTable,
    settings: FitSettings,
    from_prior: bool,
    record: dict[str, Any],
    name: str | None,
) -> Recovery:
    """Unless `from_prior`, every replicate has the learner's weights and noise for its truth."""
    if settings.refine:
        raise InputError("A recovery simulates and fits in one space, so it cannot refine.")
    grammar, design = learner.grammar, Observations.of(table)
    fitted_noise = [getattr(learner.noise, key) for key, value in settings.noise.items() if value == FITTED]
    truth = None if from_prior else np.concatenate([learner.theta, fitted_noise])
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
