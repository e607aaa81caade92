"""Evaluate an operation on all inputs at once, and for many rules or children at once.

An array has the shape (ways, bindings, inputs), in which any length may be 1. A *binding* is a value of the
variable that an enclosing quantifier binds. Each distinct value is numbered once, and an array holds these
*codes*. A primitive is called once for each distinct list of arguments.

An array of truths or of sets may hold *bits* instead, with a word for each 64 inputs.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd

from lotfit.model.extensions import members_from_words, words_from_members
from lotfit.model.language.operations import (
    CALL,
    CHILD,
    CONSTANT,
    INDEX,
    Operation,
    Primitive,
    Rule,
)
from lotfit.model.values import Value

UNDEFINED, FALSE, TRUE = range(3)
_ELEMENTS_AT_ONCE = 2_000_000


class Inputs(Protocol):
    @property
    def inputs(self) -> int: ...

    @property
    def bindings(self) -> int: ...

    def variable(self, name: str) -> np.ndarray: ...


class Evaluator:
    def __init__(self, universe: Inputs) -> None:
        self.universe = universe
        self.values: list[Value] = [None, 0, 1]
        self._codes = {value: code for code, value in enumerate(self.values)}
        self._results: dict[Primitive, dict[tuple[int, ...], int]] = {}
        self._variables: dict[str, np.ndarray] = {}
        self._every_input = words_from_members(np.ones(universe.inputs, bool))

    def evaluate(
        self,
        operation: Operation,
        children: Sequence[np.ndarray] = (),
        indices: Mapping[str, np.ndarray] | None = None,
    ) -> np.ndarray:
        """`indices` has the codes of a family's indices, with one for each way or one for all."""
        arrays: dict[Operation, np.ndarray] = {}
        for step in operation.steps():
            if step.form == CALL:
                arrays[step] = self._apply(step.value, [arrays[argument] for argument in step.arguments])
            elif step.form == CHILD:
                arrays[step] = children[step.value]
            elif step.form == CONSTANT:
                arrays[step] = self.encode([step.value])[:, None, None]
            elif step.form == INDEX:
                arrays[step] = (indices or {})[step.value][:, None, None]
            else:
                arrays[step] = self._variable(step.value)
        return arrays[operation]

    def indices_of(self, rules: Sequence[Rule]) -> dict[str, np.ndarray]:
        return {name: self.encode([rule.indices[name] for rule in rules]) for name in rules[0].indices}

    def for_family(self, part: Operation, rules: Sequence[Rule]) -> Iterator[np.ndarray]:
        """Evaluate a constant part for each of a family's rules, a few at a time."""
        at_once = _ELEMENTS_AT_ONCE // (self.universe.inputs * self.universe.bindings) + 1
        for first in range(0, len(rules), at_once):
            some = rules[first : first + at_once]
            array = self.evaluate(part, (), self.indices_of(some))
            yield np.broadcast_to(array, (len(some), *array.shape[1:]))

    def encode(self, values: Sequence[Value]) -> np.ndarray:
        return np.array(list(map(self._code, values)), np.int32)

    def look_up(self, array: np.ndarray, function: Callable[[Any], Any], dtype: type) -> np.ndarray:
        """Return a function of each value, as a plain array."""
        codes = self.codes(array)
        place, distinct = pd.factorize(codes.ravel())
        results = [function(self.values[code]) for code in distinct.tolist()]
        return np.array(results, dtype)[place].reshape(codes.shape)

    def codes(self, array: np.ndarray) -> np.ndarray:
        if array.dtype != np.uint64:
            return array
        return members_from_words(array, self.universe.inputs) + np.int32(FALSE)

    def bits(self, array: np.ndarray) -> np.ndarray:
        """Return where the values hold. The spare bits of the last word are 0."""
        if array.dtype == np.uint64:
            return array & self._every_input
        truths = (array != UNDEFINED) & (array != FALSE)
        return words_from_members(np.broadcast_to(truths, (*array.shape[:2], self.universe.inputs)))

    def content(self, array: np.ndarray) -> bytes:
        """Return a key that is equal for arrays of one way that mean the same."""
        codes = self.codes(array)
        return np.broadcast_to(codes, (1, self.universe.bindings, self.universe.inputs)).tobytes()

    def _code(self, value: Value) -> int:
        code = self._codes.setdefault(value, len(self.values))
        if code == len(self.values):
            self.values.append(value)
        return code

    def _variable(self, name: str) -> np.ndarray:
        if name not in self._variables:
            values = self.universe.variable(name)
            self._variables[name] = self.encode(values.ravel().tolist()).reshape(1, *values.shape)
        return self._variables[name]

    def _apply(self, primitive: Primitive, arrays: list[np.ndarray]) -> np.ndarray:
        are_single = all(array.dtype != np.uint64 and array.shape[2] == 1 for array in arrays)
        if primitive.on_arrays and not (primitive.on_values and are_single):
            return primitive.on_arrays(self, *arrays)
        columns = np.broadcast_arrays(*map(self.codes, arrays)) if arrays else []
        shape = columns[0].shape if arrays else (1, 1, 1)
        call = np.zeros(np.prod(shape), np.int64)
        for column in columns:
            call = pd.factorize(call * len(self.values) + column.ravel())[0]
        example = np.empty(call.max() + 1, np.intp)
        example[call] = np.arange(len(call))
        calls = list(zip(*(column.flat[example].tolist() for column in columns), strict=True)) or [()]
        return self._call(primitive, calls)[call].reshape(shape)

    def _call(self, primitive: Primitive, calls: list[tuple[int, ...]]) -> np.ndarray:
        assert primitive.on_values, "any other primitive takes arrays"
        known = self._results.setdefault(primitive, {})
        new = [
            call for call in calls if call not in known and (primitive.is_lenient or UNDEFINED not in call)
        ]
        results = primitive.on_values([tuple([self.values[code] for code in call]) for call in new])
        known.update(zip(new, map(self._code, results), strict=True))
        return np.array([known.get(call, UNDEFINED) for call in calls], np.int32)
