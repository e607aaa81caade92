"""What a grammar of numbers can say. The input is the number x, and a set is a truth about it."""

import operator
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.extensions import members_from_words, sets_up_to, words_from_members
from lotfit.model.language.arithmetic import built_in, by_name
from lotfit.model.language.evaluation import FALSE, UNDEFINED, Evaluator
from lotfit.model.language.lowering import Lowering, constant, variable
from lotfit.model.language.operations import (
    CHILD,
    SET,
    VALUE,
    Operation,
    Primitive,
    Rule,
    families_of,
    nonterminals_using,
    steps_using,
)
from lotfit.model.language.statements import located
from lotfit.model.values import Value, written


def _clipped(evaluator: Evaluator, array: np.ndarray, undefined: int) -> np.ndarray:
    """Return the numbers, with 0 for any below the domain, and domain + 1 for any above it."""
    beyond = evaluator.universe.inputs + 1

    def clip(value: Value) -> int:
        return undefined if value is None else int(min(max(_number(value), 0), beyond))

    return evaluator.look_up(array, clip, np.int32)[:, 0]


def _number(value: Value) -> float:
    if not isinstance(value, int | float):
        raise GrammarError(f"{written(value)[:60]} is not a number; for a list, write {{x where x in LIST}}")
    return value


def _range(evaluator: Evaluator, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    domain = evaluator.universe.inputs
    below = np.maximum(_clipped(evaluator, first[..., :1], domain + 1) - 1, 0)
    return sets_up_to(domain)[_clipped(evaluator, last[..., :1], 0)] & ~sets_up_to(domain)[below]


def _map(evaluator: Evaluator, function: np.ndarray, source: np.ndarray) -> np.ndarray:
    domain = evaluator.universe.inputs
    reached = _clipped(evaluator, function, 0) * members_from_words(source[:, 0], domain)
    members = np.zeros((len(reached), domain + 2), bool)
    np.put_along_axis(members, reached, True, axis=1)
    return words_from_members(members[:, None, 1:-1])


def _member(evaluator: Evaluator, value: np.ndarray, among: np.ndarray) -> np.ndarray:
    members = np.pad(members_from_words(among[:, 0], evaluator.universe.inputs), [(0, 0), (1, 1)])
    found = np.take_along_axis(members, _clipped(evaluator, value, 0), axis=1)[:, None] + np.int32(FALSE)
    return np.where(evaluator.codes(value) == UNDEFINED, np.int32(UNDEFINED), found)


def _giving_set(name: str, takes: tuple[str, ...], on_arrays: Callable[..., np.ndarray]) -> Primitive:
    return Primitive(name, takes, SET, on_arrays=on_arrays, binds="x")


def _on_bits(function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    return lambda evaluator, *arrays: function(*map(evaluator.bits, arrays))


SETS = by_name(
    _giving_set(
        "range", (VALUE, VALUE), lambda evaluator, *ends: _range(evaluator, *map(evaluator.codes, ends))
    ),
    _giving_set("map", (VALUE, SET), _map),
    _giving_set("filter", (VALUE, SET), _on_bits(operator.and_)),
    _giving_set("union", (SET, SET), _on_bits(operator.or_)),
    _giving_set("intersection", (SET, SET), _on_bits(operator.and_)),
    _giving_set("difference", (SET, SET), _on_bits(lambda first, second: first & ~second)),
    _giving_set("complement", (SET,), _on_bits(operator.invert)),
    Primitive("member", (VALUE, SET), on_arrays=_member),
)


@cache
def _bound(ceiling: int) -> Primitive:
    return built_in("bound", lambda value: value if 0 <= _number(value) <= ceiling else None)


@dataclass
class NumberLowering(Lowering):
    domain: int = 0
    ceiling: int = 0

    def words(self) -> dict[str, Operation]:
        return {"x": variable("x"), "domain": constant(self.domain)}

    def finished(self, body: Operation) -> Operation:
        """A rule's number is undefined unless it lies from 0 to the ceiling."""
        return body if body.kind == SET or body.form == CHILD else self.use(_bound(self.ceiling), body)

    def listed(self, items: list[Operation]) -> Operation:
        return self.join(
            "union", (item if item.kind == SET else self.apply("range", item, item) for item in items)
        )

    def where(self, condition: Operation) -> Operation:
        return self.apply("filter", condition, self.apply("range", constant(1), constant(self.domain)))


def check_rules(universe: Any, rules: Sequence[Rule], own_places: Collection[str]) -> None:
    """An inherited line may be empty, since a grammar that extends it may have a smaller domain."""
    evaluator = Evaluator(universe)
    using_x = nonterminals_using("x", rules)
    for family in families_of(rules):
        rule = family[0]
        with located(rule.place):
            ends = [end for step in rule.operation.steps() if step.name == "range" for end in step.arguments]
            if not steps_using("x", rule, using_x).isdisjoint(ends):
                raise GrammarError(
                    "a range or a listed set cannot depend on x; use map(..., SET), or a comparison"
                )
            if rule.children:
                continue
            arrays = evaluator.for_family(rule.operation, family)
            if rule.operation.kind != SET:
                is_defined = np.concatenate([(array != UNDEFINED).any(axis=(1, 2)) for array in arrays])
                if not is_defined.all():
                    name = family[is_defined.argmin()].name
                    raise GrammarError(f"{name} never has a value from 0 to the ceiling, {universe.ceiling}")
            elif rule.place in own_places and not any(evaluator.bits(array).any() for array in arrays):
                raise GrammarError(f"{rule.name} has no member from 1 to {universe.domain}")
