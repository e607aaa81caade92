"""What every way of responding provides."""

from abc import ABC, abstractmethod

import numpy as np

from lotfit.model.beliefs import Beliefs
from lotfit.model.parameters import Choices, Parameter, Values
from lotfit.model.trials import Trials


class Responding(ABC):
    parameters: tuple[Parameter, ...]
    # Whether one person's answers depend on one another, so that counts by cell would lose information.
    needs_participants: bool
    # Whether its likelihood needs the posterior on each extension, and not only q.
    reads_extensions: bool

    @abstractmethod
    def check(self, choices: Choices) -> None:
        """Refuse settings that cannot work together."""

    @abstractmethod
    def p_yes(self, q: np.ndarray, values: Values) -> np.ndarray:
        """Return the probability of a yes, given the probability q that the target is in the concept."""

    @abstractmethod
    def simulate(
        self, beliefs: Beliefs, trials: Trials, at_random: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw each trial's number of yes answers. Those marked `at_random` are answered by a fair coin."""
