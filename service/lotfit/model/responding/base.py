"""What every way of responding provides. Arrays of probabilities have the bits along their last axis."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lotfit.errors import InputError
from lotfit.model.beliefs import Beliefs
from lotfit.model.choices import Choices
from lotfit.model.observations import Observations
from lotfit.model.parameters import EXEMPLAR, FITTED, LAPSE, Named, Parameter, Values
from lotfit.model.sittings import Sittings
from lotfit.model.trials import Trials

# Some sittings, their log probabilities, and P(extension | answers) for each.
Held = tuple[slice, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Responding(ABC):
    choices: Choices

    name: ClassVar[str]
    further_parameters: ClassVar[tuple[Parameter, ...]] = ()
    # Whether one person's answers depend on one another, so that counts by cell would lose information.
    needs_participants: ClassVar[bool] = False
    gives_ratings: ClassVar[bool] = False
    # How it departs from the paper's model, after a stimulus is named in the braces.
    departure: ClassVar[str] = ""
    # What a reader must know who sees its log score.
    score_note: ClassVar[str] = ""

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return LAPSE, self.choices.guess, *self.further_parameters

    def check(self, named: Named) -> None:
        """Refuse settings that cannot work together."""
        if named.get("lapse") == 1 and named.get("guess") != EXEMPLAR:
            raise InputError(
                "lapse is 1, but should be below 1, or every answer is a guess. "
                "Only --guess exemplar allows that."
            )
        if named.get("guess") in (FITTED, EXEMPLAR) and named.get("lapse") == 0:
            raise InputError("guess cannot be fitted when lapse is 0, since nobody then guesses.")

    def check_data(self, data: Observations, named: Named) -> None:
        """Refuse data that cannot be scored."""
        if data.are_ratings != self.gives_ratings:
            kinds = "yes/no answers", "ratings"
            raise InputError(
                f"These data are {kinds[data.are_ratings]}, but the model gives {kinds[self.gives_ratings]}."
            )

    def variance(self, p: np.ndarray, values: Values) -> np.ndarray:
        """Return the variance of a single answer."""
        return p * (1 - p)

    def draw(
        self,
        p: np.ndarray,
        total: np.ndarray,
        at_random: np.ndarray,
        values: Values,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Draw each trial's answer. Those marked `at_random` are pure noise."""
        return self.choices.draw(np.where(at_random[:, None], 1 / len(self.choices), p), total, rng)

    def log_scores(self, p: np.ndarray, hits: np.ndarray, total: np.ndarray, values: Values) -> np.ndarray:
        """Return the log probability of each row's answers, given their chances."""
        return self.choices.log_scores(p, hits, total)

    def held(self, beliefs: Beliefs, data: Observations, sittings: Sittings) -> Iterator[Held]:
        """Yield a few sittings at a time, if people answer each from one hypothesis."""
        return iter(())

    def simulate(
        self, beliefs: Beliefs, trials: Trials, at_random: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        p = beliefs.probabilities(self.believed(beliefs, trials, rng), trials)
        return self.draw(p, trials.total, at_random, beliefs.learner.values, rng)

    @abstractmethod
    def believed(self, beliefs: Beliefs, trials: Trials, rng: np.random.Generator) -> np.ndarray:
        """Return the belief from which each trial is answered, with shape (trials, bits)."""

    @abstractmethod
    def log_probabilities(self, beliefs: Beliefs, data: Observations, unit: np.ndarray) -> np.ndarray:
        """Return the log joint probability of each unit's responses. `unit` numbers them from 0, by row."""
