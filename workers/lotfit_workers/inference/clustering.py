"""How far each participant moves the estimates, from which differences and power get their errors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lotfit_workers.inference.climbing import curvature
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.inference.posterior import Geometry, LogRatios

TINY = 1e-300
_STEP = 1e-6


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
        self._posterior = posterior
        self._mode = mode
        layout = posterior.layout
        components = posterior.components(mode)
        log_moves = layout.log_moves(components, posterior.free)
        eigenvalues, eigenvectors = curvature(posterior.gradient, mode)
        moves = layout.moves(components, log_moves)
        response = eigenvectors / eigenvalues @ eigenvectors.T @ moves
        twins, shape = (column[layout.of_estimate] for column in (layout.multiplicity, layout.shapes))
        estimates = layout.estimates(components)
        population = layout.model.population
        share_variance = estimates**2 * (twins - 1) / (shape + 1)
        if population.derived:
            reporting = differences(population.reported, estimates)
            response = response @ reporting
            moves = moves @ reporting
            share_variance = share_variance @ reporting**2
        self.response = response
        self.estimates = population.reported(estimates)
        prior = layout.prior_precision(log_moves)
        self.prior_variance = ((prior @ response) * response).sum(axis=0) + share_variance
        # The only rule of a nonterminal has no variance at all.
        self.posterior_variance = np.maximum((moves * response).sum(axis=0) + share_variance, TINY)
        self._prior = prior
        self._moves = moves
        self._share_variance = share_variance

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
        scores = self.slopes(likelihood.by_participant).reshape(people, -1)
        return (scores - scores.mean(axis=0)) @ self.response * np.sqrt(people / (people - 1))


def cluster(likelihood: Likelihood, layout: Components, geometry: Geometry, people: int) -> Clustering:
    """The likelihood must be focused near the mode."""
    near = Linearised(LogRatios(likelihood, layout, geometry.free), geometry.mode)
    return Clustering(near.influence(likelihood, people), near.prior_variance)


def differences(function: Callable[[np.ndarray], np.ndarray], point: np.ndarray) -> np.ndarray:
    """Return the function's slopes, with shape (inputs, outputs)."""
    here = function(point)
    return np.array([function(point + move) - here for move in np.eye(len(point)) * _STEP]) / _STEP
