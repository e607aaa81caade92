"""Ratings, rescaled to 0..1: each is normal about P(yes)."""

import numpy as np

from lotfit.model.metrics import normal_log_density
from lotfit.model.parameters import RATING_SD, SLOPE, Values
from lotfit.model.responding.average import Average


class Ratings(Average):
    name = "ratings"
    further_parameters = (SLOPE, RATING_SD)  # type: ignore[assignment]
    gives_ratings = True
    departure = "ratings are Normal about P(yes)"
    score_note = "The log score of ratings is a density, and cannot be compared with that of yes/no data."

    def variance(self, p: np.ndarray, values: Values) -> np.ndarray:
        return np.full_like(p, values["rating_sd"] ** 2)

    def draw(
        self,
        p: np.ndarray,
        total: np.ndarray,
        at_random: np.ndarray,
        values: Values,
        rng: np.random.Generator,
    ) -> np.ndarray:
        # They are not cut off at the ends of the scale, since the model that is fitted does not do so.
        return np.where(at_random, rng.random(len(p)), rng.normal(p[:, 0], values["rating_sd"]))

    def log_scores(self, p: np.ndarray, hits: np.ndarray, total: np.ndarray, values: Values) -> np.ndarray:
        return normal_log_density(hits[..., 0], p[..., 0], values["rating_sd"])
