"""Place each person by a *position* that stays nearly standard normal, whatever the estimates are.

A person's responses are taken to say, roughly, that each of their coordinates (see `Spread`) is normal with
some precision. Combined with the population's distribution, that gives a mean and an sd, in whose units the
position is measured. This suits both people whom the data pin down, and those whom they do not. When a
parameter that all share moves, people also move to make up for it.
"""

from typing import NamedTuple

import numpy as np

from lotfit.model.population.integration import standard_log_density
from lotfit.model.population.proposals import each_times, mean_products
from lotfit.model.population.spread import Spread


class Placed(NamedTuple):
    """People at some positions, with shape (points, people, dimensions), under some estimates."""

    means: np.ndarray
    sds: np.ndarray
    variance: np.ndarray
    middle: np.ndarray
    departure: np.ndarray
    coordinates: np.ndarray
    log_prior: np.ndarray  # (points, people): the density of the positions


class Placing:
    """It is fitted to draws of people's `coordinates` from their posterior at the `focus`.

    `own_slopes` are those of the log likelihood in the coordinates. `shared_slopes` are those in
    `Spread.linked`, at every second draw. Slopes measure a peak's own width, even if there are several peaks.
    """

    def __init__(
        self,
        spread: Spread,
        design: np.ndarray,
        focus: np.ndarray,
        coordinates: np.ndarray,
        own_slopes: np.ndarray,
        shared_slopes: np.ndarray,
    ) -> None:
        self._spread = spread
        self._design = design
        self._linked = spread.linked(focus)
        self._means, self._sds = means, sds = spread.moments(focus, design)
        slopes = (own_slopes - (coordinates - means) / sds**2) * sds
        values, vectors = np.linalg.eigh(mean_products(slopes, slopes))
        root = sds[:, None] * vectors / np.sqrt(np.maximum(values, 1))[:, None] @ vectors.swapaxes(1, 2)
        variance = (root**2).sum(axis=2)
        self._middle = np.median(coordinates, axis=0)
        self._precision = 1 / variance - sds**-2
        self._pull = self._middle / variance - means / sds**2
        self._scale = root
        self._unscale = np.linalg.inv(root)
        self._root = root / np.sqrt(variance)[..., None]
        self._log_volume = np.linalg.slogdet(self._root)[1]
        some = slopes[::2] - slopes[::2].mean(axis=0)
        steadied = mean_products(some, some) + np.eye(len(sds)) / len(some)
        following = -sds[:, None] * np.linalg.solve(steadied, mean_products(some, shared_slopes))
        self._following = following.reshape(-1, spread.size)

    def positions(self, z: np.ndarray) -> np.ndarray:
        """Return the positions of people who have this z at the focus."""
        return each_times(self._unscale, self._means + self._sds * z - self._middle)

    def z_at_focus(self, positions: np.ndarray) -> np.ndarray:
        return (self._middle + each_times(self._scale, positions) - self._means) / self._sds

    def place(self, estimates: np.ndarray, positions: np.ndarray) -> Placed:
        means, sds = self._spread.moments(estimates, self._design)
        variance = 1 / (self._precision + sds**-2)
        middle = variance * (self._pull + means / sds**2)
        departure = np.sqrt(variance) * each_times(self._root, positions)
        followed = self._following @ (self._spread.linked(estimates) - self._linked)
        coordinates = middle + followed.reshape(middle.shape) + departure
        log_volume = self._log_volume + 0.5 * np.log(variance / sds**2).sum(axis=1)
        log_prior = standard_log_density((coordinates - means) / sds) + log_volume
        return Placed(means, sds, variance, middle, departure, coordinates, log_prior)

    def pull_back(
        self, estimates: np.ndarray, placed: Placed, own_slopes: np.ndarray, importance: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Take the likelihood's slopes in the coordinates, and add the prior's.

        Return the slopes in the estimates and in the positions, with each point times its `importance`.
        """
        means, sds, variance, middle, departure, coordinates, _ = placed
        spread = self._spread
        weights = importance[..., None]
        gap = coordinates - means
        precision = sds**-2
        moving = weights * (own_slopes - gap * precision)
        in_means = precision * (weights * gap + moving * variance).sum(axis=0)
        in_precision = (
            moving * variance * (means - middle - departure / 2) + weights * (sds**2 - gap**2 - variance) / 2
        )
        slopes = spread.pull_back_moments(
            estimates, self._design, in_means, -2 * precision * in_precision.sum(axis=(0, 1))
        )
        in_linked = moving.sum(axis=0).ravel() @ self._following
        slopes[: spread.size] += in_linked / (1 - estimates[: spread.size] * spread.is_odds)
        return slopes, each_times(self._root.swapaxes(1, 2), moving * np.sqrt(variance))
