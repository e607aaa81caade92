"""Score independent answers, given the posterior mass on their targets.

A cell's log likelihood is the sum of a few *statistics* of its answers, each times a *feature* of its P(yes).
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from lotfit.errors import InputError
from lotfit.model.assembly import Model
from lotfit.model.observations import Observations
from lotfit.model.parameters import Values
from lotfit.model.responding.base import ROUNDING, sharpened
from lotfit_workers.inference.likelihood.base import q_from
from lotfit_workers.kernels.average import SMALLEST_PROBABILITY, score_counts, score_lanes

# Below this, 1 - P(yes) has lost most of its digits to rounding.
_SMALLEST_COMPLEMENT = 1e-12

# A log likelihood, and its slopes in named parameters. Each is a number, or has shape (blocks, 1, lanes).
Scores = tuple[Any, dict[str, Any]]


class Scoring(ABC):
    def __init__(self, model: Model) -> None:
        self._has_slope, self.guesses_by_cell = model.choices["slope"] != 1, model.has_exemplars

    @abstractmethod
    def statistics(self, data: Observations) -> list[np.ndarray]:
        """Return each statistic of each row of the data."""

    @abstractmethod
    def features(self, p_yes: np.ndarray, values: Values) -> np.ndarray:
        """Return them along a new first axis."""

    def check(self, p_yes: np.ndarray, data: Observations) -> None:
        """Refuse responses that these predictions make impossible."""
        return

    def score(
        self, mass: np.ndarray, statistics: np.ndarray, values: Mapping[str, Any], by_lane: bool
    ) -> Scores:
        """Overwrite the mass with its slopes. `statistics` has shape (statistics, blocks, targets, lanes).

        If `by_lane`, a value may have shape (blocks, 1, lanes), and the lanes' results are not summed.
        If `guesses_by_cell`, the guess and its slopes have shape (blocks, targets, lanes).
        """
        if not self._has_slope:
            return self._score_at_slope_1(mass, statistics, values, by_lane)
        q, whole = q_from(mass), mass[:, -1:].copy()
        mass[:, :-1], mass[:, -1] = (sharp := sharpened(q, values["slope"])), 1.0
        value, named = self._score_at_slope_1(mass, statistics, values, by_lane)
        is_between = (q > 0) & (q < 1 - ROUNDING)
        in_log_odds, q = mass[:, :-1] * sharp * (1 - sharp) * is_between, np.where(is_between, q, 0.5)
        named["slope"] = _summed(in_log_odds * np.log(q / (1 - q)), by_lane)
        in_log_q = in_log_odds / (1 - q) * (values["slope"] / whole)
        mass[:, :-1], mass[:, -1] = in_log_q / q, -in_log_q.sum(axis=1)
        return value, named

    def _score_at_slope_1(
        self, mass: np.ndarray, statistics: np.ndarray, values: Mapping[str, Any], by_lane: bool
    ) -> Scores:
        if not self.guesses_by_cell:
            return self._score_with_one_guess(mass, statistics, values, by_lane)
        q, whole, lapse, guess = q_from(mass), mass[:, -1:].copy(), values["lapse"], values["guess"]
        mass[:, :-1], mass[:, -1] = (1 - lapse) * q + lapse * guess, 1.0
        value, named = self._score_with_one_guess(
            mass, statistics, {**values, "lapse": 0.0, "guess": 0.0}, by_lane
        )
        named |= {"lapse": _summed(mass[:, :-1] * (guess - q), by_lane), "guess": mass[:, :-1] * lapse}
        mass[:, :-1] *= (1 - lapse) / whole
        mass[:, -1] = -(mass[:, :-1] * q).sum(axis=1)
        return value, named

    @abstractmethod
    def _score_with_one_guess(
        self, mass: np.ndarray, statistics: np.ndarray, values: Mapping[str, Any], by_lane: bool
    ) -> Scores: ...


def _summed(by_cell: np.ndarray, by_lane: bool) -> Any:
    return by_cell.sum(axis=1, keepdims=True) if by_lane else by_cell.sum()


class YesOrNo(Scoring):
    def statistics(self, data: Observations) -> list[np.ndarray]:
        return [data.yes, data.total - data.yes]

    def features(self, p_yes: np.ndarray, values: Values) -> np.ndarray:
        return np.log(np.maximum([p_yes, 1 - p_yes], SMALLEST_PROBABILITY))

    def check(self, p_yes: np.ndarray, data: Observations) -> None:
        yes, total = data.counts
        never = (p_yes <= SMALLEST_PROBABILITY) & (yes > 0)
        for row, column in np.argwhere(never | (1 - p_yes < _SMALLEST_COMPLEMENT) & (total > yes))[:1]:
            raise InputError(
                f"Someone answered {'yes' if never[row, column] else 'no'} to "
                f"{data.universe.describe_cell(data.stimuli[row], column + 1)}, which the model rules out. "
                "Use a lapse above 0, with a guess between 0 and 1."
            )

    def _score_with_one_guess(
        self, mass: np.ndarray, statistics: np.ndarray, values: Mapping[str, Any], by_lane: bool
    ) -> Scores:
        if by_lane:
            own = np.empty((3, *mass[:, :1].shape))
            own[1], own[2] = values["lapse"], values["guess"]
            score_lanes(mass, statistics[0], statistics[1], own)
            return own[0], {"lapse": own[1], "guess": own[2]}
        value, lapse, guess = score_counts(
            mass, statistics[0], statistics[1], values["lapse"], values["guess"]
        )
        return value, {"lapse": lapse, "guess": guess}


class Rated(Scoring):
    def statistics(self, data: Observations) -> list[np.ndarray]:
        return [data.total, data.yes, data.yes**2]

    def features(self, p_yes: np.ndarray, values: Values) -> np.ndarray:
        precision = np.float64(values["rating_sd"]) ** -2
        constant = np.log(precision / (2 * np.pi)) - p_yes**2 * precision
        return np.array([constant / 2, p_yes * precision, np.full(p_yes.shape, -precision / 2)])

    def _score_with_one_guess(
        self, mass: np.ndarray, statistics: np.ndarray, values: Mapping[str, Any], by_lane: bool
    ) -> Scores:
        (count, sums, squares), q = statistics, q_from(mass)
        lapse, guess, sd = values["lapse"], values["guess"], np.float64(values["rating_sd"])
        p_yes = (1 - lapse) * q + lapse * guess
        excess = sums - count * p_yes
        misfit, count = _summed(squares - p_yes * (sums + excess), by_lane) / sd**2, _summed(count, by_lane)
        in_p_yes = excess / sd**2
        mass[:, :-1] = in_p_yes * ((1 - lapse) / mass[:, -1:])
        mass[:, -1] = -(mass[:, :-1] * q).sum(axis=1)
        named = {
            "lapse": _summed(in_p_yes * (guess - q), by_lane),
            "guess": lapse * _summed(in_p_yes, by_lane),
        }
        return -misfit / 2 - count * np.log(sd * np.sqrt(2 * np.pi)), {
            **named,
            "rating_sd": (misfit - count) / sd,
        }


def scoring_of(model: Model) -> Scoring:
    return Rated(model) if model.responding.gives_ratings else YesOrNo(model)
