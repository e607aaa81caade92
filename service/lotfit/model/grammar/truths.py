"""What the operations of a grammar of objects compute.

A *truth* holds a bit for each thing x, packed in words, and has shape (..., 1, words). One that speaks of y
has a row for each *partner* that y may be: first x itself, and then each other object of its scene.
"""

import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from lotfit.model.extensions import words_from_members
from lotfit.model.grammar.operations import CHILD, Operation
from lotfit.model.sequences import NO_OBJECT
from lotfit.model.universe.objects import Objects

TEST = "test"
COMPARISONS: dict[str, Callable] = {
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt},
    **{"<=": operator.le, ">": operator.gt, ">=": operator.ge},
}
CONNECTIVES: dict[str, Callable] = {
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "iff": lambda first, second: ~(first ^ second),
}
EXTREMES: dict[str, Callable] = {"max": np.max, "min": np.min}
# What each quantifier demands, and the first partner that it counts.
QUANTIFIERS = {
    **{"some": ("some", 0), "all": ("all", 0), "one": ("one", 0)},
    **{"some_other": ("some", 1), "all_others": ("all", 1), "one_other": ("one", 1)},
}


class Reading(NamedTuple):
    """One side of a comparison: a number for each value of a feature. `source` is x, y, max or min."""

    numbers: tuple[float, ...]
    feature: int | None = None
    source: str = "x"


class Test(NamedTuple):
    sign: str
    left: Reading
    right: Reading

    @property
    def sources(self) -> set[str]:
        return {self.left.source, self.right.source}


def looks_at_scene(operation: Operation) -> bool:
    return operation.name in QUANTIFIERS or operation.name == TEST and operation.value.sources != {"x"}


def uses_y(operation: Operation, child_uses_y: Callable[[int], bool]) -> bool:
    """Say whether the operation speaks of a y that no quantifier within it has bound."""
    if operation.name == CHILD:
        return child_uses_y(operation.value)
    if operation.name == TEST:
        return "y" in operation.value.sources
    return operation.name in CONNECTIVES and any(uses_y(each, child_uses_y) for each in operation.arguments)


class Truths:
    """Bits beyond those that are `present`, which has shape (partners, words), mean nothing."""

    def __init__(self, objects: Objects) -> None:
        kinds = objects.things.T
        self._is_present = kinds != NO_OBJECT
        self.present = words_from_members(self._is_present)
        self._codes, self._tested = objects.sequences.codes(kinds.clip(min=0)), cache(self._test)

    def of(self, operation: Operation, children: Sequence[np.ndarray]) -> np.ndarray:
        if operation.name == CHILD:
            return children[operation.value]
        if operation.name == TEST:
            return self._tested(operation.value)
        arguments = [self.of(each, children) for each in operation.arguments]
        if operation.name in CONNECTIVES:
            return CONNECTIVES[operation.name](*arguments)
        return self._quantified(*QUANTIFIERS[operation.name], arguments[0])

    def _test(self, test: Test) -> np.ndarray:
        holds = COMPARISONS[test.sign](self._read(test.left), self._read(test.right))
        return words_from_members(np.broadcast_to(holds, (len(holds), self._is_present.shape[1])))

    def _read(self, reading: Reading) -> np.ndarray:
        if reading.feature is None:
            return np.array([reading.numbers])
        numbers = np.array(reading.numbers)[self._codes[reading.feature]]
        if reading.source in EXTREMES:
            return EXTREMES[reading.source](np.where(self._is_present, numbers, numbers[0]), axis=0)[None]
        return numbers if reading.source == "y" else numbers[:1]

    def _quantified(self, demand: str, first: int, truth: np.ndarray) -> np.ndarray:
        found = (~truth if demand == "all" else truth) & self.present
        once, twice = np.zeros((2, *found[..., :1, :].shape), np.uint64)
        for partner in range(first, len(self.present)):
            twice |= once & found[..., [partner], :]
            once |= found[..., [partner], :]
        return {"some": once, "all": ~once, "one": once & ~twice}[demand]
