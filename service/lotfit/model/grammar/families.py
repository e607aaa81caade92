"""Expand a family of rules, such as `multiples_of_{n}` for n in 3..12, into a rule for each index value."""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.language import syntax
from lotfit.model.language.arithmetic import built_in, holds
from lotfit.model.language.evaluation import Evaluator
from lotfit.model.language.lowering import Lowering
from lotfit.model.language.operations import INDEX, SET, Operation
from lotfit.model.language.statements import Family
from lotfit.model.language.syntax import Expression
from lotfit.model.values import Value, written

MAX_RULES = 150_000
MAX_COMBINATIONS = 2_000_000
_TOO_MANY = f"the indices have more than {MAX_COMBINATIONS:,} combinations"


class Member(NamedTuple):
    """One rule of a family. With a `problem`, it stands for a whole family that could not be expanded."""

    name: str
    weight: float
    indices: dict[str, Value]
    family: Family
    problem: GrammarError | None = None


def stand_in(family: Family, problem: GrammarError) -> Member:
    """Return a member that is named as the family is written, such as `multiples_of_{n}`."""
    name = family.name or syntax.write(family.body, lambda word, _: word)
    return Member(name, 1.0, {index: 0 for index, _ in family.indices}, family, problem)


def _whole_range(first: Any, last: Any) -> tuple[int, ...]:
    if not isinstance(first, int) or not isinstance(last, int):
        raise GrammarError("the ends of an index's range must be whole numbers")
    if last - first >= MAX_COMBINATIONS:
        raise GrammarError(_TOO_MANY)
    return tuple(range(first, last + 1))


_RANGE = built_in("range", _whole_range)


class _Table:
    """The combinations of a family's indices, with a column of codes for each index."""

    def __init__(self, lowering: Lowering, evaluator: Evaluator) -> None:
        self._lowering = replace(lowering, is_real=True, nonterminal_kinds={}, expansion=0)
        self._evaluator = evaluator
        self.columns: dict[str, np.ndarray] = {}
        self.length = 1

    def add_index(self, name: str, values: Expression) -> None:
        """Repeat each row for each value, which may depend on the row, as in `a in 1..9, b in a..9`."""
        if name in self.columns or name in ("x", "domain"):
            raise GrammarError(f"{name} cannot be an index here")
        if values[:2] == ("infix", ".."):
            operation = self._lowering.use(_RANGE, *map(self._lowered, values.parts))
        elif values.form == "literal":
            operation = self._lowering.apply("list", *map(self._lowered, values.parts))
        else:
            operation = self._lowered(values)
        lists = self._values(operation)
        if not all(isinstance(items, tuple) and None not in items for items in set(lists)):
            raise GrammarError(
                f"the values of {name} must be a range such as 3..12, or a list such as {{2, 5}}"
            )
        lengths = list(map(len, lists))
        if sum(lengths) > MAX_COMBINATIONS:
            raise GrammarError(_TOO_MANY)
        self._take(np.repeat(np.arange(self.length), lengths))
        self.columns[name] = self._evaluator.encode([item for items in lists for item in items])

    def keep(self, condition: Expression) -> None:
        self._take(np.flatnonzero(list(map(holds, self.computed(condition)))))

    def computed(self, expression: Expression) -> list[Any]:
        return self._values(self._lowered(expression))

    def rows(self) -> list[dict[str, Value]]:
        columns = [self._decoded(column) for column in self.columns.values()]
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*columns, strict=True)] or [{}]

    def _take(self, rows: np.ndarray) -> None:
        self.columns = {name: column[rows] for name, column in self.columns.items()}
        self.length = len(rows)

    def _lowered(self, expression: Expression) -> Operation:
        operation = self._lowering.lower(expression, {name: Operation(INDEX, name) for name in self.columns})
        if operation.kind == SET:
            raise GrammarError("a weight, a condition or a value of an index must be a number, not a set")
        for among in (step.arguments[1] for step in operation.steps() if step.name == "member"):
            if any(step.form == INDEX for step in among.steps()):
                raise GrammarError(
                    "in a weight or a condition, a set cannot depend on an index; use <= or =="
                )
        return operation

    def _values(self, operation: Operation) -> list[Any]:
        if not self.length:
            return []
        codes = self._evaluator.codes(self._evaluator.evaluate(operation, (), self.columns))
        return self._decoded(np.broadcast_to(codes[:, 0, 0], self.length))

    def _decoded(self, codes: np.ndarray) -> list[Any]:
        return list(map(self._evaluator.values.__getitem__, codes.tolist()))


def expand(family: Family, lowering: Lowering, evaluator: Evaluator, may_be_empty: bool) -> list[Member]:
    table = _Table(lowering, evaluator)
    for name, values in family.indices:
        table.add_index(name, values)
    if family.condition:
        table.keep(family.condition)
    name_of = _namer(family, table.columns)
    if may_be_empty and not table.length:
        return []
    if not 0 < table.length <= MAX_RULES:
        raise GrammarError(f"the family has {table.length:,} rules, but needs 1 to {MAX_RULES:,}")
    weights = table.computed(family.weight or Expression("number", "1"))
    return [
        _member(family, name_of(row), row, weight) for row, weight in zip(table.rows(), weights, strict=True)
    ]


def _namer(family: Family, index_names: Collection[str]) -> Callable[[dict[str, Value]], str]:
    """Return a function from a rule's index values to its name, whose template is built only once."""
    slots: list[tuple[str, bool]] = []

    def slot(word: str, as_operand: bool) -> str:
        if word not in index_names:
            if family.name:
                raise GrammarError(f"the name {family.name} uses {word}, which is not one of its indices")
            return word
        slots.append((word, as_operand))
        return "\0"

    if family.name:
        template = re.sub(r"\{(\w+)\}", lambda match: slot(match[1], False), family.name).replace("\0", "%s")
        return lambda indices: template % tuple([written(indices[word]) for word, _ in slots])
    template = syntax.write(family.body, slot).replace("%", "%%").replace("\0", "%s")
    return lambda indices: template % tuple([syntax.index_or_name(*place, indices) for place in slots])


def _member(family: Family, name: str, indices: dict[str, Value], weight: Value) -> Member:
    if not isinstance(weight, int | float) or not 1e-300 <= weight <= 1e300:
        shown = "undefined" if weight is None else "too large" if weight == math.inf else written(weight)[:30]
        raise GrammarError(f"the weight of {name} is {shown}, but must be from 1e-300 to 1e300")
    return Member(name, float(weight), indices, family)
