"""The posterior density, in the coordinates that optimisers and samplers move in."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from lotfit_workers.fitting.likelihood import Likelihood
from lotfit_workers.fitting.parameters import Parameters


class LogRatios:
    """Coordinates in which each component is the log of its ratio to a reference in its simplex.

    The density is the likelihood times each component to the power of `exponents`. With the prior's
    shapes, the default, that is the posterior with its Jacobian.
    """

    def __init__(
        self,
        likelihood: Likelihood,
        parameters: Parameters,
        free: np.ndarray,
        exponents: np.ndarray | None = None,
    ) -> None:
        self.likelihood, self.parameters, self.free = likelihood, parameters, free
        self._exponents = parameters.shapes if exponents is None else exponents
        self._group = parameters.group

    def components(self, ratios: np.ndarray) -> np.ndarray:
        weights = np.ones(len(self._group))
        weights[self.free] = np.exp(ratios)
        return weights / np.bincount(self._group, weights)[self._group]

    def ratios(self, components: np.ndarray) -> np.ndarray:
        logs = np.log(components)
        return logs[self.free] - np.delete(logs, self.free)[self._group[self.free]]

    def value(self, ratios: np.ndarray) -> float:
        components = self.components(ratios)
        theta, noise = self.parameters.split(self.parameters.values(components))
        prior = self._exponents @ np.log(components) - self.parameters.runaway_penalty(theta)[0]
        return self.likelihood.value(theta, noise) + prior

    def gradient(self, ratios: np.ndarray) -> tuple[float, np.ndarray]:
        components = self.components(ratios)
        values = self.parameters.values(components)
        theta, noise = self.parameters.split(values)
        score, slopes = self.likelihood.gradient(theta, noise)
        penalty, penalty_slopes = self.parameters.runaway_penalty(theta)
        slopes[: len(theta)] -= penalty_slopes
        slopes = self.parameters.log_slopes(values, slopes) + self._exponents
        slopes = slopes - components * np.bincount(self._group, slopes)[self._group]
        return score + (self._exponents @ np.log(components) - penalty), slopes[self.free]


def all_but_largest(parameters: Parameters, components: np.ndarray) -> np.ndarray:
    """Choose the free components. The largest of a simplex is the best known, so the best reference."""
    order = np.lexsort((-components, parameters.group))
    return np.sort(order[np.diff(parameters.group[order], prepend=-1) == 0])


class Geometry(NamedTuple):
    """Where the posterior lies: its mode in log ratios, their warp, and the warped ones' centre and scale."""

    free: np.ndarray
    mode: np.ndarray
    root: np.ndarray
    centre: np.ndarray
    scale: np.ndarray


# A weight that the data push towards zero is distributed like a Gamma variable, whose log is skewed
# but whose cube root is nearly normal. So each ratio is sampled as its own `root`, u. Its log is
# root * log softplus(u), which lets u take any sign, plus a little of u to keep the upper tail light.
WARP_ORIGIN = 4.0
_TILT = 1 / 30
_WARP_OFFSET = np.log(np.logaddexp(0, WARP_ORIGIN)) + _TILT * WARP_ORIGIN
WARP_SLOPE = expit(WARP_ORIGIN) / np.logaddexp(0, WARP_ORIGIN) + _TILT


class Whitened:
    """The posterior in coordinates where it is close to a standard normal."""

    def __init__(self, likelihood: Likelihood, parameters: Parameters, geometry: Geometry) -> None:
        self._ratios = LogRatios(likelihood, parameters, geometry.free)
        self._root, self._centre, self._scale = geometry.root, geometry.centre, geometry.scale
        self._offset = geometry.mode - geometry.root * _WARP_OFFSET

    def _log_ratios(self, warped: np.ndarray, softplus: np.ndarray) -> np.ndarray:
        return self._offset + self._root * (np.log(softplus) + _TILT * warped)

    def _unwarp(self, position: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the log ratios, and their first and second derivatives, each over its root."""
        warped = self._centre + self._scale @ position
        softplus, rise = np.logaddexp(0, warped), expit(warped)
        relative = rise / softplus
        return self._log_ratios(warped, softplus), relative + _TILT, relative * (1 - rise - relative)

    def components(self, positions: np.ndarray) -> np.ndarray:
        """Turn draws of shape (draws, dimensions) into shape (draws, components)."""
        # Not a matrix product, whose rounding would depend on how many draws there are.
        warped = self._centre + np.einsum("ij,dj->di", self._scale, positions)
        group = self._ratios.parameters.group
        weights = np.ones((len(positions), len(group)))
        weights[:, self._ratios.free] = np.exp(self._log_ratios(warped, np.logaddexp(0, warped)))
        for simplex in np.unique(group):
            weights[:, group == simplex] /= weights[:, group == simplex].sum(axis=1, keepdims=True)
        return weights

    def value(self, position: np.ndarray) -> float:
        ratios, slope, _ = self._unwarp(position)
        return self._ratios.value(ratios) + np.log(slope).sum()

    def gradient(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        ratios, slope, bend = self._unwarp(position)
        value, gradient = self._ratios.gradient(ratios)
        return value + np.log(slope).sum(), (gradient * self._root * slope + bend / slope) @ self._scale
