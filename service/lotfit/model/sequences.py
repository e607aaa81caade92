"""What an experiment with objects shows.

An object has a value of each *feature*, and its *kind* numbers that combination of values. A trial shows a
*scene* of objects, and a *sequence* is a list of trials. The stimulus (n,) is the nth scene of a dataset,
with all that its sequence showed before it. The targets are the objects of that scene.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from lotfit.errors import InputError
from lotfit.model.trials import Stimulus
from lotfit.text import as_number, listed, quoted

UNLABELLED = NO_OBJECT = -1


class Feature(NamedTuple):
    """An `ordered` feature's values are numbers, and rise."""

    name: str
    values: tuple[str, ...]
    ordered: bool

    @property
    def typed_values(self) -> list[str | float]:
        numbers = map(as_number, self.values if self.ordered else ())
        return [int(each) if each.is_integer() else each for each in numbers] or list(self.values)


class Shown(NamedTuple):
    """Parallel arrays with an entry for each object that is shown, in the order of the first three.

    `sequence` counts from 0. `trial` and `position` are the user's own numbers. `label` is 1, 0 or
    UNLABELLED.
    """

    sequence: np.ndarray
    trial: np.ndarray
    position: np.ndarray
    kind: np.ndarray
    label: np.ndarray


def kinds_of(features: Sequence[Feature], codes: Sequence[np.ndarray]) -> np.ndarray:
    """Take, for each feature, positions among its values."""
    return np.ravel_multi_index(tuple(codes), [len(each.values) for each in features])


@dataclass(frozen=True, eq=False)
class Sequences:
    features: tuple[Feature, ...]
    names: tuple[str, ...]
    shown: Shown

    @classmethod
    def of_table(cls, features: Sequence[Feature], names: Sequence[str], table: np.ndarray) -> Self:
        """`table` has a row for each object, and the columns of `Shown`."""
        columns = np.array(table, np.int32).reshape(-1, len(Shown._fields)).T.copy()
        return cls(tuple(features), tuple(names), Shown(*columns))

    @property
    def table(self) -> np.ndarray:
        return np.column_stack(self.shown).astype("<i4")

    @cached_property
    def digest(self) -> str:
        described = repr([list(map(tuple, self.features)), self.names])
        return hashlib.sha256(ascii(described).encode() + self.table.tobytes()).hexdigest()

    @cached_property
    def scene(self) -> np.ndarray:
        """Each object's scene, from 0."""
        changes = (np.diff(each, prepend=-1) != 0 for each in (self.shown.sequence, self.shown.trial))
        return np.cumsum(np.logical_or(*changes)) - 1

    @cached_property
    def step(self) -> np.ndarray:
        """How many trials of its sequence came before each object's."""
        return self.scene - self.scene[np.searchsorted(self.shown.sequence, self.shown.sequence)]

    @cached_property
    def target(self) -> np.ndarray:
        """Each object's place in its scene, from 1."""
        return np.arange(len(self.scene)) - np.searchsorted(self.scene, self.scene) + 1

    @cached_property
    def in_scenes(self) -> np.ndarray:
        """The objects of each scene, with shape (scenes, targets), filled up with NO_OBJECT."""
        grid = np.full((self.scene.max(initial=-1) + 1, self.target.max(initial=1)), NO_OBJECT)
        grid[self.scene, self.target - 1] = np.arange(len(self.scene))
        return grid

    @cached_property
    def _edges(self) -> list[int]:
        return np.searchsorted(self.shown.sequence, np.arange(len(self.names) + 1)).tolist()

    @property
    def stimuli(self) -> tuple[Stimulus, ...]:
        return tuple((scene + 1,) for scene in range(len(self.in_scenes)))

    def objects_of(self, stimuli: Sequence[Stimulus]) -> np.ndarray:
        """Return these rows of `in_scenes`."""
        return self.in_scenes[np.array([scene for (scene,) in stimuli], np.intp) - 1]

    def span(self, sequence: int) -> slice:
        """Return where a sequence's objects lie."""
        return slice(self._edges[sequence], self._edges[sequence + 1])

    def by_sequence(self, stimuli: Sequence[Stimulus]) -> list[tuple[int, np.ndarray]]:
        """Return each sequence that has any of these stimuli, with their positions among them."""
        sequence = self.shown.sequence[self.objects_of(stimuli)[:, 0]]
        distinct, counts = np.unique(sequence, return_counts=True)
        groups = np.split(np.argsort(sequence, kind="stable"), np.cumsum(counts)[:-1])
        return list(zip(distinct.tolist(), groups, strict=True))

    def codes(self, kinds: np.ndarray) -> tuple[np.ndarray, ...]:
        """Undo `kinds_of`."""
        return np.unravel_index(kinds, [len(each.values) for each in self.features])

    def described(self, kinds: np.ndarray) -> list[dict[str, str | float]]:
        """Return each kind's value of each feature, by name."""
        names = [each.name for each in self.features]
        pairs = zip(self.features, self.codes(kinds), strict=True)
        columns = [np.array(feature.typed_values, object)[codes] for feature, codes in pairs]
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

    def with_features(self, features: tuple[Feature, ...]) -> Self:
        """Number the kinds as a fit with these features does. Refuse objects of which it knows nothing."""
        own = {
            each.name: (each, codes)
            for each, codes in zip(self.features, self.codes(self.shown.kind), strict=True)
        }
        if own.keys() != {each.name for each in features}:
            raise InputError(
                f"The fit knows the features {listed(each.name for each in features)}, "
                f"but these objects have {listed(own)}."
            )
        codes = [_positions_in(known, own[known.name][0])[own[known.name][1]] for known in features]
        return type(self)(features, self.names, self.shown._replace(kind=kinds_of(features, codes)))


def _positions_in(known: Feature, other: Feature) -> np.ndarray:
    if strange := [value for value in other.values if value not in known.values]:
        raise InputError(
            f"The fit knows {quoted(known.name)} as {listed(known.values)}, but here it is {listed(strange)}."
        )
    return np.array([known.values.index(value) for value in other.values])
