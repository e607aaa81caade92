"""The paper's way of responding: each answer is an independent draw, averaged over all hypotheses."""

import numpy as np

from lotfit.model.beliefs import Beliefs
from lotfit.model.observations import Observations
from lotfit.model.parameters import SLOPE
from lotfit.model.responding.base import Responding
from lotfit.model.trials import Trials


class Average(Responding):
    name = "average"
    further_parameters = (SLOPE,)

    def believed(self, beliefs: Beliefs, trials: Trials, rng: np.random.Generator) -> np.ndarray:
        return beliefs.q[trials.stimulus, trials.target - 1]

    def log_probabilities(self, beliefs: Beliefs, data: Observations, unit: np.ndarray) -> np.ndarray:
        return np.bincount(
            unit, self.log_scores(data.in_rows(beliefs.p), data.hits, data.total, beliefs.learner.values)
        )
