"""The distributions from which importance sampling draws each person's z."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

# A logistic distribution of this scale is a little wider than a standard normal, and has heavier tails.
_NARROW = 0.6
_WIDE = 1.3
# A draw is out of the proposal's reach if its weight is this many times the mean.
_NEGLECTED = 10


def _logistic_log_density(values: np.ndarray, scale: float | np.ndarray) -> np.ndarray:
    distance = np.abs(values) / scale
    return -distance - 2 * np.log1p(np.exp(-distance)) - np.log(scale)


def each_times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Multiply each person's vectors, of shape (points, people, dimensions), by their own matrix."""
    return (vectors.swapaxes(0, 1) @ matrices.swapaxes(1, 2)).swapaxes(0, 1)


def mean_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return each person's mean over the points of the outer products of two arrays of vectors."""
    return first.transpose(1, 2, 0) @ second.swapaxes(0, 1) / len(first)


@dataclass(frozen=True, eq=False)
class Bump:
    """For each person, centre + root @ a vector of independent logistic variables."""

    centre: np.ndarray  # (people, dimensions)
    root: np.ndarray  # (people, dimensions, dimensions), lower triangular

    def standardised(self, z: np.ndarray) -> np.ndarray:
        return each_times(self._inverse, z - self.centre)

    @cached_property
    def _inverse(self) -> np.ndarray:
        return np.linalg.inv(self.root)

    def log_density(self, z: np.ndarray) -> np.ndarray:
        log_volume = np.log(np.diagonal(self.root, axis1=1, axis2=2)).sum(axis=1)
        return _logistic_log_density(self.standardised(z), _NARROW).sum(axis=-1) - log_volume

    def refitted(self, z: np.ndarray, weights: np.ndarray) -> "Bump":
        """Take on the moments of weighted draws, as far as their effective number allows."""
        weights = (weights + 1e-300) / (weights + 1e-300).sum(axis=0)
        mean = np.einsum("jp,jpd->pd", weights, z)
        spareness = (weights**2).sum(axis=0)[:, None]
        scatter = mean_products(len(z) * weights[..., None] * (z - mean), z - mean)
        trust = 1 / (1 + z.shape[2] * spareness[..., None])
        covariance = trust * scatter + (1 - trust) * self.root @ self.root.swapaxes(1, 2)
        return Bump(mean + (self.centre - mean) * spareness / 2, np.linalg.cholesky(covariance))


class Proposal:
    """An equal mixture of some bumps, the heaviest first, and of a *scout* that looks for further peaks.

    The scout draws one coordinate from far and wide, and the others from about the first bump.
    """

    def __init__(self, bumps: Sequence[Bump]) -> None:
        self.bumps = bumps
        self.parts = len(bumps) + 1
        self._scout_scale = _NARROW * np.sqrt((bumps[0].root ** 2).sum(axis=2))

    def draw(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Turn points in the unit cube into draws. Each part takes an equal run of the points."""
        *own, scouting = np.split(scipy.special.logit(np.clip(points, 1e-12, 1 - 1e-12)), self.parts)
        count, people, dimensions = scouting.shape
        # Runs, because taking the coordinates in turns would line up with the digits of evenly spread points.
        runs = np.arange(count)[:, None, None] * dimensions // count
        wide = (rng.integers(dimensions, size=(people, 1)) + runs) % dimensions
        scouts = np.where(
            wide == np.arange(dimensions),
            _WIDE * scouting,
            self.bumps[0].centre + self._scout_scale * scouting,
        )
        drawn = [
            bump.centre + each_times(bump.root, _NARROW * part)
            for bump, part in zip(self.bumps, own, strict=True)
        ]
        return np.concatenate([*drawn, scouts])

    def log_density(self, z: np.ndarray) -> np.ndarray:
        return _log_mean(self.by_part(z))

    def by_part(self, z: np.ndarray) -> np.ndarray:
        """Return each part's log density, along a new first axis."""
        narrow = _logistic_log_density(z - self.bumps[0].centre, self._scout_scale)
        scout = narrow.sum(axis=-1) + _log_mean(np.moveaxis(_logistic_log_density(z, _WIDE) - narrow, -1, 0))
        return np.array([*(bump.log_density(z) for bump in self.bumps), scout])

    def refitted(self, z: np.ndarray, weights: np.ndarray, moving: bool) -> "Proposal":
        """Fit each bump to the draws that it is responsible for.

        If `moving`, the lightest bump first goes to the heaviest draw, for people where that is neglected.
        """
        *kept, lightest = self.bumps
        if moving:
            is_neglected = weights.max(axis=0) * len(z) > _NEGLECTED
            heaviest = z[weights.argmax(axis=0), np.arange(z.shape[1])]
            lightest = Bump(np.where(is_neglected[:, None], heaviest, lightest.centre), lightest.root)
        bumps = [*kept, lightest]
        shares = scipy.special.softmax([bump.log_density(z) for bump in bumps], axis=0) * weights
        order = np.argsort(-shares.sum(axis=1), axis=0, kind="stable"), np.arange(z.shape[1])
        refitted = [bump.refitted(z, own) for bump, own in zip(bumps, shares, strict=True)]
        centres, roots = (
            np.array([bump.centre for bump in refitted]),
            np.array([bump.root for bump in refitted]),
        )
        return Proposal(list(map(Bump, centres[order], roots[order])))


def _log_mean(logs: np.ndarray) -> np.ndarray:
    peak = logs.max(axis=0)
    return peak + np.log(np.exp(logs - peak).mean(axis=0))
