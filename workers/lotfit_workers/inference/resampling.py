"""What a normal approximation misses of the errors of groups that are drawn from some people.

It misses the group that happens to have no evidence against a rule, and so gives it the prior's weight.
Fitting thousands of groups would be slow. Instead each participant's log likelihood is worked out once along
each log ratio, and a group's posterior along that line is then a weighted sum.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.special import softmax

from lotfit_workers.inference.clustering import differences
from lotfit_workers.inference.likelihood.base import Likelihood, OfEstimates
from lotfit_workers.inference.posterior import LogRatios

_GROUPS = 2000
_MOST_COUNTS = 4_000_000
_NUDGE = 1e-4
# Steps start at the posterior's width and grow, but stay short enough to trace a prior's shape.
_GROWTH = 1.4
_LONGEST_STEP = 1.0
_MOST_STEPS = 30
# A line ends where every group's log density lies this far below its peak.
_NEGLIGIBLE = 6.0
# This stands for a log of zero, which could not be multiplied by a count of zero.
_IMPOSSIBLE = -1e30


class _NoData(OfEstimates):
    def value(self, estimates: np.ndarray) -> float:
        return 0.0

    def gradient(self, estimates: np.ndarray) -> tuple[float, np.ndarray]:
        return 0.0, np.zeros(len(estimates))


def missed_errors(
    likelihood: Likelihood,
    people: int,
    participants: float,
    posterior: LogRatios,
    mode: np.ndarray,
    truth: np.ndarray,
) -> np.ndarray:
    """Return by how much each reported estimate's mean squared error exceeds its normal approximation.

    `posterior` and `mode` are those of an average group of so many `participants`, out of all the `people`.
    """
    size = round(participants)
    groups = min(_GROUPS, _MOST_COUNTS // people)
    counts = np.random.default_rng(0).multinomial(size, np.full(people, 1 / people), groups)
    weights = counts * participants / size
    prior = LogRatios(_NoData(), posterior.layout, posterior.free)

    def log_densities(axis: np.ndarray, offset: float) -> np.ndarray:
        ratios = mode + offset * axis
        own = likelihood.by_participant(posterior.estimates(ratios))
        return prior.value(ratios) + weights @ np.fmax(own, _IMPOSSIBLE)

    def reported(ratios: np.ndarray) -> np.ndarray:
        return posterior.layout.model.population.reported(posterior.estimates(ratios))

    slopes = posterior.gradient(mode)[1]
    at_mode = log_densities(np.zeros(len(mode)), 0.0)
    moves, normal_moves = np.empty((2, groups, len(mode)))
    for at, axis in enumerate(np.eye(len(mode))):
        curvature = max(
            _LONGEST_STEP**-2, (slopes - posterior.gradient(mode + _NUDGE * axis)[1])[at] / _NUDGE
        )
        offsets, shares = _line(partial(log_densities, axis), at_mode, curvature**-0.5)
        # A group moves to where the ratio's own component has its posterior mean.
        own = [posterior.components(mode + offset * axis)[posterior.free[at]] for offset in offsets]
        moves[:, at] = np.interp(shares @ own, own, offsets)
        normal_moves[:, at] = (log_densities(axis, _NUDGE) - at_mode) / _NUDGE / curvature
    errors = np.array([reported(mode + move) for move in moves]) - truth
    # Both take the ratios one at a time, so what that does to the errors mostly cancels.
    return (errors**2 - (normal_moves @ differences(reported, mode)) ** 2).mean(axis=0)


def _line(
    log_densities: Callable[[float], np.ndarray], centre: np.ndarray, width: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return offsets from the centre, and each group's posterior on them, of shape (groups, offsets)."""

    def walk(step: float) -> Iterator[tuple[float, np.ndarray]]:
        offset = 0.0
        peaks = centre
        for _ in range(_MOST_STEPS):
            offset += step
            step = np.clip(step * _GROWTH, -_LONGEST_STEP, _LONGEST_STEP)
            yield offset, (levels := log_densities(offset))
            peaks = np.maximum(peaks, levels)
            if (levels < peaks - _NEGLIGIBLE).all():
                return

    line = [*reversed(list(walk(-width))), (0.0, centre), *walk(width)]
    offsets, levels = map(np.array, zip(*line, strict=True))
    return offsets, softmax(levels.T + np.log(np.gradient(offsets)), axis=1)
