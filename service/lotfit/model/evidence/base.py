"""What every kind of evidence provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from lotfit.errors import InputError
from lotfit.model.parameters import Parameter, Values
from lotfit.model.trials import Stimulus


class Extensions(Protocol):
    """The distinct extensions of a space."""

    @property
    def members(self) -> np.ndarray: ...

    def answers(self, things: np.ndarray) -> np.ndarray: ...


class Weighed(NamedTuple):
    """Some stimuli that have the same targets, by their positions.

    `members` has shape (extensions, targets), and `log_likelihoods`, log P(D | h), (stimuli, extensions).
    """

    rows: np.ndarray
    members: np.ndarray
    log_likelihoods: np.ndarray


class Evidence(ABC):
    parameters: tuple[Parameter, ...]

    @abstractmethod
    def weigh(self, extensions: Extensions, stimuli: Sequence[Stimulus], values: Values) -> Iterator[Weighed]:
        """Yield a few stimuli at a time."""

    @abstractmethod
    def log_scale(self, stimuli: Sequence[Stimulus], things: int, values: Values) -> np.ndarray:
        """Return the log of what to measure each stimulus's likelihoods against, so that they fit a float."""

    @abstractmethod
    def unexplained(self, stimulus: Stimulus) -> InputError:
        """Return the error for a stimulus that rules out every hypothesis."""

    def genuine_parts(self, stimulus: Stimulus) -> list[Stimulus]:
        """Return every part of the stimulus that might be left when its noise is taken away.

        Measured against its scale, the stimulus's likelihood is proportional to a sum over these parts: each
        one's likelihood at alpha 1, times the odds of alpha to the power of its length.
        """
        raise InputError(
            "alpha cannot vary with these data, since each person would need a posterior of their own at "
            "every trial. With --classes and --alpha fit, people can differ in it."
        )

    def check(self, stimuli: Sequence[Stimulus], things: int, values: Values) -> None:
        """Refuse stimuli whose likelihoods could not be computed."""
        return

    def canonical(self, stimulus: Stimulus) -> Stimulus:
        """Return the one form shared by all stimuli that the learner cannot tell apart."""
        return stimulus

    def is_noise_free(self, values: Values) -> bool:
        """Whether a stimulus can rule a hypothesis out entirely, and so might leave none."""
        return values["alpha"] == 1
