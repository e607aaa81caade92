"""The primitives that every universe has: arithmetic, comparisons and logic.

Whole numbers are exact up to 2 ^ MAX_BITS. A larger one is held as an infinity, which serves as long as only
its sign matters.
"""

import inspect
import math
import operator
from collections.abc import Callable
from typing import Any

from lotfit.errors import GrammarError
from lotfit.model.language.operations import TRUTH, VALUE, Primitive
from lotfit.model.values import Value, whole_if_possible, written_call

MAX_BITS = 8192
MAX_ITEMS = 10_000
TOO_LARGE = f"a value passes 2 ^ {MAX_BITS} on the way; keep it smaller, as in 2 ^ min(x, 1000)"

# What can take an infinity, and what can even take two.
_ORDERING = {"minus", "abs", "equal", "unequal", "less", "less_or_equal", "within"}
_GROWING = {"plus", "times", "power", "min", "max", "bound", "guard", "otherwise", "and", "or", "not", "list"}
_SMALL_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41)


def holds(condition: Value) -> bool:
    return condition is not None and condition != 0


def built_in(name: str, function: Callable[..., Any], arity: int | None = 0, **traits: Any) -> Primitive:
    """Make a primitive of a function of values. It has the function's own arity unless one is given."""
    most_infinities = math.inf if name in _GROWING else name in _ORDERING

    def result(arguments: tuple) -> Value:
        try:
            if arguments.count(math.inf) + arguments.count(-math.inf) > most_infinities:
                raise OverflowError
            return _held(function(*arguments))
        except OverflowError:
            raise GrammarError(TOO_LARGE) from None
        except (TypeError, AttributeError):
            raise GrammarError(f"{written_call(name, arguments)} is given the wrong kind of value") from None

    takes = None if arity is None else (VALUE,) * (arity or len(inspect.signature(function).parameters))
    return Primitive(name, takes, on_values=lambda calls: list(map(result, calls)), **traits)


def by_name(*primitives: Primitive) -> dict[str, Primitive]:
    return {primitive.name: primitive for primitive in primitives}


def _held(result: Any) -> Value:
    if isinstance(result, int):
        return int(result) if result.bit_length() <= MAX_BITS else math.inf if result > 0 else -math.inf
    if isinstance(result, float):
        if math.isnan(result):
            raise OverflowError
        return whole_if_possible(result)
    return result


def _plus(first: Any, second: Any) -> Value:
    """A list or a text that is too long is undefined, so that a recursion cannot double one for ever."""
    total = first + second
    return None if isinstance(total, str | tuple) and len(total) > MAX_ITEMS else total


def _times(first: Any, second: Any) -> Value:
    # The unary plus refuses text and lists, which Python would repeat.
    return +first and +second and first * second


def _power(base: Any, exponent: Any) -> Value:
    if exponent < 0:
        return None
    if abs(base) <= 1 and exponent == math.inf and base >= 0:
        return base
    if exponent == math.inf and base < 0:
        raise OverflowError
    if exponent and abs(base) > 1 and exponent > MAX_BITS / math.log2(abs(base)) + 1:
        return -math.inf if base < 0 and exponent % 2 else math.inf
    return base**exponent


def _prime(number: Any) -> Value:
    """The test of Miller and Rabin, which with these bases is exact below 3e24."""
    if number in _SMALL_PRIMES:
        return number
    if number < 2 or number % 1 or any(number % factor == 0 for factor in _SMALL_PRIMES):
        return None
    last = int(number) - 1
    twos = (last & -last).bit_length() - 1
    for base in _SMALL_PRIMES:
        residue = pow(base, last >> twos, last + 1)
        if residue != 1 and all(pow(residue, 1 << times, last + 1) != last for times in range(twos)):
            return None
    return number


def _digits(number: Any) -> list[int]:
    return list(map(int, str(abs(operator.index(number)))))


def _within(value: Any, ends: tuple) -> bool:
    """`ends` has the first and the last of each range in turn."""
    spans = zip(ends[::2], ends[1::2], strict=True)
    return any(
        value == low if low == high else low <= value <= high
        for low, high in spans
        if None not in (low, high)
    )


def _connective(name: str, function: Callable[..., Any], on_bits: Callable[..., Any]) -> Primitive:
    """An undefined condition does not hold."""
    arity = len(inspect.signature(function).parameters)

    def on_arrays(evaluator: Any, *arrays: Any) -> Any:
        return on_bits(*map(evaluator.bits, arrays))

    def on_values(*conditions: Value) -> bool:
        return function(*map(holds, conditions))

    return built_in(name, on_values, arity, gives=TRUTH, on_arrays=on_arrays, is_lenient=True)


# What a grammar can call by name.
FUNCTIONS = by_name(
    built_in("plus", _plus),
    built_in("minus", operator.sub),
    built_in("times", _times),
    built_in("divide", lambda a, b: a // b if b and not +a % b else None),
    built_in("modulo", lambda a, b: +a % b if b else None),
    built_in("power", _power),
    built_in("min", min, 2),
    built_in("max", max, 2),
    built_in("gcd", math.gcd, 2),
    built_in("abs", abs),
    built_in("prime", _prime),
    built_in("ends_with", lambda number, digit: number if _digits(number)[-1] == digit else None),
    built_in("contains_digit", lambda number, digit: number if digit in _digits(number) else None),
    built_in("first_digit", lambda number: _digits(number)[0]),
    built_in("last_digit", lambda number: _digits(number)[-1]),
    built_in("digit_sum", lambda number: sum(_digits(number))),
    _connective("iff", operator.eq, lambda a, b: ~(a ^ b)),
)
# What only operators and other syntax stand for.
OPERATORS = by_name(
    built_in("floor_divide", lambda a, b: a // b if b else None),
    built_in("equal", operator.eq),
    built_in("unequal", operator.ne),
    built_in("less", operator.lt),
    built_in("less_or_equal", operator.le),
    built_in("within", _within),
    built_in("contained", lambda value, values: value in values),
    built_in("list", lambda *items: items, None, is_lenient=True),
    built_in("guard", lambda value, condition: value if holds(condition) else None, is_lenient=True),
    built_in("otherwise", lambda value, other: other if value is None else value, is_lenient=True),
    _connective("and", operator.and_, operator.and_),
    _connective("or", operator.or_, operator.or_),
    _connective("not", operator.not_, operator.invert),
    _connective("holds", operator.truth, lambda bits: bits),
)


def _real(function: Callable[..., float]) -> Callable[..., Value]:
    def defined(*arguments: Any) -> Value:
        try:
            return function(*arguments)
        except (ValueError, ZeroDivisionError):
            return None
        except OverflowError:
            return math.inf

    return defined


def _real_power(base: Any, exponent: Any) -> Any:
    is_exact = isinstance(base, int) and isinstance(exponent, int) and exponent >= 0
    return _power(base, exponent) if is_exact else math.pow(base, exponent)


# Weights, and all that follows 'for', are computed with real numbers.
REAL_FUNCTIONS = by_name(
    built_in("divide", _real(operator.truediv), 2),
    built_in("power", _real(_real_power), 2),
    built_in("exp", _real(math.exp), 1),
    built_in("log", _real(math.log), 1),
    built_in("sqrt", _real(math.sqrt), 1),
)
