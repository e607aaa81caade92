"""Score independent answers, given the posterior mass on their targets.

A cell's log likelihood is the sum of a few *statistics* of its answers, each times a *feature* of its
chances. Arrays have the shape (blocks, targets, lanes), and then an axis of bits, statistics or features.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from lotfit.errors import InputError
from lotfit.model.assembly import Model
from lotfit.model.choices import Leaning, sum_of_bits
from lotfit.model.observations import Observations
from lotfit.model.parameters import FITTED, Values
from lotfit_workers.inference.likelihood.base import q_from
from lotfit_workers.kernels.average import SMALLEST_PROBABILITY, score_choices, score_counts

# Below this, 1 - P(yes) has lost most of its digits to rounding.
_SMALLEST_COMPLEMENT = 1e-12


class Scores(NamedTuple):
    """A log likelihood and its slopes in named parameters, each a number or of shape (blocks, 1, lanes).

    The slopes in each cell's guesses are `in_guesses`, unless they are among the named.
    """

    value: Any
    named: dict[str, Any]
    in_guesses: np.ndarray | None = None


class Scoring(ABC):
    def __init__(self, model: Model) -> None:
        self._choices = model.universe.choices
        self._has_slope = model.named["slope"] != 1
        self._fits_guess = model.named["guess"] == FITTED

    @abstractmethod
    def statistics(self, data: Observations) -> np.ndarray:
        """Return shape (rows, statistics)."""

    @abstractmethod
    def features(self, p: np.ndarray, values: Values) -> np.ndarray: ...

    @abstractmethod
    def _slopes(self, p: np.ndarray, statistics: np.ndarray, values: Values) -> tuple[np.ndarray, dict]:
        """Return each cell's slopes in its chances, and in any parameters of its own."""

    def check(self, p: np.ndarray, data: Observations) -> None:
        """Refuse responses that this grid of predictions makes impossible."""
        return

    def score(
        self,
        mass: np.ndarray,
        statistics: np.ndarray,
        values: Mapping[str, Any],
        leaning: Leaning,
        by_lane: bool,
    ) -> Scores:
        """Overwrite the mass with its slopes. The `statistics` have their own axis first.

        If `by_lane`, a value may have shape (blocks, 1, lanes), and the lanes' results are not summed.
        """
        choices = self._choices
        statistics = np.moveaxis(statistics, 0, -1)
        q = q_from(mass, choices.bits)
        sharp, rest = choices.sharpened(q, values["slope"])
        # With yes and no, the rest of the posterior says no. With other choices, it guesses.
        is_undefined = choices.bits == len(choices)
        lapse = np.asarray(values["lapse"])[..., None]
        guesses = choices.guesses(values, leaning)
        guessing = lapse + (1 - lapse) * rest if is_undefined else lapse
        p = (1 - lapse) * sharp + guessing * guesses
        in_p, by_cell = self._slopes(p, statistics, values)
        in_guessing = (in_p * guesses).sum(axis=-1, keepdims=True)
        by_cell["lapse"] = (in_guessing * (1 - rest * is_undefined))[..., 0] - (in_p * sharp).sum(axis=-1)
        in_q = (1 - lapse) * in_p
        in_rest = (1 - lapse) * in_guessing * is_undefined
        if self._has_slope:
            before = np.concatenate([q, choices.sharpened(q, 1.0)[1]], axis=-1)
            after = np.concatenate([sharp, rest], axis=-1)
            in_after = np.concatenate([in_q, in_rest], axis=-1)
            in_logs = after * (in_after - sum_of_bits(after * in_after))
            before[before <= 0] = 1
            by_cell["slope"] = sum_of_bits(in_logs * np.log(before))[..., 0]
            in_q, in_rest = np.split(in_logs * np.asarray(values["slope"])[..., None] / before, [-1], axis=-1)
        in_q = (in_q - in_rest) / mass[:, -1:, :, None]
        mass[:, :-1] = in_q.swapaxes(2, 3).reshape(mass[:, :-1].shape)
        mass[:, -1] = -(in_q * q).sum(axis=(1, 3))
        value = sum_of_bits(statistics * self.features(p, values))[..., 0]
        named = {name: summed(slopes, by_lane) for name, slopes in by_cell.items()}
        return Scores(summed(value, by_lane), named, in_p * guessing)


def summed(by_cell: np.ndarray, by_lane: bool) -> Any:
    return by_cell.sum(axis=1, keepdims=True) if by_lane else by_cell.sum()


class Counted(Scoring):
    def statistics(self, data: Observations) -> np.ndarray:
        return self._choices.completed(data.hits, data.total)

    def features(self, p: np.ndarray, values: Values) -> np.ndarray:
        return np.log(np.maximum(self._choices.completed(p), SMALLEST_PROBABILITY))

    def _slopes(self, p: np.ndarray, statistics: np.ndarray, values: Values) -> tuple[np.ndarray, dict]:
        chances = np.maximum(self._choices.completed(p), SMALLEST_PROBABILITY)
        return self._choices.of_completed(statistics / chances), {}

    def check(self, p: np.ndarray, data: Observations) -> None:
        choices = self._choices
        least = np.where(
            choices.completed(np.zeros(choices.bits)), _SMALLEST_COMPLEMENT, SMALLEST_PROBABILITY
        )
        is_ruled_out = (choices.completed(data.in_rows(p)) <= least) & (self.statistics(data) > 0)
        for row, choice in np.argwhere(is_ruled_out)[:1]:
            cell = data.universe.describe_cell(data.stimuli[data.stimulus[row]], data.target[row])
            raise InputError(
                f"Someone answered {choices.names[choice]} to {cell}, which the model rules out. "
                "Use a lapse above 0, with a guess between 0 and 1."
            )

    def score(
        self,
        mass: np.ndarray,
        statistics: np.ndarray,
        values: Mapping[str, Any],
        leaning: Leaning,
        by_lane: bool,
    ) -> Scores:
        """Without a slope or exemplars there are kernels."""
        choices = self._choices
        if self._has_slope or by_lane or np.ndim(leaning.offset):
            return super().score(mass, statistics, values, leaning, by_lane)
        if choices.bits > 1:
            in_rates = np.zeros(choices.bits)
            value, lapse = score_choices(
                mass, statistics, choices.base_rates(values), values["lapse"], in_rates
            )
            return Scores(
                value, {"lapse": lapse, **(choices.of_base_rates(in_rates) if self._fits_guess else {})}
            )
        noes, yeses = statistics
        value, lapse, guess = score_counts(mass, yeses, noes, values["lapse"], values["guess"])
        return Scores(value, {"lapse": lapse, "guess": guess})


class Rated(Scoring):
    def statistics(self, data: Observations) -> np.ndarray:
        return np.column_stack([data.total, data.yes, data.yes**2])

    def features(self, p: np.ndarray, values: Values) -> np.ndarray:
        precision = np.float64(values["rating_sd"]) ** -2
        constant = np.log(precision / (2 * np.pi)) - p**2 * precision
        return np.concatenate([constant / 2, p * precision, np.full(p.shape, -precision / 2)], axis=-1)

    def _slopes(self, p: np.ndarray, statistics: np.ndarray, values: Values) -> tuple[np.ndarray, dict]:
        count, sums, squares = np.split(statistics, 3, axis=-1)
        sd = np.float64(values["rating_sd"])
        excess = sums - count * p
        misfit = (squares - p * (sums + excess)) / sd**2
        return excess / sd**2, {"rating_sd": (misfit - count)[..., 0] / sd}


def scoring_of(model: Model) -> Scoring:
    return Rated(model) if model.responding.gives_ratings else Counted(model)
