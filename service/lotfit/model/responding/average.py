"""The paper's way of responding: each answer is an independent draw, averaged over all hypotheses."""

import numpy as np

from lotfit.model.metrics import cell_log_scores
from lotfit.model.parameters import GUESS, LAPSE, SLOPE, Values
from lotfit.model.responding.base import Independent


class Average(Independent):
    name = "average"
    parameters = (LAPSE, GUESS, SLOPE)

    def draw(
        self,
        p_yes: np.ndarray,
        total: np.ndarray,
        at_random: np.ndarray,
        values: Values,
        rng: np.random.Generator,
    ) -> np.ndarray:
        p_yes = np.where(at_random, 0.5, p_yes)
        if total.max(initial=0) > 1 or not (total.all() and p_yes.all()):
            return rng.binomial(total, p_yes)
        # For single trials these are the answers that `binomial` gives, several times sooner.
        chance = rng.random(len(p_yes))
        return np.where(p_yes > 0.5, chance <= p_yes, chance > 1 - p_yes).astype(np.int64)

    def log_scores(self, p_yes: np.ndarray, yes: np.ndarray, total: np.ndarray, values: Values) -> np.ndarray:
        if total.max() > 1:
            return cell_log_scores(p_yes, yes, total)
        # Single trials take one logarithm each, which is several times quicker.
        with np.errstate(divide="ignore"):
            return np.log(np.abs(p_yes + (yes - 1.0)))
