"""Give each participant a learner of their own. This works whatever varies, but it is slow."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lotfit.model.beliefs import Learner
from lotfit.model.parameters import Values
from lotfit.model.population.individuals import LEAST_LOG, TYPICAL_LEARNERS
from lotfit.model.population.spread import Spread
from lotfit_workers.inference.likelihood.base import Inputs, LearnerLikelihood, add_named_slopes
from lotfit_workers.inference.likelihood.prior import FastPrior
from lotfit_workers.kernels.lanes import LANES


class _SharedPrior(FastPrior):
    """A prior that everyone shares. It is weighed once, and all their slopes are pulled back together."""

    def start(self, learner: Learner) -> None:
        super().weigh(learner)
        self._learner = learner
        self._mass_slope = np.zeros(len(self.arrays.mass))
        self.weight = 0.0

    def weigh(self, learner: Learner) -> np.ndarray:
        return self.arrays.mass

    def pull_back(self, learner: Learner, theta_slopes: np.ndarray) -> Values:
        self._mass_slope += self.weight * self.arrays.mass_slope
        return {}

    def finish(self, theta_slopes: np.ndarray) -> Values:
        self.arrays.mass_slope[:] = self._mass_slope
        return super().pull_back(self._learner, theta_slopes)


class _Shared(NamedTuple):
    centre: np.ndarray
    slopes: np.ndarray


class SeparatePeople:
    are_costly = True

    def __init__(
        self, inputs: Inputs, spread: Spread, one_learner: Callable[[Inputs], LearnerLikelihood]
    ) -> None:
        self._spread = spread
        self._model = model = inputs.model.pooled
        data = inputs.data
        of_space = [parameter.name for parameter in model.space.parameters]
        prior_varies = any(label.nonterminal or label.name in of_space for label in spread.labels)
        self._prior = None if prior_varies else _SharedPrior.over_all(model.named, inputs.terms)
        self._everyone = one_learner(inputs._replace(model=model))
        inputs = inputs._replace(model=model, prior=self._prior)
        self._people = [
            one_learner(inputs._replace(data=data.select(np.flatnonzero(data.participant == person))))
            for person in range(len(data.participants))
        ]

    def focus(self, estimates: np.ndarray) -> None:
        typical = self._typical(estimates, LANES)
        for person in self._people:
            person.focus(typical)

    def shared(self, centre: np.ndarray) -> _Shared:
        if self._prior:
            self._prior.start(self._model.learner(centre))
        return _Shared(centre, np.zeros(len(centre)))

    def values(self, shared: _Shared, own: np.ndarray) -> np.ndarray:
        scores = np.empty(own.shape[:2])
        # Far in a tail, a person's values may overflow their likelihood.
        with np.errstate(all="ignore"):
            for at in np.ndindex(scores.shape):
                scores[at] = self._people[at[1]].value(self._spread.vector(shared.centre, own[at]))
        return np.where(np.isfinite(scores), scores, 1e6 * LEAST_LOG)

    def gradient(
        self, shared: _Shared, own: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        values = np.empty(own.shape[:2])
        slopes = np.empty((*values.shape, len(shared.centre)))
        for at in np.ndindex(values.shape):
            if self._prior:
                self._prior.weight = weights.item(at)
            values[at], slopes[at] = self._people[at[1]].gradient(self._spread.vector(shared.centre, own[at]))
        shared.slopes[:] += np.tensordot(weights, slopes)
        shared.slopes[self._spread.columns] = 0
        return values, slopes[..., self._spread.columns]

    def pull_back(self, shared: _Shared) -> np.ndarray:
        if self._prior:
            named = self._prior.finish(shared.slopes)
            add_named_slopes(self._model, self._model.learner(shared.centre), shared.slopes, named)
        return shared.slopes

    def predict(self, estimates: np.ndarray) -> np.ndarray:
        return np.mean(list(map(self._everyone.predict, self._typical(estimates, TYPICAL_LEARNERS))), axis=0)

    def check(self, estimates: np.ndarray) -> None:
        self._everyone.check(estimates[: self._spread.size])

    def _typical(self, estimates: np.ndarray, count: int) -> np.ndarray:
        return np.array(
            [self._spread.vector(estimates, own) for own in self._spread.typical_values(estimates, count)]
        )
