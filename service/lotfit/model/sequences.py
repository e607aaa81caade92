"""What an experiment with labels shows.

An *input* has a value of each *feature*, and its *kind* numbers that combination of values among those that
occur. A trial shows a *scene* of inputs, and a *sequence* is a list of trials.
"""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from lotfit.model.stimuli import Scene
from lotfit.model.values import Value, from_json, whole_if_possible
from lotfit.text import as_number, natural_key

NOTHING = -1
# A trial of a series has the symbols before it, and its own number.
SERIES_INPUTS = ("history", "position")


class Feature(NamedTuple):
    """An `ordered` feature's values are numbers, and rise. A list or an object is written as JSON."""

    name: str
    values: tuple[str, ...]
    ordered: bool

    @classmethod
    def of_texts(cls, name: str, texts: Sequence[str]) -> tuple["Feature", np.ndarray]:
        """Return a feature that is ordered if all its values are numbers, and each text's value."""
        numbers = np.array(list(map(as_number, texts))) + 0.0
        if np.isfinite(numbers).all():
            rising, codes = np.unique(numbers, return_inverse=True)
            return cls(name, tuple(format(number, ".15g") for number in rising), True), codes
        position = {text: at for at, text in enumerate(sorted(set(texts), key=natural_key))}
        return cls(name, tuple(position), False), np.array([position[text] for text in texts])

    @property
    def typed_values(self) -> list[Value]:
        return [_number(text) if self.ordered else _list_or_text(text) for text in self.values]


def _number(text: str) -> int | float:
    return int(text) if text.lstrip("-").isdigit() else whole_if_possible(float(text))


def _list_or_text(text: str) -> Value:
    try:
        return from_json(json.loads(text)) if text.startswith(("[", "{")) else text
    except ValueError:
        return text


def as_objects(values: Sequence[Value]) -> np.ndarray:
    """Return a flat array, in which a list stays one value."""
    return np.fromiter(values, object, len(values))


class Shown(NamedTuple):
    """Parallel arrays with an entry for each input that is shown, in the order of the first three.

    `sequence` counts from 0. `trial` and `position` are the user's own numbers. `label` is a
    position among the choices, or UNLABELLED.
    """

    sequence: np.ndarray
    trial: np.ndarray
    position: np.ndarray
    kind: np.ndarray
    label: np.ndarray


@dataclass(frozen=True, eq=False)
class Sequences:
    """`kinds` has a row for each kind, with the position of its value among those of each feature."""

    features: tuple[Feature, ...]
    names: tuple[str, ...]
    shown: Shown
    kinds: np.ndarray

    @classmethod
    def of(
        cls, features: Sequence[Feature], names: Sequence[str], table: np.ndarray, codes: np.ndarray
    ) -> Self:
        """`table` has a row for each input and the columns of `Shown`, whose kinds the `codes` replace."""
        kinds, kind = np.unique(np.asarray(codes, np.int32), axis=0, return_inverse=True)
        columns = np.array(table, np.int32).reshape(-1, len(Shown._fields)).T.copy()
        return cls(tuple(features), tuple(names), Shown(*columns)._replace(kind=kind.astype(np.int32)), kinds)

    @classmethod
    def of_table(cls, features: Sequence[Feature], names: Sequence[str], table: np.ndarray) -> Self:
        """Undo `table`."""
        combination = np.reshape(table, (-1, len(Shown._fields)))[:, 3]
        codes = np.unravel_index(combination, [len(feature.values) for feature in features])
        return cls.of(features, names, table, np.column_stack(codes))

    @property
    def combinations(self) -> int:
        return math.prod(len(feature.values) for feature in self.features)

    @cached_property
    def codes(self) -> np.ndarray:
        """The row of `kinds` for each input that is shown."""
        return self.kinds[self.shown.kind]

    @property
    def table(self) -> np.ndarray:
        """The columns of `Shown`, with each kind numbered among all combinations, if those can be counted."""
        combination = np.zeros(len(self.codes), np.int32)
        if self.combinations < 2**31:
            combination = np.ravel_multi_index(
                tuple(self.codes.T), [len(values) for _, values, _ in self.features]
            )
        return np.column_stack(self.shown._replace(kind=combination)).astype("<i4")

    @cached_property
    def digest(self) -> str:
        described = ascii(repr([list(map(tuple, self.features)), self.names])).encode()
        codes = b"" if self.combinations < 2**31 else self.codes.astype("<i4").tobytes()
        return hashlib.sha256(described + self.table.tobytes() + codes).hexdigest()

    @cached_property
    def scene(self) -> np.ndarray:
        """Each input's scene, from 0."""
        changes = (np.diff(column, prepend=-1) != 0 for column in (self.shown.sequence, self.shown.trial))
        return np.cumsum(np.logical_or(*changes)) - 1

    @cached_property
    def step(self) -> np.ndarray:
        """How many trials of its sequence came before each input's."""
        return self.scene - self.scene[np.searchsorted(self.shown.sequence, self.shown.sequence)]

    @cached_property
    def target(self) -> np.ndarray:
        """Each input's place in its scene, from 1."""
        return np.arange(len(self.scene)) - np.searchsorted(self.scene, self.scene) + 1

    @cached_property
    def in_scenes(self) -> np.ndarray:
        """The inputs of each scene, with shape (scenes, targets), filled up with NOTHING."""
        grid = np.full((self.scene.max(initial=-1) + 1, self.target.max(initial=1)), NOTHING)
        grid[self.scene, self.target - 1] = np.arange(len(self.scene))
        return grid

    @cached_property
    def _edges(self) -> list[int]:
        return np.searchsorted(self.shown.sequence, np.arange(len(self.names) + 1)).tolist()

    @property
    def stimuli(self) -> tuple[Scene, ...]:
        return tuple(map(Scene, range(len(self.in_scenes))))

    @property
    def openings(self) -> list[Scene]:
        """The first trial of each sequence."""
        return list(map(Scene, self.scene[self._edges[:-1]].tolist()))

    def inputs_of(self, scenes: Sequence[Scene]) -> np.ndarray:
        """Return these rows of `in_scenes`."""
        return self.in_scenes[np.array([scene.index for scene in scenes], np.intp)]

    def span(self, sequence: int) -> slice:
        """Return where a sequence's inputs lie."""
        return slice(self._edges[sequence], self._edges[sequence + 1])

    def by_sequence(self, stimuli: Sequence[Scene]) -> list[tuple[int, np.ndarray]]:
        """Return each sequence that has any of these stimuli, with their positions among them."""
        sequence = self.shown.sequence[self.inputs_of(stimuli)[:, 0]]
        distinct, counts = np.unique(sequence, return_counts=True)
        groups = np.split(np.argsort(sequence, kind="stable"), np.cumsum(counts)[:-1])
        return list(zip(distinct.tolist(), groups, strict=True))

    def typed(self, kinds: np.ndarray) -> list[tuple[Value, ...]]:
        """Return the values of these rows of codes."""
        columns = [
            as_objects(feature.typed_values)[codes]
            for feature, codes in zip(self.features, kinds.T, strict=True)
        ]
        return list(zip(*columns, strict=True))

    def described(self, kinds: np.ndarray) -> np.ndarray:
        """Return a dictionary of each row's values, by the names of the features."""
        names = [feature.name for feature in self.features]
        return np.array([dict(zip(names, values, strict=True)) for values in self.typed(kinds)], object)
