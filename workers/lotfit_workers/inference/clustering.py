"""Standard errors that treat participants, not responses, as independent: the sandwich estimator."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.inference.mode import curvature
from lotfit_workers.inference.posterior import Geometry, LogRatios

MIN_PARTICIPANTS = 5
_STEP = 1e-4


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


def cluster(likelihood: Likelihood, layout: Components, geometry: Geometry, people: int) -> Clustering | None:
    """Return None if there are too few people. The likelihood must be focused near the mode."""
    if people < MIN_PARTICIPANTS:
        return None
    posterior = LogRatios(likelihood, layout, geometry.free)
    components = posterior.components(geometry.mode)
    same_simplex = (layout.group[:, None] == layout.group) & layout.is_normalised
    log_jacobian = (np.eye(len(components)) - components * same_simplex)[:, geometry.free]
    # Taken in θ itself, the prior's curvature also covers a weight that the data pin against zero.
    precisions = layout.shapes.copy()
    for position, own in layout.unbounded.items():
        precisions[position] = own.log_moments[1] ** -2
    prior = log_jacobian.T @ (precisions[:, None] * log_jacobian)
    eigenvalues, eigenvectors = curvature(posterior.gradient, geometry.mode)
    response = eigenvectors / eigenvalues @ eigenvectors.T @ layout.moves(components, log_jacobian.T)
    twins, shape = (column[layout.of_estimate] for column in (layout.multiplicity, layout.shapes))
    estimates, population = layout.estimates(components), layout.model.population
    share_variance = estimates**2 * (twins - 1) / (shape + 1)
    if population.derived:
        reporting = _differences(population.reported, estimates)
        response, share_variance = response @ reporting, share_variance @ reporting**2
    scores = _differences(
        lambda ratios: likelihood.by_participant(posterior.estimates(ratios)), geometry.mode
    )
    scores = scores.reshape(-1, people).T
    influence = (scores - scores.mean(axis=0)) @ response * np.sqrt(people / (people - 1))
    return Clustering(influence, ((prior @ response) * response).sum(axis=0) + share_variance)


def _differences(function: Callable[[np.ndarray], np.ndarray], point: np.ndarray) -> np.ndarray:
    """Return the function's slopes, with shape (inputs, outputs)."""
    moves = np.eye(len(point)) * _STEP
    return np.array([function(point + move) - function(point - move) for move in moves]) / (2 * _STEP)
