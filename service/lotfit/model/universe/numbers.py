"""The number game: a concept is a set of the whole numbers from 1 to `domain`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lotfit.model.evidence.examples import Examples
from lotfit.model.trials import Stimulus, Trials, describe_stimulus, negatives, positives
from lotfit.model.universe.base import Universe
from lotfit.model.universe.number_game import draw_experiment


@dataclass(frozen=True)
class Numbers(Universe):
    """A stimulus is a set of examples, and any number can be a target."""

    domain: int

    name, unit, allows_empty = "numbers", "example set", False

    def __str__(self) -> str:
        return f"1..{self.domain}"

    @property
    def size(self) -> int:
        return self.domain

    @property
    def targets(self) -> int:
        return self.domain

    @property
    def evidence(self) -> Examples:
        return Examples()

    def units(self, stimuli: Sequence[Stimulus]) -> list[str]:
        return [str(list(self.evidence.canonical(stimulus))) for stimulus in stimuli]

    def stimulus_columns(self, stimuli: Sequence[Stimulus]) -> pd.DataFrame:
        columns = {"examples": list(map(positives, stimuli)), "negatives": list(map(negatives, stimuli))}
        return pd.DataFrame({name: column for name, column in columns.items() if any(column)})

    def target_columns(
        self, stimuli: Sequence[Stimulus], stimulus: np.ndarray, target: np.ndarray
    ) -> pd.DataFrame:
        return pd.DataFrame({"target": target})

    def groupings(self, stimuli: Sequence[Stimulus]) -> pd.DataFrame:
        return pd.DataFrame({"n_examples": [len(positives(each)) for each in stimuli]})

    def describe_cell(self, stimulus: Stimulus, target: int) -> str:
        return f"{target} given {describe_stimulus(stimulus)}"

    def draw_experiment(
        self, participants: int, rng: np.random.Generator, like: Sequence[Stimulus] = ()
    ) -> tuple[tuple[Stimulus, ...], Trials]:
        return draw_experiment(self.domain, participants, rng)
