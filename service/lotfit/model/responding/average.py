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
        return rng.binomial(total, np.where(at_random, 0.5, p_yes))

    def log_scores(self, p_yes: np.ndarray, yes: np.ndarray, total: np.ndarray, values: Values) -> np.ndarray:
        if total.max() > 1:
            return cell_log_scores(p_yes, yes, total)
        # Single trials take one logarithm each, which is several times quicker.
        with np.errstate(divide="ignore"):
            return np.log(np.abs(p_yes + (yes - 1.0)))
