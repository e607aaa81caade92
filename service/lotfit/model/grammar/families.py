"""Expand a family of rules, such as `multiples_of_{n}` for n in 3..12, into a rule for each index value."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.grammar import syntax
from lotfit.model.grammar.lowering import Lowering, number
from lotfit.model.grammar.primitives import LARGEST_VALUE, NUMBER, holds
from lotfit.model.grammar.statements import Family
from lotfit.model.grammar.syntax import Expression

MAX_RULES = 150_000
MAX_COMBINATIONS = 2_000_000

Columns = dict[str, np.ndarray]
Namer = Callable[[dict[str, int]], str]


class Member(NamedTuple):
    """One rule of a family. With a `problem`, it stands for a whole family that could not be expanded."""

    name: str
    weight: float
    indices: dict[str, int]
    family: Family
    problem: GrammarError | None = None


def stand_in(family: Family, problem: GrammarError) -> Member:
    """Return a member that is named as the family is written, such as `multiples_of_{n}`."""
    name = family.name or syntax.write(family.body, lambda word, _: word)
    return Member(name, 1.0, {index: 0 for index, _ in family.indices}, family, problem)


def expand(family: Family, lowering: Lowering) -> list[Member]:
    real = replace(lowering, real=True)
    columns: Columns = {}
    for name, values in family.indices:
        if name in columns or name in ("x", "domain"):
            raise GrammarError(f"{name} cannot be an index here")
        columns = _with_index(columns, name, values, real)
    if family.condition:
        wanted = holds(_formula(family.condition, columns, real))
        columns = {name: column[wanted] for name, column in columns.items()}
    if not 0 < _length(columns) <= MAX_RULES:
        raise GrammarError(f"the family has {_length(columns):,} rules, but needs 1 to {MAX_RULES:,}")
    weights = _formula(family.weight or Expression("number", "1"), columns, real)
    rows = np.array(list(columns.values()), dtype=np.int64).T.tolist() if columns else [[]]
    name_of = _namer(family, columns)
    return [
        _member(family, name_of, dict(zip(columns, row, strict=True)), weight)
        for row, weight in zip(rows, weights.tolist(), strict=True)
    ]


def _length(columns: Columns) -> int:
    return min(map(len, columns.values()), default=1)


def _formula(expression: Expression, columns: Columns, real: Lowering) -> np.ndarray:
    result = real.lower(expression, {name: number(column) for name, column in columns.items()})
    if result.kind != NUMBER:
        raise GrammarError("a weight, a condition or a value of an index must be a number, not a set")
    return np.broadcast_to(result.value, _length(columns))


def _with_index(columns: Columns, name: str, values: Expression, real: Lowering) -> Columns:
    """Add an index to the table of index values, repeating each row once for each value of the new index.

    The new index's values may depend on the row, as in `a in 1..9, b in a..9`.
    """
    is_range = values.form == "infix" and values.word == ".."
    if not is_range and values.form != "literal":
        raise GrammarError(f"the values of {name} must be a range such as 3..12, or a list such as {{2, 5}}")
    given = np.stack([_formula(part, columns, real) for part in values.parts], axis=1)
    if not np.all((given == np.floor(given)) & (np.abs(given) <= LARGEST_VALUE)):
        raise GrammarError(f"the values of {name} must be whole numbers up to {LARGEST_VALUE:,}")
    counts = (
        np.maximum(given[:, -1] - given[:, 0] + 1, 0) if is_range else np.full(len(given), given.shape[1])
    )
    if counts.sum() > MAX_COMBINATIONS:
        raise GrammarError(f"the indices have more than {MAX_COMBINATIONS:,} combinations")
    rows = np.repeat(np.arange(len(given)), counts.astype(int))
    steps = np.arange(len(rows)) - np.searchsorted(rows, rows)
    column = given[rows, 0] + steps if is_range else given.ravel()
    return {**{earlier: old[rows] for earlier, old in columns.items()}, name: column}


def _namer(family: Family, index_names: Collection[str]) -> Namer:
    """Return a function from a rule's index values to its name.

    The name's template is built once, since a family may have very many rules.
    """
    slots: list[tuple[str, bool]] = []

    def slot(word: str, as_operand: bool) -> str:
        if word not in index_names:
            if family.name:
                raise GrammarError(f"the name {family.name} uses {word}, which is not one of its indices")
            return word
        slots.append((word, as_operand))
        return "\0"

    if family.name:
        text = re.sub(r"\{(\w+)\}", lambda match: slot(match[1], False), family.name)
    else:
        text = syntax.write(family.body, slot)
    template = text.replace("%", "%%").replace("\0", "%s")
    return lambda indices: template % tuple([syntax.index_or_name(*each, indices) for each in slots])


def _member(family: Family, name_of: Namer, indices: dict[str, int], weight: float) -> Member:
    name = name_of(indices)
    if not 1e-300 <= weight <= 1e300:
        shown = "undefined" if np.isnan(weight) else f"{weight:g}"
        raise GrammarError(f"the weight of {name} is {shown}, but must be from 1e-300 to 1e300")
    return Member(name, weight, indices, family)
