"""Queue a cross-validation of fits."""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.model.folds import members_of
from lotfit.model.observations import COLUMNS, Observations
from lotfit.query.exclusion_rules import column_of
from lotfit.queueing.session import Session
from lotfit.specs.base import Request
from lotfit.specs.comparison import ComparisonSettings, ComparisonSpec, Partition, Unit, plan_comparison
from lotfit.specs.details import RequestDetail
from lotfit.specs.fit import FitSpec
from lotfit.specs.settings import read_settings
from lotfit.store.data.content import load_observations
from lotfit.store.queue.requests import find_request
from lotfit.store.queue.submitting import submit
from lotfit.text import listed

MAX_COMPARED = 100


def queue_comparison(
    session: Session,
    fits: Sequence[RequestDetail],
    folds: int | Mapping[str, int],
    holdout: str,
    seed: int,
    name: str | None,
) -> RequestDetail:
    """The fits need not have finished, since every fold is fitted afresh."""
    given = folds if isinstance(folds, Mapping) else None
    asked = {"holdout": holdout, "seed": seed, "fits": [fit.name for fit in fits]}
    settings = read_settings(
        ComparisonSettings, {**asked, "folds": folds if given is None else len(set(given.values()))}
    )
    if not 1 <= len(fits) <= MAX_COMPARED or len({fit.id for fit in fits}) < len(fits):
        raise InputError(f"A comparison takes 1 to {MAX_COMPARED} fits, each once.")
    specs = [FitSpec.model_validate(fit.spec) for fit in fits]
    for fit, spec in zip(fits, specs, strict=True):
        if spec.data != specs[0].data:
            raise InputError(
                f"{fits[0].name!r} and {fit.name!r} were fitted to different data, so their scores cannot be "
                "compared. Use one dataset with the same exclusions."
            )
    with session.database.connection() as connection:
        data = load_observations(connection, specs[0].data)
    own = cast(Unit, data.universe.evidence.holdout)
    if settings.holdout == "sets":
        settings = settings.model_copy(update={"holdout": own})
    if given is not None:
        settings = settings.model_copy(update={"assigned": _assigned(given, data, settings)})
    by, groups = _units(session, fits[0], settings.holdout, own)
    partition = Partition(
        by=by, folds=settings.folds, seed=settings.seed, assigned=settings.assigned, groups=groups
    )
    # This refuses more folds than the data can fill.
    partition.assign(data)
    request = Request(
        kind="comparison",
        plan=lambda planner: plan_comparison(planner, specs, partition),
        settings=settings,
        name=name,
        default_name=f"{fits[0].dataset}/comparison",
        dataset_id=fits[0].dataset_id,
        compared_fits=[fit.id for fit in fits],
    )
    return submit(session.database, request)


def _units(session: Session, fit: RequestDetail, holdout: str, own: Unit) -> tuple[Unit, list[int] | None]:
    """Return what is held out whole, and if that is an attribute, each one's group."""
    if holdout in (own, "participants"):
        return "participants" if holdout == "participants" else own, None
    data = session.filtered(str(fit.dataset), fit.settings["exclude"], [holdout])
    try:
        values = column_of(data.table, holdout)[data.selection.kept]
    except InputError:
        features = data.table.universe.input_names
        choices = listed([own, "participants", "trial", *features, *data.table.attributes], 100)
        raise InputError(f"holdout is {holdout!r}, but should be one of {choices}.") from None
    if values.isna().any():
        raise InputError(f"The attribute {holdout!r} is missing for some responses, so they are in no group.")
    rows = data.table.rows[data.selection.kept].assign(group=pd.factorize(values, sort=True)[0])
    kinds: dict[Unit, list[str]] = {
        own: ["stimulus"],
        "participants": ["participant"],
        "cells": ["stimulus", "target"],
    }
    for unit, columns in kinds.items():
        if (by_member := rows.groupby(columns)["group"]).nunique().max() == 1:
            return unit, by_member.first().tolist()
    return "responses", rows.sort_values(list(COLUMNS))["group"].tolist()


def _assigned(given: Mapping[str, int], data: Observations, settings: ComparisonSettings) -> list[int]:
    fold_of = {str(name): fold for name, fold in given.items()}
    if settings.holdout != "participants":
        raise InputError(
            'Folds that are given are those of participants, so they need holdout="participants".'
        )
    if lacking := [name for name in data.participants if name not in fold_of]:
        raise InputError(f"The folds leave out the participants {listed(lacking, 10)}.")
    if {fold_of[name] for name in data.participants} != set(range(settings.folds)):
        raise InputError(
            "The folds must be numbered 0, 1, 2 and so on, and each needs a participant who was fitted."
        )
    return [int(fold_of[name]) for name in data.participants]


def compared_fits(session: Session, comparison: RequestDetail) -> list[RequestDetail]:
    return [find_request(session.database, name, "fit") for name in comparison.settings["fits"]]


def read_folds(session: Session, comparison: RequestDetail) -> pd.DataFrame:
    spec = ComparisonSpec.model_validate(comparison.spec)
    with session.database.connection() as connection:
        data = load_observations(connection, spec.data)
    by = spec.partition.by
    first = np.unique(members_of(data, by), return_index=True)[1]
    fold = spec.partition.assign(data)[first]
    people = (
        {"participant": np.array(data.participants)[data.participant[first]]} if data.participants else {}
    )
    if by == "participants":
        return pd.DataFrame({**people, "fold": fold})
    if by in ("cells", "responses"):
        cells = data.universe.cell_columns(data.stimuli, data.stimulus[first], data.target[first])
        return cells.assign(**people if by == "responses" else {}, fold=fold)
    named = data.universe.stimulus_columns(data.stimuli).assign(fold=fold)
    if "trial" in named:
        by_sequence = named.drop(columns="trial").drop_duplicates(ignore_index=True)
        return by_sequence if by_sequence["sequence"].is_unique else named
    if "negatives" not in named:
        named.insert(1, "negatives", pd.Series([()] * len(named)))
    return named
