"""Folds for cross-validation."""

import hashlib
from collections.abc import Sequence

import numpy as np

from lotfit.errors import InputError
from lotfit.model.observations import Observations


def members_of(data: Observations, holdout: str) -> np.ndarray:
    """Number each row by its participant, its cell, itself, or else its stimulus."""
    if holdout == "cells":
        return np.searchsorted(data.cells.place, data.cell)
    return {"participants": data.participant, "responses": np.arange(len(data.total))}.get(
        holdout, data.stimulus
    )


def units(
    data: Observations, holdout: str, groups: Sequence[int] | None = None
) -> tuple[list[str], np.ndarray]:
    """Return the names of the units that are held out whole, and each row's unit.

    Stimuli that the learner cannot tell apart, such as two orders of the same examples, are one unit.
    `groups` gives the unit of each participant, stimulus, cell or row instead.
    """
    if holdout == "participants" and not data.participants:
        raise InputError(
            f"These data have no participants to hold out. Hold out {data.universe.evidence.unit}s instead."
        )
    member = members_of(data, holdout)
    if groups is not None:
        return list(map(str, range(max(groups) + 1))), np.array(groups)[member]
    if holdout == "participants":
        return list(data.participants), member
    names, unit = np.unique(data.universe.units(data.stimuli), return_inverse=True)
    return names.tolist(), unit[member]


def assign_folds(
    data: Observations, holdout: str, folds: int, seed: int, groups: Sequence[int] | None = None
) -> np.ndarray:
    """Return each row's fold, from 0. Folds differ by at most one unit, and depend on no response."""
    names, unit = units(data, holdout, groups)
    if len(names) < folds:
        what = "groups" if groups else holdout
        raise InputError(f"{folds} folds need at least {folds} {what}, but the data have {len(names)}.")
    return _shuffled_ranks(names, seed)[unit] % folds


def _shuffled_ranks(names: Sequence[str], seed: int) -> np.ndarray:
    digests = [hashlib.sha256(f"{seed} {name}".encode()).hexdigest() for name in names]
    return np.argsort(np.argsort(digests))
