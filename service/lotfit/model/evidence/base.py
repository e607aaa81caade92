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
    def canonical(self, stimulus: Stimulus) -> Stimulus:
        """Return the one form shared by all stimuli that the learner cannot tell apart."""

    @abstractmethod
    def is_noise_free(self, values: Values) -> bool:
        """Whether a stimulus can rule a hypothesis out entirely, and so might leave none."""

    @abstractmethod
    def unexplained(self, stimulus: Stimulus) -> InputError:
        """Return the error for a stimulus that rules out every hypothesis."""
