"""The density that a fit's chains sample."""

import numpy as np

from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood.base import GivenIndividuals, Likelihood, OfEstimates, choose_rows
from lotfit_workers.inference.posterior import Geometry, Whitened

# A likelihood is made accurate at so many points, which are spread this much more widely than the posterior.
_FOCUS_POINTS = 32
_FOCUS_SPREAD = 1.5


class _AtPosition(OfEstimates):
    """The joint density at a fixed position. `gradient` leaves the slopes in that in `in_position`."""

    def __init__(self, given: GivenIndividuals) -> None:
        self._given = given
        self.position = np.zeros(given.shape)

    def value(self, estimates: np.ndarray) -> float:
        return self._given.joint(estimates, self.position[None]).sum()

    def gradient(self, estimates: np.ndarray) -> tuple[float, np.ndarray]:
        values, slopes, self.in_position = self._given.joint_gradient(
            estimates, self.position[None], np.ones((1, len(self.position)))
        )
        return values.sum(), slopes


class WithIndividuals:
    """A position holds the whitened estimates, and then each person's own position."""

    def __init__(self, given: GivenIndividuals, layout: Components, geometry: Geometry) -> None:
        self._given = given
        self._people = _AtPosition(given)
        self._top = Whitened(self._people, layout, geometry)
        self.dimensions = self._top.dimensions + self._people.position.size

    def drawn(self, position: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        top, own = self._split(position)
        return top.copy(), self._given.own_values(self._top.estimates(top), own, rng)

    def value(self, position: np.ndarray) -> float:
        top, self._people.position = self._split(position)
        return self._top.value(top)

    def gradient(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        top, self._people.position = self._split(position)
        value, slopes = self._top.gradient(top)
        return value, np.concatenate([slopes, self._people.in_position.ravel()])

    def jump(self, position: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        top, own = self._split(position)
        positions, offsets = self._given.candidates(own, rng)
        chosen = choose_rows(self._given.joint(self._top.estimates(top), positions) + offsets, rng)
        return np.concatenate([top, positions[chosen, np.arange(len(own))].ravel()])

    def _split(self, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return position[: self._top.dimensions], position[self._top.dimensions :].reshape(self._given.shape)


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
