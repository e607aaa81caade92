"""What every universe provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from lotfit.model.evidence.base import Evidence
from lotfit.model.trials import Stimulus, Trials


class Universe(ABC):
    """The things that a concept can hold, and the experiment in which people judge them.

    Responses and predictions lie on a grid with a row for each stimulus and a column for each target.
    """

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of things, and so of bits in an extension."""

    @property
    @abstractmethod
    def targets(self) -> int:
        """The number of columns of the grid."""

    @property
    @abstractmethod
    def evidence(self) -> Evidence:
        """How the stimuli of this universe bear on hypotheses."""

    @abstractmethod
    def read_stimulus(self, given: Any) -> Stimulus:
        """Check a stimulus as a user typed or passed it."""

    @abstractmethod
    def generalise(
        self, posterior: np.ndarray, members: np.ndarray, stimuli: Sequence[Stimulus]
    ) -> np.ndarray:
        """Turn a posterior of shape (stimuli, extensions) into q, of shape (stimuli, targets)."""

    @abstractmethod
    def list_members(self, members: np.ndarray) -> tuple:
        """Name the things in one extension, which is given as a row of booleans."""

    @abstractmethod
    def describe_members(self, members: np.ndarray) -> str:
        """Write one extension briefly."""

    @abstractmethod
    def draw_experiment(
        self, participants: int, rng: np.random.Generator
    ) -> tuple[tuple[Stimulus, ...], Trials]:
        """Make up the stimuli and trials of a typical experiment."""

    @abstractmethod
    def check_grammar(self, grammar: str, universe: "Universe", data: str) -> None:
        """Refuse a grammar over another universe. `data` names the data in this one, for the message."""
