"""The posterior density, in the coordinates that optimisers and samplers move in."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood.base import OfEstimates


class LogRatios:
    """Coordinates in which each `free` component is the log of its ratio to a reference in its group.

    For a component that is not normalised, the coordinate is simply its log. The density is the posterior's
    in these coordinates. Without `jacobian` it is the posterior's on the simplexes, whose peak is the MAP.
    """

    def __init__(
        self, likelihood: OfEstimates, layout: Components, free: np.ndarray, jacobian: bool = True
    ) -> None:
        self.likelihood = likelihood
        self.layout = layout
        self.free = free
        self._exponents = (
            layout.shapes if jacobian else layout.shapes - layout.multiplicity * layout.is_normalised
        )

    def components(self, ratios: np.ndarray) -> np.ndarray:
        weights = np.ones(len(self._exponents))
        weights[self.free] = np.exp(ratios)
        return self.layout.normalise(weights)

    def estimates(self, ratios: np.ndarray) -> np.ndarray:
        return self.layout.estimates(self.components(ratios))

    def ratios(self, components: np.ndarray) -> np.ndarray:
        logs = np.log(components)
        references = np.where(np.isin(np.arange(len(logs)), self.free), 0.0, logs)
        return (logs - self.layout.group_sums(references, unbounded=0.0))[self.free]

    def value(self, ratios: np.ndarray) -> float:
        components = self.components(ratios)
        estimates = self.layout.estimates(components)
        prior = self._log_prior(np.log(components))[0] - self.layout.runaway_penalty(estimates)
        return self.likelihood.value(estimates) + prior

    def gradient(self, ratios: np.ndarray) -> tuple[float, np.ndarray]:
        layout = self.layout
        components = self.components(ratios)
        estimates = layout.estimates(components)
        score, estimate_slopes = self.likelihood.gradient(estimates)
        penalty = layout.runaway_penalty(estimates, estimate_slopes)
        prior, prior_slopes = self._log_prior(np.log(components))
        slopes = np.bincount(layout.of_estimate, estimate_slopes, len(components)) + prior_slopes
        slopes -= components * layout.group_sums(slopes, unbounded=0.0)
        return score + (prior - penalty), slopes[self.free]

    def _log_prior(self, logs: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the log prior without the limit on recursion, and its slopes in the components' logs."""
        value = self._exponents @ logs
        slopes = self._exponents.copy()
        for position, prior in self.layout.unbounded.items():
            log_density, slopes[position] = prior.log_density(logs[position])
            value += log_density
        return value, slopes


def all_but_largest(layout: Components, components: np.ndarray) -> np.ndarray:
    """Choose the free components. The largest of a group is the best known, and so the best reference."""
    order = np.lexsort((-components, layout.group))
    return np.sort(order[(np.diff(layout.group[order], prepend=-1) == 0) | ~layout.is_normalised[order]])


class Geometry(NamedTuple):
    """Where the posterior lies, and its shape.

    `mode` is in the log ratios of the `free` components. Each is warped by its `root` to remove its skew.
    The warped coordinates are then roughly normal, with this `centre` and the covariance scale @ scale.T.
    """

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

    def __init__(self, likelihood: OfEstimates, layout: Components, geometry: Geometry) -> None:
        self._ratios = LogRatios(likelihood, layout, geometry.free)
        self.dimensions = len(geometry.mode)
        self._root = geometry.root
        self._centre = geometry.centre
        self._scale = geometry.scale
        self._offset = geometry.mode - geometry.root * _WARP_OFFSET

    def _log_ratios(self, warped: np.ndarray, softplus: np.ndarray) -> np.ndarray:
        return self._offset + self._root * (np.log(softplus) + _TILT * warped)

    def _unwarp(self, position: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the log ratios, and their first and second derivatives, each over its root."""
        warped = self._centre + self._scale @ position
        softplus = np.logaddexp(0, warped)
        rise = expit(warped)
        relative = rise / softplus
        return self._log_ratios(warped, softplus), relative + _TILT, relative * (1 - rise - relative)

    def ratio_moves(self) -> np.ndarray:
        """Return how each coordinate moves the log ratios at the centre, with shape (dimensions, ratios)."""
        return self._scale.T * self._root * self._unwarp(np.zeros(self.dimensions))[1]

    def estimates(self, position: np.ndarray) -> np.ndarray:
        return self._ratios.estimates(self._unwarp(position)[0])

    def components(self, positions: np.ndarray, largest_ratio: float = np.inf) -> np.ndarray:
        """Turn draws of shape (draws, dimensions) into shape (draws, components)."""
        # Not a matrix product, whose rounding would depend on how many draws there are.
        warped = self._centre + np.einsum("ij,dj->di", self._scale, positions)
        layout = self._ratios.layout
        group = layout.group
        weights = np.ones((len(positions), len(group)))
        ratios = self._log_ratios(warped, np.logaddexp(0, warped))
        weights[:, self._ratios.free] = np.exp(ratios.clip(-largest_ratio, largest_ratio))
        for simplex in np.unique(group[layout.is_normalised]):
            weights[:, group == simplex] /= weights[:, group == simplex].sum(axis=1, keepdims=True)
        return weights

    def value(self, position: np.ndarray) -> float:
        ratios, slope, _ = self._unwarp(position)
        return self._ratios.value(ratios) + np.log(slope).sum()

    def gradient(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        ratios, slope, bend = self._unwarp(position)
        value, gradient = self._ratios.gradient(ratios)
        return value + np.log(slope).sum(), (gradient * self._root * slope + bend / slope) @ self._scale
