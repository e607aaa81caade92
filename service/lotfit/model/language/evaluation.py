"""Evaluate an operation on all inputs at once, and for many rules or children at once.

An array has the shape (ways, bindings, inputs), in which any length may be 1. A *binding* is a value of the
variable that an enclosing quantifier binds. Each distinct value is numbered once, and an array holds these
*codes*. A primitive is called once for each distinct list of arguments.

An array of truths or of sets may hold *bits* instead, with a word for each 64 inputs.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Protocol

import numpy as np
import pandas as pd

from lotfit.errors import GrammarError
from lotfit.model.extensions import members_from_words, words_from_members
from lotfit.model.language.operations import (
    CALL,
    CHILD,
    CONSTANT,
    EACH,
    INDEX,
    Operation,
    Primitive,
    Rule,
)
from lotfit.model.language.pending import Call, Pending, PendingCalls
from lotfit.model.values import Value, written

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
        self.values: list[Any] = [None, 0, 1]
        self._codes = {value: code for code, value in enumerate(self.values)}
        self._results: dict[Primitive, dict[Call, int]] = {}
        self._pending = PendingCalls(self._call)
        self._variables: dict[str, np.ndarray] = {}
        self._every_input = words_from_members(np.ones(universe.inputs, bool))

    @property
    def remembered(self) -> int:
        """How many calls and values it holds, which is what its memory grows with."""
        return sum(map(len, self._results.values())) + len(self.values)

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

    def _code(self, value: Value | Pending) -> int:
        code = self._codes.setdefault(value, len(self.values))
        if code == len(self.values):
            self.values.append(value)
            if isinstance(value, Pending):
                self._pending.by_code[code] = value
        return code

    def _variable(self, name: str) -> np.ndarray:
        if name.startswith(EACH):
            return np.full((1, 1, 1), self._code(Pending(frozenset([name]))), np.int32)
        if name not in self._variables:
            values = self.universe.variable(name)
            self._variables[name] = self.encode(values.ravel().tolist()).reshape(1, *values.shape)
        return self._variables[name]

    def _apply(self, primitive: Primitive, arrays: list[np.ndarray]) -> np.ndarray:
        are_single = all(array.dtype != np.uint64 and array.shape[2] == 1 for array in arrays)
        # Bits cannot hold a call that is pending.
        if primitive.on_arrays and not (primitive.on_values and (are_single or self._pending.by_code)):
            return primitive.on_arrays(self, *arrays)
        columns = np.broadcast_arrays(*map(self.codes, arrays)) if arrays else []
        shape = columns[0].shape if arrays else (1, 1, 1)
        call = np.zeros(np.prod(shape), np.int64)
        for column in columns:
            call = pd.factorize(call * len(self.values) + column.ravel())[0]
        example = np.empty(call.max() + 1, np.intp)
        example[call] = np.arange(len(call))
        calls = list(zip(*(column.flat[example].tolist() for column in columns), strict=True)) or [()]
        return np.array(self._call(primitive, calls), np.int32)[call].reshape(shape)

    def _call(self, primitive: Primitive, calls: Sequence[Call]) -> list[int]:
        assert primitive.on_values, "any other primitive takes arrays"
        known = self._results.setdefault(primitive, {})
        new = [
            call
            for call in dict.fromkeys(calls)
            if call not in known and (primitive.is_lenient or UNDEFINED not in call)
        ]
        if pending := self._pending.by_code.keys():
            for call in new:
                if not pending.isdisjoint(call) and (waiting := self._pending.waiting(primitive, call)):
                    known[call] = self._code(waiting)
            new = [call for call in new if call not in known]
        value_of = self.values.__getitem__
        arguments = (
            self._visited(primitive, new)
            if primitive.visits
            else [tuple(map(value_of, call)) for call in new]
        )
        known.update(zip(new, map(self._code, primitive.on_values(arguments)), strict=True))
        return [known.get(call, UNDEFINED) for call in calls]

    def _visited(self, primitive: Primitive, calls: Sequence[Call]) -> list[tuple]:
        """Return for each call what its body gives for each item, and the list itself."""
        assert primitive.binds, "a primitive visits a list with a variable"
        lists = [self.values[items] for _, items in calls]
        for items in lists:
            if not isinstance(items, tuple | str | None):
                raise GrammarError(
                    f"{primitive.name} goes through a list, but is given {written(items)[:60]}"
                )
        pairs = [
            (body, self._code(item))
            for (body, _), items in zip(calls, lists, strict=True)
            for item in items or ()
        ]
        results = map(self.values.__getitem__, self._pending.bound(primitive.binds, pairs))
        return [(tuple(islice(results, len(items or ()))), items) for items in lists]
