"""What every kind of evidence provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from lotfit.errors import InputError
from lotfit.model.parameters import Parameter, Values
from lotfit.model.trials import Stimulus


class Evidence(ABC):
    parameters: tuple[Parameter, ...]

    @abstractmethod
    def log_likelihoods(self, members: np.ndarray, stimuli: Sequence[Stimulus], values: Values) -> np.ndarray:
        """Return log P(D | h) with shape (stimuli, extensions). `members` has a row for each extension."""

    @abstractmethod
    def log_chance(self, stimuli: Sequence[Stimulus], things: int, values: Values) -> np.ndarray:
        """Return each stimulus's log likelihood if all of it is noise."""

    @abstractmethod
    def genuine_parts(self, stimulus: Stimulus) -> list[Stimulus]:
        """Return every part of the stimulus that might be left when its noise is taken away.

        Measured against chance, the stimulus's likelihood is proportional to a sum over these parts: each
        one's likelihood at alpha 1, times the odds of alpha to the power of its length.
        """

    @abstractmethod
    def check(self, stimuli: Sequence[Stimulus], things: int, values: Values) -> None:
        """Refuse stimuli whose likelihoods could not be computed."""

    @abstractmethod
    def canonical(self, stimulus: Stimulus) -> Stimulus:
        """Return the one form shared by all stimuli that the learner cannot tell apart."""

    @abstractmethod
    def is_noise_free(self, values: Values) -> bool:
        """Whether a stimulus can rule a hypothesis out entirely, and so might leave none."""

    @abstractmethod
    def unexplained(self, stimulus: Stimulus) -> InputError:
        """Return the error for a stimulus that rules out every hypothesis."""
