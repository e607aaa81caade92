"""Standard errors that treat participants, not responses, as independent: the sandwich estimator."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from lotfit.model.observations import Observations
from lotfit_workers.fitting.likelihood import Likelihood
from lotfit_workers.fitting.mode import curvature
from lotfit_workers.fitting.parameters import Parameters
from lotfit_workers.fitting.posterior import Geometry, LogRatios

MIN_PARTICIPANTS = 5
_STEP = 1e-4


class Clustering(NamedTuple):
    """A value's variance is the sum of its squared influences, plus its `prior_variance`.

    The latter is what the prior leaves open. With it, independent responses give back the posterior
    variance, and a rule that the data do not inform keeps a wide interval.
    """

    influence: np.ndarray  # (participants, values)
    prior_variance: np.ndarray

    @property
    def standard_error(self) -> np.ndarray:
        return np.sqrt((self.influence**2).sum(axis=0) + self.prior_variance)


def cluster(
    likelihood: Likelihood, parameters: Parameters, geometry: Geometry, data: Observations
) -> Clustering | None:
    people = len(data.participants)
    if people < MIN_PARTICIPANTS:
        return None
    posterior = LogRatios(likelihood, parameters, geometry.free)
    components = posterior.components(geometry.mode)
    same_simplex = parameters.group[:, None] == parameters.group
    log_jacobian = (np.eye(len(components)) - components * same_simplex)[:, geometry.free]
    jacobian = components[:, None] * log_jacobian
    # Taken in θ itself, the prior's curvature also covers a weight that the data pin against zero.
    prior = log_jacobian.T @ (parameters.shapes[:, None] * log_jacobian)
    eigenvalues, eigenvectors = curvature(posterior.gradient, geometry.mode)
    response = eigenvectors / eigenvalues @ eigenvectors.T @ parameters.values(jacobian.T)
    scores = _participant_scores(posterior, geometry.mode, data)
    influence = (scores - scores.mean(axis=0)) @ response * np.sqrt(people / (people - 1))
    twins, shape = (
        column[parameters.value_component] for column in (parameters.multiplicity, parameters.shapes)
    )
    share_variance = parameters.values(components) ** 2 * (twins - 1) / (shape + 1)
    return Clustering(influence, ((prior @ response) * response).sum(axis=0) + share_variance)


def _participant_scores(posterior: LogRatios, mode: np.ndarray, data: Observations) -> np.ndarray:
    """Return the gradient of each participant's log likelihood."""

    def predict(ratios: np.ndarray) -> np.ndarray:
        values = posterior.parameters.values(posterior.components(ratios))
        return posterior.likelihood.predict(*posterior.parameters.split(values)).ravel()

    grid = predict(mode)
    p_yes = grid[data.cell]
    residuals = (data.yes - data.total * p_yes) / np.maximum(p_yes * (1 - p_yes), 1e-300)
    by_cell = sparse.csr_array(
        (residuals, (data.participant, data.cell)), (len(data.participants), len(grid))
    )
    scores = [by_cell @ (predict(mode + move) - predict(mode - move)) for move in np.eye(len(mode)) * _STEP]
    return np.array(scores).reshape(len(mode), len(data.participants)).T / (2 * _STEP)
