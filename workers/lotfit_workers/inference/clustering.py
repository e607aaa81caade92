"""Standard errors that treat participants, not responses, as independent: the sandwich estimator."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lotfit.specs.settings import MIN_PARTICIPANTS
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.inference.mode import curvature
from lotfit_workers.inference.posterior import Geometry, LogRatios

TINY = 1e-300
_STEP = 1e-4
# A weight near zero has a long tail in its log, so a draw's log ratio is moved by no more than this.
_MOST_MOVE = 1.5


class Clustering(NamedTuple):
    """A reported estimate's variance is the sum of its squared influences, plus its `prior_variance`.

    The latter is what the prior leaves open. With it, independent responses give back the posterior
    variance, and a rule that the data do not inform keeps a wide interval.
    """

    influence: np.ndarray  # (participants, estimates)
    prior_variance: np.ndarray

    @property
    def standard_error(self) -> np.ndarray:
        return np.sqrt((self.influence**2).sum(axis=0) + self.prior_variance)


class Linearised:
    """How the reported estimates would follow small changes in the data, near a posterior's mode.

    `response` turns a slope of the log likelihood in the log ratios into a move of the estimates.
    """

    def __init__(self, posterior: LogRatios, mode: np.ndarray) -> None:
        self._posterior, self._mode, layout = posterior, mode, posterior.layout
        components = posterior.components(mode)
        log_moves = layout.log_moves(components, posterior.free)
        eigenvalues, eigenvectors = curvature(posterior.gradient, mode)
        moves = layout.moves(components, log_moves)
        response = eigenvectors / eigenvalues @ eigenvectors.T @ moves
        twins, shape = (column[layout.of_estimate] for column in (layout.multiplicity, layout.shapes))
        estimates, population = layout.estimates(components), layout.model.population
        share_variance = estimates**2 * (twins - 1) / (shape + 1)
        if population.derived:
            reporting = differences(population.reported, estimates)
            response, moves = response @ reporting, moves @ reporting
            share_variance = share_variance @ reporting**2
        self.response, self.estimates = response, population.reported(estimates)
        prior = layout.prior_precision(log_moves)
        self.prior_variance = ((prior @ response) * response).sum(axis=0) + share_variance
        # The only rule of a nonterminal has no variance at all.
        self.posterior_variance = np.maximum((moves * response).sum(axis=0) + share_variance, TINY)
        self._prior, self._moves, self._share_variance = prior, moves, share_variance
        self._whitening = eigenvectors / np.sqrt(eigenvalues) @ eigenvectors.T

    @property
    def pull(self) -> np.ndarray:
        """The share of a true change in each estimate that the posterior would follow, against the prior."""
        without_data = (self._moves * np.linalg.solve(self._prior, self._moves)).sum(axis=0)
        return np.clip(
            1 - self.posterior_variance / np.maximum(without_data + self._share_variance, TINY), 0, 1
        )

    def slopes(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return the slopes of a function of the estimates, with shape (outputs, log ratios)."""
        slopes = differences(lambda ratios: function(self._posterior.estimates(ratios)).ravel(), self._mode)
        return slopes.T

    def influence(self, likelihood: Likelihood, people: int) -> np.ndarray:
        """Return how far each participant moves each estimate, with shape (people, estimates)."""
        return self._scores(likelihood, people) @ self.response * np.sqrt(people / (people - 1))

    def excess(self, likelihood: Likelihood, people: int) -> np.ndarray:
        """Return a root of what the clustered covariance of the log ratios has beyond the posterior's."""
        scores, whitening = self._scores(likelihood, people), self._whitening
        spread = scores.T @ scores * people / (people - 1) + self._prior
        times, axes = np.linalg.eigh(whitening @ spread @ whitening)
        return whitening @ (axes * np.sqrt(np.maximum(times - 1, 0))) @ axes.T

    def _scores(self, likelihood: Likelihood, people: int) -> np.ndarray:
        scores = self.slopes(likelihood.by_participant).reshape(people, -1)
        return scores - scores.mean(axis=0)


def widened(
    draw: np.ndarray, posterior: LogRatios, excess: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Add the excess to a draw. Estimates move together, so that the draw stays on a ridge of the data."""
    move = np.clip(excess @ rng.standard_normal(len(excess)), -_MOST_MOVE, _MOST_MOVE)
    return posterior.estimates(posterior.ratios(posterior.layout.of(draw)) + move)


def cluster(likelihood: Likelihood, layout: Components, geometry: Geometry, people: int) -> Clustering | None:
    """Return None if there are too few people. The likelihood must be focused near the mode."""
    if people < MIN_PARTICIPANTS:
        return None
    near = Linearised(LogRatios(likelihood, layout, geometry.free), geometry.mode)
    return Clustering(near.influence(likelihood, people), near.prior_variance)


def differences(function: Callable[[np.ndarray], np.ndarray], point: np.ndarray) -> np.ndarray:
    """Return the function's slopes, with shape (inputs, outputs)."""
    moves = np.eye(len(point)) * _STEP
    return np.array([function(point + move) - function(point - move) for move in moves]) / (2 * _STEP)
