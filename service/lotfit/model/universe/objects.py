"""Rule learning: a concept says of an object in a scene whether it belongs."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lotfit.model.evidence.labels import Labels
from lotfit.model.sequences import NO_OBJECT, UNLABELLED, Sequences
from lotfit.model.trials import Stimulus, Trials
from lotfit.model.universe.base import Universe
from lotfit.model.universe.rule_learning import deal_sequences
from lotfit.text import joined, quoted


@dataclass(frozen=True, eq=False)
class Objects(Universe):
    """The things are all the kinds of object, or if `in_company`, the objects of the scenes.

    Two of those are one thing if they are of one kind, and so are the others of their scenes. The scenes of
    the `background` add things but no stimuli.
    """

    sequences: Sequences
    in_company: bool = False
    background: Sequences | None = None

    name, unit, allows_empty = "objects", "sequence", True

    def __str__(self) -> str:
        return f"objects with {joined(each.name for each in self.sequences.features)}"

    @property
    def size(self) -> int:
        return len(self.things)

    @property
    def targets(self) -> int:
        return self.sequences.in_scenes.shape[1]

    @cached_property
    def evidence(self) -> Labels:
        return Labels(self.sequences, self._things_and_each_objects[1])

    @property
    def things(self) -> np.ndarray:
        """A row for each thing: its kind, and then any others' kinds, falling, filled up with NO_OBJECT."""
        return self._things_and_each_objects[0]

    @cached_property
    def _things_and_each_objects(self) -> tuple[np.ndarray, np.ndarray]:
        own = self.sequences
        if not self.in_company:
            return np.arange(math.prod(len(each.values) for each in own.features))[:, None], own.shown.kind
        parts = [own, self.background] if self.background else [own]
        widest = max(each.in_scenes.shape[1] for each in parts)
        things, thing = np.unique(
            np.vstack([_with_others(each, widest) for each in parts]), axis=0, return_inverse=True
        )
        return things, thing[: len(own.scene)]

    def units(self, stimuli: Sequence[Stimulus]) -> list[str]:
        sequences, keys = self.sequences, np.empty(len(stimuli), object)
        content = np.column_stack([sequences.step, sequences.shown.kind, sequences.shown.label]).astype("<i4")
        for sequence, rows in sequences.by_sequence(stimuli):
            keys[rows] = hashlib.sha256(content[sequences.span(sequence)].tobytes()).hexdigest()
        return keys.tolist()

    def stimulus_columns(self, stimuli: Sequence[Stimulus]) -> pd.DataFrame:
        shown, first = self.sequences.shown, self.sequences.objects_of(stimuli)[:, 0]
        names = pd.array(self.sequences.names, dtype="str").take(shown.sequence[first])
        return pd.DataFrame({"sequence": names, "trial": shown.trial[first].astype(np.int64)})

    def target_columns(
        self, stimuli: Sequence[Stimulus], stimulus: np.ndarray, target: np.ndarray
    ) -> pd.DataFrame:
        shown, objects = self.sequences.shown, self.sequences.objects_of(stimuli)[stimulus, target - 1]
        kinds, kind = np.unique(shown.kind[objects], return_inverse=True)
        columns = {
            "position": shown.position[objects].astype(np.int64),
            "features": np.array(self.sequences.described(kinds), object)[kind],
            "label": pd.arrays.BooleanArray(shown.label[objects] == 1, shown.label[objects] == UNLABELLED),
        }
        return pd.DataFrame(columns)

    def groupings(self, stimuli: Sequence[Stimulus]) -> pd.DataFrame:
        return self.stimulus_columns(stimuli)

    def describe_cell(self, stimulus: Stimulus, target: int) -> str:
        sequence, trial, position, *_ = self.cell_columns(
            [stimulus], np.zeros(1, int), np.array([target])
        ).iloc[0]
        return f"the object at position {position} in trial {trial} of the sequence {quoted(sequence)}"

    def draw_experiment(
        self, participants: int, rng: np.random.Generator, like: Sequence[Stimulus] = ()
    ) -> tuple[tuple[Stimulus, ...], Trials]:
        return deal_sequences(self.sequences, like or self.sequences.stimuli, participants, rng)


def _with_others(sequences: Sequences, width: int) -> np.ndarray:
    """Return a row for each object, as in `Objects.things`."""
    kinds = np.append(sequences.shown.kind, NO_OBJECT)
    others = np.full((len(sequences.scene), width), NO_OBJECT)
    others[:, : sequences.in_scenes.shape[1]] = kinds[sequences.in_scenes[sequences.scene]]
    others[np.arange(len(others)), sequences.target - 1] = NO_OBJECT
    return np.column_stack([sequences.shown.kind, -np.sort(-others, axis=1)[:, :-1]])
