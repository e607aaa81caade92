"""People who each have their own value of what varies, and so are each a learner of their own."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from lotfit.model.observations import Observations
from lotfit.model.population import integration
from lotfit.model.population.base import Experiment, People
from lotfit.model.population.pooled import OneLearner
from lotfit.model.population.spread import Spread
from lotfit.model.trials import Trials

# The population's mean prediction is taken over this many evenly spread people.
TYPICAL_LEARNERS = 128
# An answer that rounding makes impossible gets this log probability, so that a climb can leave the point.
LEAST_LOG = -345.0

# Takes people's values with shape (points, units, columns), and returns log likelihoods (points, units).
Scoring = Callable[[np.ndarray], np.ndarray]


class Individuals(People):
    are_costly = True

    def __init__(self, spread: Spread, experiment: Experiment, estimates: np.ndarray) -> None:
        self._spread = spread
        self._experiment = experiment
        self._estimates = estimates

    def q_and_p(self) -> tuple[np.ndarray, np.ndarray]:
        typical = self._spread.typical_values(self._estimates, TYPICAL_LEARNERS)
        q, p = np.divide(
            sum(np.array(self._learner(self._experiment, own).q_and_p()) for own in typical), len(typical)
        )
        return q, p

    def simulate(
        self, trials: Trials, participants: Sequence[str], at_random: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        means, sds = self._spread.moments(self._estimates, self._spread.design(participants))
        return self._answers(
            self._spread.values(means + sds * rng.standard_normal(means.shape)), trials, at_random, rng
        )

    def log_probabilities(self, data: Observations, unit: np.ndarray) -> np.ndarray:
        spread = self._spread
        person = data.participant[np.unique(unit, return_index=True)[1]]
        means, sds = spread.moments(self._estimates, spread.design(data.participants)[person])
        points = integration.points_for(spread.dimensions, self.are_costly)
        result = np.empty(len(person))
        for units, scoring in self._scorings(data, unit):
            likelihood = partial(self._scored, scoring, means[units], sds)
            result[units] = integration.integrate(
                likelihood, len(units), spread.dimensions, points
            ).log_values
        return result

    def _scored(self, scoring: Scoring, means: np.ndarray, sds: np.ndarray, z: np.ndarray) -> np.ndarray:
        return scoring(self._spread.values(means + sds * z))

    def _learner(self, experiment: Experiment, own: np.ndarray) -> OneLearner:
        return OneLearner(
            experiment.responding, experiment.beliefs(self._spread.vector(self._estimates, own))
        )

    def _answers(
        self, values: np.ndarray, trials: Trials, at_random: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        answers = np.zeros(len(trials.total))
        for person in np.unique(trials.participant):
            rows = np.flatnonzero(trials.participant == person)
            shown, stimulus = np.unique(trials.stimulus[rows], return_inverse=True)
            own = Trials(stimulus, trials.target[rows], trials.participant[rows], trials.total[rows])
            learner = self._learner(self._experiment.restricted(shown), values[person])
            answers[rows] = learner.simulate(own, (), at_random[rows], rng)
        return answers

    def _scorings(self, data: Observations, unit: np.ndarray) -> Iterator[tuple[np.ndarray, Scoring]]:
        """Yield a few units at a time, with the function that scores them."""
        for number in range(unit.max() + 1):
            rows = np.flatnonzero(unit == number)
            experiment = self._experiment.restricted(np.unique(data.stimulus[rows]))
            yield np.array([number]), partial(self._score_one, experiment, data.select(rows))

    def _score_one(self, experiment: Experiment, data: Observations, values: np.ndarray) -> np.ndarray:
        unit = np.zeros(len(data.total), int)
        scores = [self._learner(experiment, own).log_probabilities(data, unit) for (own,) in values]
        return np.maximum(scores, LEAST_LOG * len(unit))
