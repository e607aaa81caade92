"""Ratings, rescaled to 0..1: each is normal about P(yes)."""

import numpy as np

from lotfit.model.metrics import normal_log_density
from lotfit.model.parameters import GUESS, LAPSE, RATING_SD, SLOPE, Values
from lotfit.model.responding.base import Independent


class Ratings(Independent):
    name = "ratings"
    parameters = (LAPSE, GUESS, SLOPE, RATING_SD)
    gives_ratings = True

    def variance(self, p_yes: np.ndarray, values: Values) -> np.ndarray:
        return np.full_like(p_yes, values["rating_sd"] ** 2)

    def draw(
        self,
        p_yes: np.ndarray,
        total: np.ndarray,
        at_random: np.ndarray,
        values: Values,
        rng: np.random.Generator,
    ) -> np.ndarray:
        # They are not cut off at the ends of the scale, since the model that is fitted does not do so.
        return np.where(at_random, rng.random(len(p_yes)), rng.normal(p_yes, values["rating_sd"]))

    def log_scores(self, p_yes: np.ndarray, yes: np.ndarray, total: np.ndarray, values: Values) -> np.ndarray:
        return normal_log_density(yes, p_yes, values["rating_sd"])
