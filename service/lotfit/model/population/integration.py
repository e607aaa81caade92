"""Integrate each person's likelihood over their own z, which is standard normal, by importance sampling.

Everything works on all people at once. A likelihood takes z with shape (points, people, dimensions), and
returns its logs with shape (points, people). The points are fixed, so equal inputs give equal results.
"""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy

LogLikelihood = Callable[[np.ndarray], np.ndarray]

# A logistic distribution of this scale is a little wider than a standard normal, and has heavier tails.
_LOGISTIC_SCALE = 0.6
# One point in so many is drawn from the prior, in case the likelihood has a second peak or a long plateau.
_PRIOR_EVERY = 8
_NEWTON_STEPS, _DIFFERENCE, _SETTLED = 20, 1e-3, 0.05
_STEP_LENGTHS = np.array([0, 0.03, 0.1, 0.3, 1])
_REFITS = 2


class Posteriors(NamedTuple):
    """Each person's z is roughly centre + root @ a standard normal."""

    centre: np.ndarray  # (people, dimensions)
    root: np.ndarray  # (people, dimensions, dimensions), lower triangular


def even_points(count: int, dimensions: int) -> np.ndarray:
    """Return Sobol points in the unit cube, each in the middle of its cell. `count` is a power of 2."""
    return scipy.stats.qmc.Sobol(dimensions, scramble=False).random(count) + 0.5 / count


def shifted_points(count: int, people: int, dimensions: int) -> np.ndarray:
    """Give each person the even points with a random shift of their own, so that their errors cancel."""
    shifts = np.random.default_rng(count).random((people, dimensions))
    return np.clip((even_points(count, dimensions)[:, None] + shifts) % 1, 1e-12, 1 - 1e-12)


def heavy_tailed(points: np.ndarray) -> np.ndarray:
    """Turn points in the unit cube into draws from the proposal, before it is fitted to anyone."""
    return _LOGISTIC_SCALE * scipy.special.logit(points)


def heavy_tailed_log_density(draws: np.ndarray) -> np.ndarray:
    distance = np.abs(draws) / _LOGISTIC_SCALE
    return -(distance + 2 * np.log1p(np.exp(-distance)) + np.log(_LOGISTIC_SCALE)).sum(axis=-1)


def standard_log_density(z: np.ndarray) -> np.ndarray:
    return -0.5 * (z**2 + np.log(2 * np.pi)).sum(axis=-1)


def points_for(dimensions: int) -> int:
    """The number of points that place a person's posterior well. A precise integral takes several times more."""
    return 128 if dimensions <= 4 else 256 if dimensions <= 8 else 512


def locate(likelihood: LogLikelihood, people: int, dimensions: int) -> Posteriors:
    """Start from Laplace's approximation, and correct its mean and covariance by importance sampling."""
    found = _laplace(likelihood, people, dimensions)
    for _ in range(_REFITS):
        z, log_weights = _weighted_draws(likelihood, found, points_for(dimensions))
        weights = scipy.special.softmax(log_weights, axis=0)
        centre = np.einsum("jp,jpd->pd", weights, z)
        scatter = np.einsum("jpd,jpe->pde", weights[..., None] * (z - centre), z - centre, optimize=True)
        # Where a few points hold all the weight, their scatter is too small, so the old one counts too.
        trust = (1 / (1 + dimensions * (weights**2).sum(axis=0)))[:, None, None]
        covariance = trust * scatter + (1 - trust) * found.root @ found.root.swapaxes(1, 2)
        found = Posteriors(centre, np.linalg.cholesky(covariance))
    return found


def integrate(likelihood: LogLikelihood, posteriors: Posteriors) -> np.ndarray:
    """Return the log of each person's mean likelihood."""
    count = 4 * points_for(posteriors.centre.shape[1])
    return scipy.special.logsumexp(_weighted_draws(likelihood, posteriors, count)[1], axis=0) - np.log(count)


def _weighted_draws(likelihood: LogLikelihood, near: Posteriors, count: int) -> tuple[np.ndarray, np.ndarray]:
    points, few = shifted_points(count, *near.centre.shape), count // _PRIOR_EVERY
    fitted = near.centre + np.einsum("pde,jpe->jpd", near.root, heavy_tailed(points[few:]), optimize=True)
    z = np.concatenate([scipy.special.ndtri(points[:few]), fitted])
    standardised = np.einsum("pde,jpe->jpd", np.linalg.inv(near.root), z - near.centre, optimize=True)
    log_fitted = heavy_tailed_log_density(standardised) - np.linalg.slogdet(near.root)[1]
    log_prior, share = standard_log_density(z), 1 / _PRIOR_EVERY
    return z, likelihood(z) + log_prior - np.logaddexp(
        log_prior + np.log(share), log_fitted + np.log1p(-share)
    )


def _laplace(likelihood: LogLikelihood, people: int, dimensions: int) -> Posteriors:
    """Climb by Newton's method from the best of some points of the prior, with finite differences."""

    def log_joint(z: np.ndarray) -> np.ndarray:
        return likelihood(z) + standard_log_density(z)

    def best_of(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = log_joint(z)
        return z[values.argmax(axis=0), np.arange(people)], values.max(axis=0)

    axes, pairs = np.eye(dimensions), list(combinations(range(dimensions), 2))
    moves = _DIFFERENCE * np.vstack([axes, -axes, *(axes[one] + axes[other] for one, other in pairs)])
    z, value = best_of(scipy.special.ndtri(even_points(32, dimensions))[:, None].repeat(people, axis=1))
    for _ in range(_NEWTON_STEPS):
        ahead, behind, across = np.split(log_joint(z + moves[:, None]) - value, [dimensions, 2 * dimensions])
        bend = axes * (ahead + behind).T[:, None]
        for (one, other), both in zip(pairs, across, strict=True):
            bend[:, one, other] = bend[:, other, one] = both - ahead[one] - ahead[other]
        precisions, directions = np.linalg.eigh(-bend / _DIFFERENCE**2)
        covariance = directions / np.maximum(np.abs(precisions), 1)[:, None] @ directions.swapaxes(1, 2)
        step = np.einsum("pde,ep->pd", covariance, (ahead - behind) / (2 * _DIFFERENCE))
        before, (z, value) = value, best_of(z + _STEP_LENGTHS[:, None, None] * step)
        if (value - before).max() < _SETTLED:
            break
    return Posteriors(z, np.linalg.cholesky(covariance))
