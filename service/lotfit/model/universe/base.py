"""What every universe provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import pandas as pd

from lotfit.model.evidence.base import Evidence
from lotfit.model.trials import Stimulus, Trials


class Universe(ABC):
    """The things that a concept can hold, and the experiment in which people judge them.

    Responses and predictions lie on a grid with a row for each stimulus and a column for each target.
    """

    # What it is of, and what cross-validation holds out whole.
    name: ClassVar[str]
    unit: ClassVar[str]
    # Whether a hypothesis may be true of nothing.
    allows_empty: ClassVar[bool]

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
    def units(self, stimuli: Sequence[Stimulus]) -> list[str]:
        """Return a key for each stimulus's unit. Units that the learner cannot tell apart share one."""

    @abstractmethod
    def stimulus_columns(self, stimuli: Sequence[Stimulus]) -> pd.DataFrame:
        """Return the columns that name each stimulus in a table. The first names its unit."""

    @abstractmethod
    def target_columns(
        self, stimuli: Sequence[Stimulus], stimulus: np.ndarray, target: np.ndarray
    ) -> pd.DataFrame:
        """Return the further columns that name these cells. `stimulus` has positions among the stimuli."""

    @abstractmethod
    def groupings(self, stimuli: Sequence[Stimulus]) -> pd.DataFrame:
        """Return the numbers and names by which users can choose and group stimuli."""

    @abstractmethod
    def describe_cell(self, stimulus: Stimulus, target: int) -> str:
        """Write it for a message."""

    @abstractmethod
    def draw_experiment(
        self, participants: int, rng: np.random.Generator, like: Sequence[Stimulus] = ()
    ) -> tuple[tuple[Stimulus, ...], Trials]:
        """Make up the stimuli and trials of a typical experiment. It may take after a fit's stimuli."""

    def cell_columns(
        self, stimuli: Sequence[Stimulus], stimulus: np.ndarray, target: np.ndarray
    ) -> pd.DataFrame:
        named = self.stimulus_columns(stimuli).take(stimulus).reset_index(drop=True)
        return pd.concat([named, self.target_columns(stimuli, stimulus, target)], axis=1)
