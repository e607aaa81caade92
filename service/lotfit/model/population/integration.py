"""Integrate each person's likelihood over their own z, which is standard normal, by importance sampling.

Real participants' posteriors are skewed, and some have several peaks, so Laplace's approximation is only the
start. Everything works on all people at once. A likelihood takes z with shape (points, people, dimensions),
and returns its logs with shape (points, people). The points are fixed, so equal inputs give equal results.
"""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy

from lotfit.model.population.proposals import Bump, Proposal

LogLikelihood = Callable[[np.ndarray], np.ndarray]

_NEWTON_STEPS = 12
_DIFFERENCE = 1e-3
_SETTLED = 0.1
_STEP_LENGTHS = np.array([0, 0.03, 0.1, 0.3, 1])
_ROUNDS = 4
_BUMPS = 3
# So many climbs look for a person's peaks, unless that would cost far more than the rounds do.
_CLIMBS = 6
_SAME_PLACE = 2.0
_FINAL_ROUNDS = 4


class Integral(NamedTuple):
    """Draws of z from the proposal, of shape (points, people, dimensions), and their log weights."""

    proposal: Proposal
    z: np.ndarray
    log_weights: np.ndarray

    @property
    def log_values(self) -> np.ndarray:
        """The log of each person's mean likelihood."""
        return scipy.special.logsumexp(self.log_weights, axis=0) - np.log(len(self.z))

    def resampled(self, count: int) -> np.ndarray:
        """Return so many draws from each person's posterior."""
        return np.take_along_axis(self.z, self._choose(self.log_weights, count)[..., None], 0)

    def thinned(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return so many draws, and the logs of their shares. They favour the tails, which settle an sd."""
        weights = scipy.special.softmax(self.log_weights, axis=0)[..., None]
        squares = (self.z - (weights * self.z).sum(axis=0)) ** 2
        log_favour = np.log1p((squares / ((weights * squares).sum(axis=0) + 1e-12)).mean(axis=2))
        chosen = self._choose(self.log_weights + log_favour, count)
        log_shares = scipy.special.log_softmax(-np.take_along_axis(log_favour, chosen, 0), axis=0)
        return np.take_along_axis(self.z, chosen[..., None], 0), log_shares

    def _choose(self, log_weights: np.ndarray, count: int) -> np.ndarray:
        """Resample systematically along the first coordinate. Return positions among the points."""
        order = np.argsort(self.z[..., 0], axis=0)
        cumulative = np.take_along_axis(scipy.special.softmax(log_weights, axis=0), order, 0).cumsum(axis=0)
        # Always taking the middle of each stretch would cut off everyone's tails.
        offsets = np.random.default_rng(0).uniform(1e-9, 1 - 1e-9, self.z.shape[1])
        ranks = np.array([(cumulative < (at + offsets) / count).sum(axis=0) for at in range(count)])
        return np.take_along_axis(order, ranks, 0)


def even_points(count: int, dimensions: int) -> np.ndarray:
    """Return Sobol points in the unit cube, each in the middle of its cell. `count` is a power of 2."""
    return scipy.stats.qmc.Sobol(dimensions, scramble=False).random(count) + 0.5 / count


def standard_log_density(z: np.ndarray) -> np.ndarray:
    return -0.5 * (z**2 + np.log(2 * np.pi)).sum(axis=-1)


def points_for(dimensions: int, are_costly: bool = False) -> int:
    """Where each point takes a posterior of its own, there are fewer."""
    return (128 if dimensions <= 4 else 256 if dimensions <= 8 else 512) // (2 if are_costly else 1)


def integrate(likelihood: LogLikelihood, people: int, dimensions: int, count: int) -> Integral:
    """Fit the proposal in rounds of `count` points. The integral itself takes several times more."""
    rng = np.random.default_rng(0)

    def sample(proposal: Proposal, points: int) -> Integral:
        # Each person's points have a random shift of their own, so that people's errors cancel.
        z = proposal.draw(
            (even_points(points, dimensions)[:, None] + rng.random((people, dimensions))) % 1, rng
        )
        log_weights = [
            likelihood(part) + standard_log_density(part) - proposal.log_density(part)
            for part in np.split(z, points // count)
        ]
        return Integral(proposal, z, np.concatenate(log_weights))

    proposal = Proposal(_highest_peaks(likelihood, people, dimensions, count))
    for number in range(_ROUNDS):
        _, z, log_weights = sample(proposal, count)
        proposal = proposal.refitted(
            z, scipy.special.softmax(log_weights, axis=0), moving=number < _ROUNDS - 1
        )
    return sample(proposal, _FINAL_ROUNDS * count)


def _highest_peaks(likelihood: LogLikelihood, people: int, dimensions: int, count: int) -> list[Bump]:
    """Climb from the best points of the prior in several directions. Return the highest distinct peaks."""
    points = scipy.special.ndtri(even_points(count // 2, dimensions))
    climbs = min(2 * dimensions, _CLIMBS) if dimensions**2 * _CLIMBS < count else 1
    side = np.hstack([points, -points]).argmax(axis=1) % climbs
    starts = [points[side == at, None].repeat(people, axis=1) for at in range(climbs)]
    centres, roots, levels = map(np.array, zip(*(_laplace(likelihood, own) for own in starts), strict=True))
    everyone = np.arange(people)
    bumps: list[Bump] = []
    first = levels.argmax(axis=0)
    for _ in range(_BUMPS):
        best = np.where(levels.max(axis=0) > -np.inf, levels.argmax(axis=0), first)
        bumps.append(Bump(centres[best, everyone], roots[best, everyone]))
        levels[np.linalg.norm(bumps[-1].standardised(centres), axis=2) < _SAME_PLACE] = -np.inf
    return bumps


def _laplace(likelihood: LogLikelihood, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Climb by Newton's method from the best start. Return each peak, its covariance's root and level."""
    _, people, dimensions = starts.shape

    def log_joint(z: np.ndarray) -> np.ndarray:
        return likelihood(z) + standard_log_density(z)

    def best_of(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = log_joint(z)
        return z[values.argmax(axis=0), np.arange(people)], values.max(axis=0)

    axes = np.eye(dimensions)
    pairs = list(combinations(range(dimensions), 2))
    moves = _DIFFERENCE * np.vstack([axes, -axes, *(axes[one] + axes[other] for one, other in pairs)])
    z, value = best_of(starts)
    for _ in range(_NEWTON_STEPS):
        ahead, behind, across = np.split(log_joint(z + moves[:, None]) - value, [dimensions, 2 * dimensions])
        bend = axes * (ahead + behind).T[:, None]
        for (one, other), both in zip(pairs, across, strict=True):
            bend[:, one, other] = bend[:, other, one] = both - ahead[one] - ahead[other]
        precisions, directions = np.linalg.eigh(-bend / _DIFFERENCE**2)
        covariance = directions / np.maximum(np.abs(precisions), 1)[:, None] @ directions.swapaxes(1, 2)
        step = np.einsum("pde,ep->pd", covariance, (ahead - behind) / (2 * _DIFFERENCE))
        before = value
        z, value = best_of(z + _STEP_LENGTHS[:, None, None] * step)
        if (value - before).max() < _SETTLED:
            break
    return z, np.linalg.cholesky(covariance), value
