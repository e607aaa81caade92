"""People who are each one of a few learners."""

from collections.abc import Sequence

import numpy as np
import scipy

from lotfit.model.observations import Observations
from lotfit.model.population.base import Experiment, People
from lotfit.model.trials import Trials


class Mixture(People):
    """`vectors` has a row for each of the `shares`."""

    def __init__(self, experiment: Experiment, shares: np.ndarray, vectors: np.ndarray) -> None:
        self._responding, self._shares = experiment.responding, shares
        self.beliefs = list(map(experiment.beliefs, vectors))

    def q_and_p_yes(self) -> tuple[np.ndarray, np.ndarray]:
        grids = [
            (each.q, self._responding.p_yes(each.q, each.leaning.applied(each.learner.values)))
            for each in self.beliefs
        ]
        q, p_yes = np.einsum("k,kgst->gst", self._shares, np.array(grids))
        return q, p_yes

    def simulate(
        self, trials: Trials, participants: Sequence[str], at_random: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        if len(self.beliefs) == 1:
            return self._responding.simulate(self.beliefs[0], trials, at_random, rng)
        kind = rng.choice(len(self._shares), len(participants), p=self._shares)[trials.participant]
        answers = np.zeros(len(kind))
        for each in np.unique(kind):
            rows = np.flatnonzero(kind == each)
            own = Trials(*(column[rows] for column in trials))
            answers[rows] = self._responding.simulate(self.beliefs[each], own, at_random[rows], rng)
        return answers

    def log_probabilities(self, data: Observations, unit: np.ndarray) -> np.ndarray:
        return scipy.special.logsumexp(self._log_joint(data, unit), axis=0)

    def memberships(self, data: Observations) -> np.ndarray:
        """Return P(learner | a participant's responses), with shape (learners, participants)."""
        return scipy.special.softmax(self._log_joint(data, data.participant), axis=0)

    def _log_joint(self, data: Observations, unit: np.ndarray) -> np.ndarray:
        given_each = [self._responding.log_probabilities(each, data, unit) for each in self.beliefs]
        return np.log(self._shares)[:, None] + given_each
