"""The density that a fit's chains sample."""

import numpy as np

from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood.base import GivenIndividuals, Likelihood
from lotfit_workers.inference.posterior import Geometry, Whitened

# A likelihood is made accurate at so many points, which are spread this much more widely than the posterior.
_FOCUS_POINTS, _FOCUS_SPREAD = 32, 1.5


class WithIndividuals:
    """A position holds the whitened estimates, and then each person's own position."""

    def __init__(self, given: GivenIndividuals, layout: Components, geometry: Geometry) -> None:
        self._given, self._layout, self._top = given, layout, Whitened(given, layout, geometry)
        self._split = self._top.dimensions
        self.dimensions = self._split + given.position.size

    def components(self, positions: np.ndarray) -> np.ndarray:
        return self._top.components(positions[:, : self._split])

    def own_values(self, positions: np.ndarray) -> np.ndarray:
        """Return each person's value of all that varies, with shape (draws, people, values)."""
        values = []
        for position, estimates in zip(
            positions, self._layout.estimates(self.components(positions)), strict=True
        ):
            self._place_people(position)
            values.append(self._given.own_values(estimates))
        return np.array(values)

    def value(self, position: np.ndarray) -> float:
        return self._top.value(self._place_people(position))

    def gradient(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes = self._top.gradient(self._place_people(position))
        return value, np.concatenate([slopes, self._given.position_slopes.ravel()])

    def jump(self, position: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        top = self._place_people(position)
        self._given.jump(self._layout.estimates(self._top.components(top[None])[0]), rng)
        return np.concatenate([top, self._given.position.ravel()])

    def _place_people(self, position: np.ndarray) -> np.ndarray:
        top, own = position[: self._split], position[self._split :]
        self._given.position = own.reshape(self._given.position.shape)
        return top


Sampled = Whitened | WithIndividuals


def focus_on_posterior(likelihood: Likelihood, layout: Components, geometry: Geometry) -> None:
    """The focus depends on the geometry alone, so that all chains sample one density."""
    if not likelihood.is_exact:
        positions = _FOCUS_SPREAD * np.random.default_rng(0).standard_normal(
            (_FOCUS_POINTS, len(geometry.mode))
        )
        positions[0] = 0
        likelihood.focus(layout.estimates(Whitened(likelihood, layout, geometry).components(positions)))


def density_to_sample(likelihood: Likelihood, layout: Components, geometry: Geometry) -> Sampled:
    focus_on_posterior(likelihood, layout, geometry)
    given = likelihood.given_individuals()
    return (
        Whitened(likelihood, layout, geometry) if given is None else WithIndividuals(given, layout, geometry)
    )
