"""The likelihood when each participant has their own value of what varies."""

from typing import Any, Protocol

import numpy as np

from lotfit.model.population import integration
from lotfit.model.population.spread import Spread
from lotfit_workers.inference.likelihood.base import (
    Candidates,
    GivenIndividuals,
    Inputs,
    Likelihood,
    check_explained,
    choose_rows,
)
from lotfit_workers.inference.likelihood.placing import Placing

# Near its focus, the likelihood is a mean over this many times fewer draws than a round of integration takes.
_THINNING = 4
_STEP = 1e-4


class FastPeople(Protocol):
    """Each participant's likelihood, given their `own` values, of shape (points, people, values).

    `shared` computes all that people have in common at one centre. Each `gradient` adds to its slopes.
    """

    are_costly: bool

    def focus(self, estimates: np.ndarray) -> None: ...

    def shared(self, centre: np.ndarray) -> Any: ...

    def values(self, shared: Any, own: np.ndarray) -> np.ndarray: ...

    def gradient(self, shared: Any, own: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the values, and their slopes in the logs of `own`. Add weighted slopes to `shared`."""

    def pull_back(self, shared: Any) -> np.ndarray:
        """Return the slopes in the logs of the centre's vector, through what is shared. Call it once."""

    def predict(self, estimates: np.ndarray) -> np.ndarray: ...

    def check(self, estimates: np.ndarray) -> None: ...


class VaryingLikelihood(Likelihood, GivenIndividuals):
    """Each person's values are integrated out with care at the focus.

    Elsewhere, that integral is multiplied by the mean change of the joint density at some of its draws.
    """

    is_exact = False

    def __init__(self, inputs: Inputs, spread: Spread, people: FastPeople) -> None:
        self._inputs = inputs
        self._spread = spread
        self._people = people
        self._design = spread.design(inputs.data.participants)
        self.shape = len(self._design), spread.dimensions

    def _refocus(self, points: np.ndarray) -> None:
        estimates = points[0]
        self._people.focus(estimates)
        means, sds = self._spread.moments(estimates, self._design)
        shared = self._shared(estimates)
        count = integration.points_for(self._spread.dimensions, self._people.are_costly)
        integral = integration.integrate(lambda z: self._values(shared, means + sds * z), *self.shape, count)
        coordinates = means + sds * integral.resampled(count // _THINNING)
        values, own_slopes = self._gradients(shared, coordinates, np.zeros(coordinates.shape[:2]))
        shared_slopes = self._slopes_by_person(estimates, coordinates[::2], values[::2])
        self._placing = Placing(self._spread, self._design, estimates, coordinates, own_slopes, shared_slopes)
        z, log_shares = integral.thinned(count // _THINNING)
        positions = self._placing.positions(z)
        self._points = Candidates(
            positions, integral.log_values + log_shares - self.joint(estimates, positions)
        )
        self._proposal = integral.proposal

    def value(self, estimates: np.ndarray) -> float:
        return self.by_participant(estimates).sum()

    def by_participant(self, estimates: np.ndarray) -> np.ndarray:
        return self._summed(estimates)[0]

    def gradient(self, estimates: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        weights = np.ones(self.shape[0]) if weights is None else weights
        values, shares = self._summed(estimates)
        return values @ weights, self.joint_gradient(estimates, self._points.positions, shares * weights)[1]

    def predict(self, estimates: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self._people.predict(estimates)

    def check(self, estimates: np.ndarray) -> None:
        check_explained(self.predict(estimates), self._inputs.model, self._inputs.data)
        self._people.check(estimates)

    def given_individuals(self) -> GivenIndividuals:
        return self

    def candidates(self, position: np.ndarray, rng: np.random.Generator) -> Candidates:
        """The present position replaces the draw of one part of the proposal, chosen by its density there."""
        proposal = self._proposal
        z = proposal.draw(rng.random((proposal.parts, *position.shape)), rng)
        now = self._placing.z_at_focus(position[None])
        z[choose_rows(proposal.by_part(now)[:, 0], rng), np.arange(len(position))] = now[0]
        return Candidates(self._placing.positions(z), -proposal.log_density(z))

    def own_values(self, estimates: np.ndarray, position: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self._spread.values(self._placing.place(estimates, position[None]).coordinates[0])

    def joint(self, estimates: np.ndarray, positions: np.ndarray) -> np.ndarray:
        placed = self._placing.place(estimates, positions)
        return self._values(self._shared(estimates), placed.coordinates) + placed.log_prior

    def joint_gradient(
        self, estimates: np.ndarray, positions: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shared = self._shared(estimates)
        placed = self._placing.place(estimates, positions)
        values, own_slopes = self._gradients(shared, placed.coordinates, weights)
        slopes, in_positions = self._placing.pull_back(estimates, placed, own_slopes, weights)
        slopes[: self._spread.size] += self._people.pull_back(shared)
        return values + placed.log_prior, slopes, in_positions

    def _summed(self, estimates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each person's log likelihood, and the share of it that each of their points has."""
        terms = self.joint(estimates, self._points.positions) + self._points.offsets
        highest = terms.max(axis=0)
        shares = np.exp(terms - highest)
        whole = shares.sum(axis=0)
        return highest + np.log(whole), shares / whole

    def _shared(self, estimates: np.ndarray) -> Any:
        return self._people.shared(estimates[: self._spread.size])

    def _values(self, shared: Any, coordinates: np.ndarray) -> np.ndarray:
        return self._people.values(shared, self._spread.values(coordinates))

    def _gradients(
        self, shared: Any, coordinates: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `_values`, and their slopes in the coordinates."""
        own = self._spread.values(coordinates)
        values, log_slopes = self._people.gradient(shared, own, weights)
        return values, self._spread.pull_back_values(own, log_slopes)

    def _slopes_by_person(
        self, estimates: np.ndarray, coordinates: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        """Return the slopes of `values` in each entry of `Spread.linked`, along a last axis."""
        spread = self._spread
        slopes = np.zeros((*values.shape, self._spread.size))
        for entry in np.setdiff1d(np.arange(spread.size), spread.columns):
            moved = estimates.copy()
            moved[entry] *= 1 - _STEP * (1 - estimates[entry] * spread.is_odds[entry])
            slopes[..., entry] = (values - self._values(self._shared(moved), coordinates)) / _STEP
        return slopes
