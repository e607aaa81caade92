"""Refuse arithmetic whose result a value beyond LARGEST_VALUE could change.

Such a value is *lost*: the evaluators take it as undefined. That is harmless in map(2 ^ x + 1, ...), where it
would have stayed outside the domain, but not in 2 ^ x % 10. Bounds on the true values tell which it is.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.extensions import members_from_bits
from lotfit.model.grammar.operations import AMONG, CHILD, CONSTANT, Operation
from lotfit.model.grammar.primitives import GROWING, LARGEST_VALUE, NUMBER, OVERFLOW, SET
from lotfit.model.grammar.rules import Grammar, Rule
from lotfit.model.grammar.statements import located

_HUGE, _EXACT = 1e300, 2.0**53
# These give their first argument, or nothing.
_PASSING = ("prime", "ends_with", "contains_digit", "guard")
_LOGICAL = ("and", "or", "not")


class _Bounds(NamedTuple):
    """What a number can be at each x. `lost` is the least size, other than 0, of a value that may be lost."""

    low: Any
    high: Any
    may_be_defined: Any = np.True_
    lost: Any = np.inf
    may_lose_zero: Any = np.False_

    @property
    def least(self) -> Any:
        return np.maximum(np.maximum(self.low, -self.high), 0)

    @property
    def most(self) -> Any:
        return np.maximum(-self.low, self.high)

    @property
    def may_hold(self) -> Any:
        return self.may_be_defined & (self.most > 0)

    @property
    def least_lost(self) -> Any:
        return np.where(self.may_lose_zero, 0, self.lost)


def check_overflow(grammar: Grammar, rules: Iterable[Rule]) -> None:
    """Check each rule for any children up to the ceiling, and if it fails, for those that it can be given."""
    widest = dict.fromkeys(grammar.nonterminals, _Bounds(0.0, float(grammar.ceiling)))
    narrowed = None
    for rule in rules:
        if not any(step.name in GROWING or step.source for step in rule.operation.walk()):
            continue
        if _Follower(grammar, rule, widest).is_harmed(rule.operation):
            narrowed = narrowed or _narrowed(grammar, widest)
            with located(rule.place):
                if _Follower(grammar, rule, narrowed).is_harmed(rule.operation):
                    raise GrammarError(OVERFLOW)


def check_expression(grammar: Grammar, operation: Operation) -> None:
    if _Follower(grammar, None, {}).is_harmed(operation):
        raise GrammarError(OVERFLOW)


@np.errstate(all="ignore")
def _narrowed(grammar: Grammar, widest: Mapping[str, _Bounds]) -> dict[str, _Bounds]:
    bounds = dict(widest)
    numeric = [symbol for symbol in grammar.nonterminals.values() if symbol.kind == NUMBER]
    for _ in numeric:
        for symbol in numeric:
            rules = (grammar.rules[index] for index in symbol.rules)
            given = (_Follower(grammar, rule, bounds).bounds(rule.operation) for rule in rules)
            bounds[symbol.name] = reduce(_either, given)
    return bounds


class _Follower:
    """Follows bounds up through one rule."""

    def __init__(self, grammar: Grammar, rule: Rule | None, of_nonterminal: Mapping[str, _Bounds]) -> None:
        self._domain, self._ceiling = grammar.domain, grammar.ceiling
        self._children = [of_nonterminal[name] for name in rule.children] if rule else []
        self._known: dict[Operation, _Bounds] = {}
        self._is_harmed = False

    @np.errstate(all="ignore")
    def is_harmed(self, operation: Operation) -> bool:
        self.bounds(operation)
        return self._is_harmed

    def bounds(self, operation: Operation) -> _Bounds:
        if operation not in self._known:
            self._known[operation] = self._work_out(operation.source or operation)
        return self._known[operation]

    def _work_out(self, operation: Operation) -> _Bounds:
        given = list(map(self.bounds, operation.arguments))
        if operation.kind == SET:
            self._is_harmed |= bool(np.any(self._harms_set(operation, given)))
            return _Bounds(1.0, float(self._domain))
        if operation.name == CHILD:
            return self._children[operation.value]
        if operation.name == CONSTANT:
            value = np.nan_to_num(operation.value)
            return _Bounds(value, value, ~np.isnan(operation.value))
        if operation.name == "bound":
            self._is_harmed |= bool(np.any(given[0].least_lost <= self._ceiling))
            low, high = (np.clip(end, 0, self._ceiling) for end in given[0][:2])
            return _Bounds(low, high, given[0].may_be_defined)
        return _applied(operation, given)

    def _harms_set(self, operation: Operation, given: Sequence[_Bounds]) -> Any:
        if operation.name == "range":
            first, last = given
            if operation.arguments[0] is operation.arguments[1]:
                return first.lost <= self._domain
            return (first.least_lost <= np.where(first.low < 0, _HUGE, self._domain)) | (last.lost < np.inf)
        if operation.name not in ("map", "filter"):
            return False
        source = operation.arguments[1]
        is_used = members_from_bits(source.value, self._domain) if source.name == CONSTANT else True
        return is_used & (given[0].lost <= (self._domain if operation.name == "map" else _HUGE))


def _either(first: _Bounds, second: _Bounds) -> _Bounds:
    lows = (np.where(one.may_be_defined, one.low, _HUGE) for one in (first, second))
    highs = (np.where(one.may_be_defined, one.high, -_HUGE) for one in (first, second))
    may_be_defined = first.may_be_defined | second.may_be_defined
    return _Bounds(
        np.minimum(*lows) * may_be_defined,
        np.maximum(*highs) * may_be_defined,
        may_be_defined,
        np.minimum(first.lost, second.lost),
        first.may_lose_zero | second.may_lose_zero,
    )


def _applied(operation: Operation, given: Sequence[_Bounds]) -> _Bounds:
    name, first, last = operation.name, given[0], given[-1]
    if name == "otherwise":
        return _either(first, last)
    if name == "minus":
        name, last = "plus", last._replace(low=-last.high, high=-last.low)
    low, high = _interval(name, first, last)
    # Floats this large are rounded.
    low = np.where(np.abs(low) > _EXACT, low - np.abs(low) * 1e-12, low)
    high = np.where(np.abs(high) > _EXACT, high + np.abs(high) * 1e-12, high)
    result = _Bounds(np.fmin(low, _HUGE), np.fmax(high, -_HUGE))
    if name in _LOGICAL:
        may_be_defined = np.True_
    else:
        may_be_defined = first.may_be_defined & (last.may_hold if name == "guard" else True)
        may_be_defined = may_be_defined & (last.may_be_defined | (name == AMONG))
    lost, may_lose_zero = _inherited(operation, name, first, last, given)
    if name in GROWING:
        lost = np.where(result.most > LARGEST_VALUE, np.minimum(lost, LARGEST_VALUE + 1), lost)
    return result._replace(
        may_be_defined=may_be_defined,
        lost=np.where(may_be_defined & (result.most > 0), np.maximum(lost, result.least), np.inf),
        may_lose_zero=may_lose_zero & may_be_defined & (result.least == 0),
    )


def _interval(name: str, first: _Bounds, last: _Bounds) -> tuple[Any, Any]:
    is_natural = (first.low >= 0) & (last.low >= 0)
    match name:
        case "plus":
            return first.low + last.low, first.high + last.high
        case "times":
            return _hull([np.where((a == 0) | (b == 0), 0, a * b) for a in first[:2] for b in last[:2]])
        case "power":
            sizes = [np.power(a, np.maximum(b, 0)) for a in (first.least, first.most) for b in last[:2]]
            least, most = _hull(sizes)
            return np.where(first.low >= 0, least, -most), most
        case "divide" | "floor_divide":
            most = np.ceil(first.most / np.clip(last.least, 1, _HUGE))
            return np.where(is_natural, 0, -most), most
        case "modulo":
            return np.minimum(last.low + 1, 0), np.maximum(last.high - 1, 0)
        case "min" | "max":
            choose = np.minimum if name == "min" else np.maximum
            return choose(first.low, last.low), choose(first.high, last.high)
        case "gcd":
            return 0.0, np.maximum(first.most, last.most)
        case "abs":
            return first.least, first.most
        case "first_digit" | "last_digit":
            return 0.0, 9.0
        case "digit_sum":
            return 0.0, 9 * np.ceil(np.log10(first.most + 2))
        case "and":
            return 0.0, 1.0 * (first.may_hold & last.may_hold)
    return first[:2] if name in _PASSING else (0.0, 1.0)


def _hull(corners: list) -> tuple[Any, Any]:
    return reduce(np.minimum, corners), reduce(np.maximum, corners)


def _inherited(
    operation: Operation, name: str, first: _Bounds, last: _Bounds, given: Sequence[_Bounds]
) -> tuple[Any, Any]:
    """Return `lost` and `may_lose_zero`, as far as they come from the arguments."""
    lost: Any = np.inf
    may_lose_zero: Any = np.False_
    for place, own in enumerate(given):
        other = last if place == 0 else first
        is_condition = name in _LOGICAL or name == "guard" and place == 1
        # As a condition, an undefined value is the same as 0.
        is_lost = (own.lost if is_condition else own.least_lost) < np.inf
        if name == AMONG:
            others = [rest.most for rest in given[1:]] if place == 0 else [first.most]
            is_apart = own.least_lost > reduce(np.maximum, others)
            size, is_zero = np.where(is_apart & (place == 0 or operation.value), np.inf, 1), np.True_
        else:
            size, is_zero = _passed_on(name, place, own, other)
        lost = np.where(is_lost, np.minimum(lost, np.maximum(size, 1)), lost)
        may_lose_zero = may_lose_zero | is_lost & is_zero
    return lost, may_lose_zero


def _passed_on(name: str, place: int, own: _Bounds, other: _Bounds) -> tuple[Any, Any]:
    """If the argument `own` is lost, return the least size of a result other than 0, and if it may be 0."""
    if name == "plus":
        is_alike = (own.low >= 0) & (other.low >= 0) | (own.high <= 0) & (other.high <= 0)
        size = np.where(is_alike, own.least_lost, own.least_lost - other.most)
        return size, size <= 0
    if name == "times":
        return own.lost, own.may_lose_zero | (other.least == 0)
    if name == "power":
        stays_large = other.low >= 1 if place == 0 else (other.least >= 2) & ~own.may_lose_zero
        return np.where(stays_large, own.lost, 1), own.may_lose_zero | ~stays_large
    if name == "abs" or name in _PASSING and place == 0:
        return own.lost, own.may_lose_zero
    if name == "max":
        size = np.where(own.low >= 0, own.least_lost, 0)
        return size, size == 0
    is_beyond = own.least_lost > other.most
    if name in ("equal", "member"):
        return np.where(is_beyond, np.inf, 1), np.True_
    if name in ("less", "less_or_equal"):
        return np.where(is_beyond & (own.low >= 0 if place == 0 else own.high <= 0), np.inf, 1), np.True_
    return 1, np.True_
