"""Folds for cross-validation."""

import hashlib
from collections.abc import Sequence

import numpy as np

from lotfit.errors import InputError
from lotfit.model.observations import Observations


def units(data: Observations, holdout: str) -> tuple[list[str], np.ndarray]:
    """Return the names of the units that are held out whole, and each row's unit.

    Stimuli that the learner cannot tell apart, such as two orders of the same examples, are one unit.
    """
    if holdout == "participants":
        if not data.participants:
            raise InputError("These data have no participants to hold out. Hold out sets instead.")
        return list(data.participants), data.participant
    forms = [str(list(data.universe.evidence.canonical(stimulus))) for stimulus in data.stimuli]
    names, unit = np.unique(forms, return_inverse=True)
    return names.tolist(), unit[data.stimulus]


def assign_folds(data: Observations, holdout: str, folds: int, seed: int) -> np.ndarray:
    """Return each row's fold, from 0. Folds differ by at most one unit, and depend on no response."""
    names, unit = units(data, holdout)
    if len(names) < folds:
        raise InputError(f"{folds} folds need at least {folds} {holdout}, but the data have {len(names)}.")
    return _shuffled_ranks(names, seed)[unit] % folds


def _shuffled_ranks(names: Sequence[str], seed: int) -> np.ndarray:
    digests = [hashlib.sha256(f"{seed} {name}".encode()).hexdigest() for name in names]
    return np.argsort(np.argsort(digests))
