"""The likelihood when each participant has their own value of what varies.

A person's coordinates (see `Spread`) are placed by a *position*. Their responses are taken to say, roughly,
that each coordinate is normal with some precision. Combined with the population's distribution, that gives a
mean and an sd, in units of which the position is measured. So positions stay nearly standard normal whatever
the estimates are, both for people whom the data pin down and for those whom they do not.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from lotfit.model.population import integration
from lotfit.model.population.individuals import Individuals
from lotfit.model.population.varying import Varying
from lotfit.model.responding.base import Independent
from lotfit_workers.inference.likelihood.base import GivenIndividuals, Inputs, Likelihood
from lotfit_workers.inference.likelihood.personal import PersonalLikelihood, Shared

# A climb integrates over this share of the points that `integration.locate` takes.
_CLIMBING_SHARE = 4


class _Placing(NamedTuple):
    """Each person's precisions, those times the values that the data suggest, and what is left of the shape."""

    precision: np.ndarray
    pull: np.ndarray
    root: np.ndarray  # (people, dimensions, dimensions)


class _Placed(NamedTuple):
    """People at some positions, with shape (points, people, dimensions), under some estimates."""

    means: np.ndarray
    sds: np.ndarray
    variance: np.ndarray
    middle: np.ndarray
    coordinates: np.ndarray
    log_prior: np.ndarray  # (points, people): the density of the positions


class VaryingLikelihood(Likelihood):
    """Integrates over each person's position by importance sampling, at points that stay fixed."""

    is_exact = False
    _placing: _Placing

    def __init__(self, inputs: Inputs) -> None:
        self._model, self._data = inputs.model, inputs.data
        assert isinstance(inputs.model.population, Varying)
        self.spread = spread = inputs.model.population.spread
        self._personal, self._design = (
            PersonalLikelihood(inputs, spread),
            spread.design(inputs.data.participants),
        )
        self.shape = len(self._design), spread.dimensions
        count = integration.points_for(spread.dimensions) // _CLIMBING_SHARE
        self._points = integration.heavy_tailed(integration.shifted_points(count, *self.shape))
        self._log_proposal = integration.heavy_tailed_log_density(self._points) + np.log(count)

    def focus(self, points: np.ndarray) -> None:
        (means, sds), shared = self.spread.moments(points[0], self._design), self._shared(points[0])
        found = integration.locate(lambda z: self._values(shared, means + sds * z), *self.shape)
        root, middle = sds[:, None] * found.root, means + sds * found.centre
        variance = np.minimum((root**2).sum(axis=2), sds**2)
        self._placing = _Placing(
            1 / variance - sds**-2, middle / variance - means / sds**2, root / np.sqrt(variance)[..., None]
        )
        self._log_volume = np.linalg.slogdet(self._placing.root)[1]
        self._focused = points[0], found
        vars(self).pop("_correction", None)

    def value(self, estimates: np.ndarray) -> float:
        return logsumexp(self._log_weights(estimates), axis=0).sum()

    def by_participant(self, estimates: np.ndarray) -> np.ndarray:
        return logsumexp(self._log_weights(estimates), axis=0) + self._correction

    def gradient(self, estimates: np.ndarray) -> tuple[float, np.ndarray]:
        log_weights = self._log_weights(estimates)
        values = logsumexp(log_weights, axis=0)
        return values.sum(), self.joint_gradient(estimates, self._points, np.exp(log_weights - values))[1]

    def predict(self, estimates: np.ndarray) -> np.ndarray:
        shared, responding = self._shared(estimates), self._model.responding
        assert isinstance(responding, Independent)
        with np.errstate(all="ignore"):
            people = Individuals(
                self.spread, responding, estimates, shared.centre, [self._personal.factoring], shared.mass
            )
            return people.q_and_p_yes()[1]

    def check(self, estimates: np.ndarray) -> None:
        p_yes = self.predict(estimates)
        for row, _ in np.argwhere(np.isnan(p_yes))[:1]:
            raise self._model.evidence.unexplained(self._data.stimuli[row])
        self._personal.scoring.check(p_yes, self._data)

    def given_individuals(self) -> GivenIndividuals:
        return _GivenPositions(self)

    def mean_position(self, estimates: np.ndarray) -> np.ndarray:
        return np.einsum("jp,jpd->pd", softmax(self._log_weights(estimates), axis=0), self._points)

    def place(self, estimates: np.ndarray, positions: np.ndarray) -> _Placed:
        (means, sds), placing = self.spread.moments(estimates, self._design), self._placing
        variance = 1 / (placing.precision + sds**-2)
        middle = variance * (placing.pull + means / sds**2)
        coordinates = middle + np.sqrt(variance) * np.einsum("pde,jpe->jpd", placing.root, positions)
        log_volume = self._log_volume + 0.5 * np.log(variance / sds**2).sum(axis=1)
        log_prior = integration.standard_log_density((coordinates - means) / sds) + log_volume
        return _Placed(means, sds, variance, middle, coordinates, log_prior)

    def joint(self, estimates: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Return the log density of each person's responses and position, with shape (points, people)."""
        placed = self.place(estimates, positions)
        return self._values(self._shared(estimates), placed.coordinates) + placed.log_prior

    def joint_gradient(
        self, estimates: np.ndarray, positions: np.ndarray, importance: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the sum of `joint` times `importance`, and its slopes in the estimates and in the positions."""
        spread, shared = self.spread, self._shared(estimates)
        means, sds, variance, middle, coordinates, values = self.place(estimates, positions)
        from_data = np.empty_like(coordinates)
        for point, own in enumerate(spread.values(coordinates)):
            likelihoods, own_slopes = self._personal.gradient(shared, own, importance[point])
            values[point] += likelihoods
            from_data[point] = spread.pull_back_values(own, own_slopes)
        weights, gap, precision = importance[..., None], coordinates - means, sds**-2
        moving = weights * (from_data - gap * precision)
        in_means = (precision * (weights * gap + moving * variance)).sum(axis=0)
        in_precision = (
            moving * variance * (means - (middle + coordinates) / 2)
            + weights * (sds**2 - gap**2 - variance) / 2
        )
        slopes = spread.pull_back_moments(
            estimates, self._design, in_means, -2 * precision * in_precision.sum(axis=(0, 1))
        )
        slopes[: spread.size] += self._personal.pull_back(shared)
        in_positions = np.einsum("pde,jpd->jpe", self._placing.root, moving * np.sqrt(variance))
        return (values * importance).sum(), slopes, in_positions

    @cached_property
    def _correction(self) -> np.ndarray:
        """What a precise integral adds to each person's value at the focus. It changes little around there."""
        estimates, found = self._focused
        (means, sds), shared = self.spread.moments(estimates, self._design), self._shared(estimates)
        precise = integration.integrate(lambda z: self._values(shared, means + sds * z), found)
        return precise - logsumexp(self._log_weights(estimates), axis=0)

    def _shared(self, estimates: np.ndarray) -> Shared:
        return self._personal.shared(estimates[: self.spread.size])

    def _values(self, shared: Shared, coordinates: np.ndarray) -> np.ndarray:
        return np.array([self._personal.values(shared, own) for own in self.spread.values(coordinates)])

    def _log_weights(self, estimates: np.ndarray) -> np.ndarray:
        return self.joint(estimates, self._points) - self._log_proposal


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

    def mean_position(self, estimates: np.ndarray) -> np.ndarray:
        return self._likelihood.mean_position(estimates)

    def own_values(self, estimates: np.ndarray) -> np.ndarray:
        return self._likelihood.spread.values(
            self._likelihood.place(estimates, self.position[None]).coordinates[0]
        )
