"""What every way of responding provides."""

from abc import ABC, abstractmethod

import numpy as np

from lotfit.errors import InputError
from lotfit.model.beliefs import Beliefs
from lotfit.model.observations import Observations
from lotfit.model.parameters import FITTED, Choices, Parameter, Values
from lotfit.model.trials import Trials

# Nearer to 1 than this, q differs from 1 only by rounding, which a slope below 1 would magnify.
ROUNDING = 1e-13


def sharpened(q: np.ndarray, slope: float | np.ndarray) -> np.ndarray:
    """Return q ** slope / (q ** slope + (1 - q) ** slope)."""
    if np.all(slope == 1):
        return q
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / (1 + (np.where(q < 1 - ROUNDING, 1 - q, 0) / q) ** slope)


class Responding(ABC):
    name: str
    parameters: tuple[Parameter, ...]
    # Whether one person's answers depend on one another, so that counts by cell would lose information.
    needs_participants = False
    gives_ratings = False

    def check(self, choices: Choices) -> None:
        """Refuse settings that cannot work together."""
        if choices["guess"] == FITTED and choices["lapse"] == 0:
            raise InputError("guess cannot be fitted when lapse is 0, since nobody then guesses.")

    def check_data(self, data: Observations, choices: Choices) -> None:
        """Refuse data that cannot be scored."""
        if data.are_ratings != self.gives_ratings:
            kinds = "yes/no answers", "ratings"
            raise InputError(
                f"These data are {kinds[data.are_ratings]}, but the model gives {kinds[self.gives_ratings]}."
            )

    def p_yes(self, q: np.ndarray, values: Values) -> np.ndarray:
        """Return the probability of a yes, given the probability q that the target is in the concept."""
        return (1 - values["lapse"]) * sharpened(q, values.get("slope", 1.0)) + values["lapse"] * values[
            "guess"
        ]

    def variance(self, p_yes: np.ndarray, values: Values) -> np.ndarray:
        """Return the variance of a single answer."""
        return p_yes * (1 - p_yes)

    @abstractmethod
    def simulate(
        self, beliefs: Beliefs, trials: Trials, at_random: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw each trial's rating, or its number of yes answers. Those marked `at_random` are pure noise."""

    @abstractmethod
    def log_probabilities(self, beliefs: Beliefs, data: Observations, unit: np.ndarray) -> np.ndarray:
        """Return the log joint probability of each unit's responses. `unit` numbers them from 0, by row."""


class Independent(Responding):
    """Each answer depends on its own P(yes) alone."""

    @abstractmethod
    def draw(
        self,
        p_yes: np.ndarray,
        total: np.ndarray,
        at_random: np.ndarray,
        values: Values,
        rng: np.random.Generator,
    ) -> np.ndarray: ...

    @abstractmethod
    def log_scores(self, p_yes: np.ndarray, yes: np.ndarray, total: np.ndarray, values: Values) -> np.ndarray:
        """Return the log probability of each row's responses."""

    def simulate(
        self, beliefs: Beliefs, trials: Trials, at_random: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        return self.draw(self._by_row(beliefs, trials), trials.total, at_random, beliefs.learner.values, rng)

    def log_probabilities(self, beliefs: Beliefs, data: Observations, unit: np.ndarray) -> np.ndarray:
        p_yes = self._by_row(beliefs, data.trials)
        return np.bincount(unit, self.log_scores(p_yes, data.yes, data.total, beliefs.learner.values))

    def _by_row(self, beliefs: Beliefs, trials: Trials) -> np.ndarray:
        return self.p_yes(beliefs.q[trials.stimulus, trials.target - 1], beliefs.values_for(trials))
