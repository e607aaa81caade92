"""Whether data that are simulated from one of several fits are attributed to it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lotfit.model.predictor import Predictor
from lotfit.model.trials import Trials

_GROWTH = 4


class Rival(NamedTuple):
    predictor: Predictor
    map_values: np.ndarray


def study_sizes(first: int, whole: int) -> list[int]:
    """Return growing numbers of responses, since a whole study often leaves no doubt with any stimuli."""
    return [*(size for power in range(20) if (size := first * _GROWTH**power) <= whole / 2), whole]


def attribution(
    rivals: Sequence[Rival],
    truth: int,
    estimates: np.ndarray,
    trials: Trials,
    sizes: Sequence[int],
    rng: np.random.Generator,
) -> np.ndarray:
    """Simulate the trials from one rival at these estimates, and score the first so many at each MAP.

    For each size, return 1 if the truth gave them the highest probability, or its share of a tie, or else 0.
    """
    people = int(trials.participant.max()) + 1
    seed = rng.integers(2**32)
    names = [rival.predictor.model.stand_ins(people, np.random.default_rng(seed)) for rival in rivals]
    data = rivals[truth].predictor.simulated_data(estimates, trials, names[truth], rng)
    scores = np.empty((len(rivals), len(sizes)))
    for at, (predictor, map_values) in enumerate(rivals):
        model = predictor.people(map_values)
        named = replace(data, participants=names[at])
        parts = [named.take(np.arange(min(size, len(trials.total)))) for size in sizes]
        scores[at] = [model.log_probabilities(part, part.participant).sum() for part in parts]
    is_best = np.isclose(scores, scores.max(axis=0), rtol=1e-12, atol=1e-9)
    return is_best[truth] / is_best.sum(axis=0)
