"""What every kind of evidence provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from lotfit.errors import InputError
from lotfit.model.extensions import mass_on_members
from lotfit.model.parameters import Parameter, Values
from lotfit.model.stimuli import Stimulus


class Extensions(Protocol):
    """The distinct extensions of a space."""

    @property
    def members(self) -> np.ndarray: ...

    def answers(self, bits: np.ndarray) -> np.ndarray: ...

    def outputs(self, choices: int) -> np.ndarray: ...


class OnTargets:
    """What the extensions give for some targets. Their `members` have shape (extensions, columns)."""

    def __init__(self, members: np.ndarray) -> None:
        self.members = members

    def summed(self, mass: np.ndarray) -> np.ndarray:
        """Turn a mass of shape (stimuli, extensions) into that on each column."""
        return mass_on_members(mass, self.members)


class Weighed(NamedTuple):
    """Some stimuli that have the same targets, by their positions.

    `log_likelihoods`, log P(D | h), has shape (stimuli, extensions).
    """

    rows: np.ndarray
    targets: OnTargets
    log_likelihoods: np.ndarray


class Evidence(ABC):
    parameters: tuple[Parameter, ...]
    # The type of its stimuli.
    stimulus: ClassVar[Any]
    # What it is called, what one stimulus is, and what is held out whole, in full and as --holdout takes it.
    name: ClassVar[str]
    stimulus_noun: ClassVar[str]
    unit: ClassVar[str]
    holdout: ClassVar[str]

    @abstractmethod
    def weigh(self, extensions: Extensions, stimuli: Sequence[Stimulus], values: Values) -> Iterator[Weighed]:
        """Yield a few stimuli at a time."""

    @abstractmethod
    def log_scale(self, stimuli: Sequence[Stimulus], inputs: int, values: Values) -> np.ndarray:
        """Return the log of what to measure each stimulus's likelihoods against, so that they fit a float."""

    @abstractmethod
    def reach(self, words: np.ndarray, masses: np.ndarray) -> np.ndarray:
        """Say how much a unit of each extension's prior mass matters, under each row of `masses`."""

    @abstractmethod
    def told(self, stimuli: Sequence[Stimulus], targets: int) -> np.ndarray:
        """Return the choice that is shown to be right for each target, or UNLABELLED: (stimuli, targets)."""

    @abstractmethod
    def unexplained(self, stimulus: Stimulus) -> InputError:
        """Return the error for a stimulus that rules out every hypothesis."""

    def genuine_parts(self, stimulus: Stimulus) -> list[Stimulus] | None:
        """Return every part of the stimulus that might be left without its noise, unless they are too many.

        Measured against its scale, the stimulus's likelihood is proportional to a sum over these parts: each
        one's likelihood at alpha 1, times the odds of alpha to the power of its length.
        """
        return None

    def check(self, stimuli: Sequence[Stimulus], inputs: int, values: Values) -> None:
        """Refuse stimuli whose likelihoods could not be computed."""
        return

    def canonical(self, stimulus: Stimulus) -> Stimulus:
        """Return the one form shared by all stimuli that the learner cannot tell apart."""
        return stimulus

    def is_noise_free(self, values: Values) -> bool:
        """Whether a stimulus can rule a hypothesis out entirely, and so might leave none."""
        return values["alpha"] == 1
