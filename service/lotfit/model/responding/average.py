"""The paper's way of responding: each answer is an independent draw, averaged over all hypotheses."""

import numpy as np

from lotfit.errors import InputError
from lotfit.model.beliefs import Beliefs
from lotfit.model.parameters import FITTED, GUESS, LAPSE, Choices, Values
from lotfit.model.responding.base import Responding
from lotfit.model.trials import Trials


class Average(Responding):
    parameters = (LAPSE, GUESS)
    needs_participants = False
    reads_extensions = False

    def check(self, choices: Choices) -> None:
        if choices["guess"] == FITTED and choices["lapse"] == 0:
            raise InputError("guess cannot be fitted when lapse is 0, since nobody then guesses.")

    def p_yes(self, q: np.ndarray, values: Values) -> np.ndarray:
        return (1 - values["lapse"]) * q + values["lapse"] * values["guess"]

    def simulate(
        self, beliefs: Beliefs, trials: Trials, at_random: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        p_yes = self.p_yes(beliefs.generalise(), beliefs.learner.values)[trials.stimulus, trials.target - 1]
        return rng.binomial(trials.total, np.where(at_random, 0.5, p_yes))
