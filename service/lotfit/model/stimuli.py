"""What a participant is shown before they answer. A stimulus is stored as a list of numbers, its code."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar


@dataclass(frozen=True, slots=True)
class ExampleSet:
    """The inputs, counted from 1, that were shown as belonging to a concept, and as not belonging."""

    examples: tuple[int, ...]
    negatives: tuple[int, ...] = ()

    def __str__(self) -> str:
        return (
            f"{list(self.examples)} without {list(self.negatives)}"
            if self.negatives
            else str(list(self.examples))
        )

    @property
    def code(self) -> tuple[int, ...]:
        return (*self.examples, *(-number for number in self.negatives))

    @classmethod
    def of_code(cls, code: Sequence[int]) -> Self:
        examples = tuple(int(entry) for entry in code if entry > 0)
        return cls(examples, tuple(-int(entry) for entry in code if entry < 0))


@dataclass(frozen=True, slots=True)
class Scene:
    """A trial, with all that its sequence showed before it. `index` counts all the dataset's trials."""

    index: int

    @property
    def code(self) -> tuple[int, ...]:
        return (self.index + 1,)

    @classmethod
    def of_code(cls, code: Sequence[int]) -> Self:
        return cls(int(code[0]) - 1)


# An ExampleSet or a Scene. Only a universe and its evidence know which, and all else uses just its code.
Stimulus = Any
S = TypeVar("S", ExampleSet, Scene)


def distinct_in_order(stimuli: Iterable[S]) -> tuple[S, ...]:
    """Sort by length and then by value. The hashes of stored datasets and searches depend on this order."""
    return tuple(sorted(set(stimuli), key=lambda stimulus: (len(stimulus.code), stimulus.code)))
