"""The likelihood when each participant has their own value of what varies."""

import numpy as np
from scipy.special import logsumexp

from lotfit.model.population import integration
from lotfit.model.population.individuals import Individuals
from lotfit.model.population.varying import Varying
from lotfit.model.responding.base import Independent
from lotfit_workers.inference.likelihood.base import GivenIndividuals, Inputs, Likelihood, check_explained
from lotfit_workers.inference.likelihood.personal import PersonalLikelihood, Shared
from lotfit_workers.inference.likelihood.placing import Placing

# Near its focus, the likelihood is a mean over this many times fewer draws than a round of integration takes.
_THINNING = 4
_STEP = 1e-4


class VaryingLikelihood(Likelihood):
    """Each person's values are integrated out with care at the focus.

    Elsewhere, that integral is multiplied by the mean change of the joint density at some of its draws.
    """

    is_exact = False
    placing: Placing

    def __init__(self, inputs: Inputs) -> None:
        self._model, self._data = inputs.model, inputs.data
        assert isinstance(inputs.model.population, Varying)
        self.spread = spread = inputs.model.population.spread
        self._personal, self._design = (
            PersonalLikelihood(inputs, spread),
            spread.design(inputs.data.participants),
        )
        self.shape = len(self._design), spread.dimensions

    def focus(self, points: np.ndarray) -> None:
        estimates, count = points[0], integration.points_for(self.spread.dimensions) // _THINNING
        (means, sds), shared = self.spread.moments(estimates, self._design), self._shared(estimates)
        integral = integration.integrate(lambda z: self._values(shared, means + sds * z), *self.shape)
        coordinates = means + sds * integral.resampled(count)
        values, own_slopes = self._gradients(shared, coordinates, np.zeros(coordinates.shape[:2]))
        shared_slopes = self._slopes_by_person(estimates, coordinates[::2], values[::2])
        self.placing = Placing(self.spread, self._design, estimates, coordinates, own_slopes, shared_slopes)
        z, log_shares = integral.thinned(count)
        self.proposal, self._points = integral.proposal, self.placing.positions(z)
        self._offsets = integral.log_values + log_shares - self.joint(estimates, self._points)

    def value(self, estimates: np.ndarray) -> float:
        return self.by_participant(estimates).sum()

    def by_participant(self, estimates: np.ndarray) -> np.ndarray:
        return logsumexp(self.joint(estimates, self._points) + self._offsets, axis=0)

    def gradient(self, estimates: np.ndarray) -> tuple[float, np.ndarray]:
        log_weights = self.joint(estimates, self._points) + self._offsets
        values = logsumexp(log_weights, axis=0)
        return values.sum(), self.joint_gradient(estimates, self._points, np.exp(log_weights - values))[1]

    def predict(self, estimates: np.ndarray) -> np.ndarray:
        shared, responding = self._shared(estimates), self._model.responding
        assert isinstance(responding, Independent)
        with np.errstate(all="ignore"):
            people = Individuals(
                self.spread,
                responding,
                estimates,
                shared.centre,
                shared.leaning,
                [self._personal.factoring],
                shared.mass,
            )
            return people.q_and_p_yes()[1]

    def check(self, estimates: np.ndarray) -> None:
        p_yes = self.predict(estimates)
        self._personal.check(self._shared(estimates))
        check_explained(p_yes, self._model, self._data)
        self._personal.scoring.check(p_yes, self._data)

    def given_individuals(self) -> GivenIndividuals:
        return _GivenPositions(self)

    def joint(self, estimates: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Return the log density of each person's responses and position, with shape (points, people)."""
        placed = self.placing.place(estimates, positions)
        return self._values(self._shared(estimates), placed.coordinates) + placed.log_prior

    def joint_gradient(
        self, estimates: np.ndarray, positions: np.ndarray, importance: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the sum of `joint` times `importance`, and its slopes in the estimates and positions."""
        shared, placed = self._shared(estimates), self.placing.place(estimates, positions)
        values, own_slopes = self._gradients(shared, placed.coordinates, importance)
        slopes, in_positions = self.placing.pull_back(estimates, placed, own_slopes, importance)
        slopes[: self.spread.size] += self._personal.pull_back(shared)
        return ((values + placed.log_prior) * importance).sum(), slopes, in_positions

    def _shared(self, estimates: np.ndarray) -> Shared:
        return self._personal.shared(estimates[: self.spread.size])

    def _values(self, shared: Shared, coordinates: np.ndarray) -> np.ndarray:
        return np.array([self._personal.values(shared, own) for own in self.spread.values(coordinates)])

    def _gradients(
        self, shared: Shared, coordinates: np.ndarray, importance: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `_values`, and their slopes in the coordinates."""
        values, slopes = np.empty(coordinates.shape[:2]), np.empty_like(coordinates)
        for point, own in enumerate(self.spread.values(coordinates)):
            values[point], log_slopes = self._personal.gradient(shared, own, importance[point])
            slopes[point] = self.spread.pull_back_values(own, log_slopes)
        return values, slopes

    def _slopes_by_person(
        self, estimates: np.ndarray, coordinates: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        """Return the slopes of `values` in each entry of `Spread.linked`, along a last axis."""
        spread, slopes = self.spread, np.zeros((*values.shape, self.spread.size))
        for entry in np.setdiff1d(np.arange(spread.size), spread.columns):
            moved = estimates.copy()
            moved[entry] *= 1 - _STEP * (1 - estimates[entry] * spread.is_odds[entry])
            slopes[..., entry] = (values - self._values(self._shared(moved), coordinates)) / _STEP
        return slopes


class _GivenPositions(GivenIndividuals):
    def __init__(self, likelihood: VaryingLikelihood) -> None:
        self._likelihood, self._everyone = likelihood, np.ones((1, likelihood.shape[0]))
        self.position, self.position_slopes = np.zeros((2, *likelihood.shape))

    def value(self, estimates: np.ndarray) -> float:
        return self._likelihood.joint(estimates, self.position[None]).sum()

    def gradient(self, estimates: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes, (self.position_slopes,) = self._likelihood.joint_gradient(
            estimates, self.position[None], self._everyone
        )
        return value, slopes

    def jump(self, estimates: np.ndarray, rng: np.random.Generator) -> None:
        """The present position replaces the draw of one part of the proposal, chosen by its density there.

        Each person then takes one of the parts' draws, in proportion to its importance weight.
        """
        likelihood, everyone = self._likelihood, np.arange(len(self.position))
        proposal, placing = likelihood.proposal, likelihood.placing
        z, (now,) = (
            proposal.draw(rng.random((proposal.parts, *self.position.shape)), rng),
            placing.z_at_focus(self.position[None]),
        )
        z[_choose(proposal.by_part(now[None])[:, 0], rng), everyone] = now
        tried = placing.positions(z)
        self.position = tried[
            _choose(likelihood.joint(estimates, tried) - proposal.log_density(z), rng), everyone
        ]

    def own_values(self, estimates: np.ndarray) -> np.ndarray:
        placed = self._likelihood.placing.place(estimates, self.position[None])
        return self._likelihood.spread.values(placed.coordinates[0])


def _choose(log_weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw a row for each column, in proportion to the weights. NaN counts as no weight."""
    return np.nan_to_num(log_weights + rng.gumbel(size=log_weights.shape), nan=-np.inf).argmax(axis=0)
