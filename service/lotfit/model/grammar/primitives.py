"""What the primitives compute.

A number is a float, or an array of floats with one value for each x in 1..domain; NaN means
undefined. A set is an integer whose bit n - 1 stands for the number n.
"""

from collections.abc import Callable
from functools import cache
from math import isqrt
from typing import Any

import numpy as np

from lotfit.model.extensions import bits_from_members, members_from_bits

NUMBER, SET = "number", "set"
LARGEST_VALUE = 2**31 - 1
GROWING = ("plus", "minus", "times", "power")
OVERFLOW = (
    f"a value passes {LARGEST_VALUE:,} on the way, or may do, so the result could be wrong; keep it smaller, "
    "as in 2 ^ min(x, 30) or 2 ^ (x if x <= 30)"
)
_SIEVED = 2**21
_NEED_DIGITS = ("modulo", "gcd", "ends_with", "contains_digit", "first_digit", "last_digit", "digit_sum")


def holds(condition: Any) -> Any:
    return (condition != 0) & ~np.isnan(condition)


@cache
def _sieve() -> np.ndarray:
    is_prime = np.ones(_SIEVED, dtype=bool)
    is_prime[:2] = False
    for factor in range(2, isqrt(_SIEVED) + 1):
        if is_prime[factor]:
            is_prime[factor * factor :: factor] = False
    return is_prime


def _is_prime(value: Any) -> np.ndarray:
    usable = (value >= 0) & (value <= LARGEST_VALUE) & (value == np.floor(value))
    numbers = np.where(usable, value, 0).astype(np.int64).ravel()
    result = _sieve()[np.where(numbers < _SIEVED, numbers, 0)]
    if len(large := np.flatnonzero(numbers >= _SIEVED)):
        for factor in np.flatnonzero(_sieve()[: isqrt(numbers.max()) + 1]):
            large = large[numbers[large] % factor > 0]
        result[large] = True
    return result.reshape(np.shape(value))


def _digits(value: Any) -> Any:
    """Return the decimal digits, units first, along a new last axis of length 10, padded with NaN."""
    shifted = np.abs(np.asarray(value))[..., None] // 10.0 ** np.arange(10)
    return np.where((shifted > 0) | (np.arange(10) == 0), shifted % 10, np.nan)


def _whole(value: Any) -> Any:
    return np.nan_to_num(value).astype(np.int64)


# Strict primitives are undefined wherever any argument is undefined.
_STRICT: dict[str, Callable[..., Any]] = {
    "plus": np.add,
    "minus": np.subtract,
    "times": np.multiply,
    "divide": np.divide,
    "floor_divide": np.floor_divide,
    "modulo": np.mod,
    "power": np.power,
    "equal": np.equal,
    "unequal": np.not_equal,
    "less": np.less,
    "less_or_equal": np.less_equal,
    "min": np.minimum,
    "max": np.maximum,
    "gcd": lambda a, b: np.gcd(_whole(a), _whole(b)),
    "ends_with": lambda a, b: np.where(np.abs(a) % 10 == b, a, np.nan),
    "contains_digit": lambda a, b: np.where((_digits(a) == np.asarray(b)[..., None]).any(-1), a, np.nan),
    "prime": lambda a: np.where(_is_prime(a), a, np.nan),
    "abs": np.abs,
    "last_digit": lambda a: np.abs(a) % 10,
    "first_digit": lambda a: np.abs(a) // 10.0 ** (np.isfinite(_digits(a)).sum(-1) - 1),
    "digit_sum": lambda a: np.nansum(_digits(a), axis=-1),
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
}

# Lenient primitives accept undefined arguments, and treat an undefined condition as false.
_LENIENT: dict[str, Callable[..., Any]] = {
    "and": lambda a, b: holds(a) & holds(b),
    "or": lambda a, b: holds(a) | holds(b),
    "not": lambda a: ~holds(a),
    "guard": lambda value, condition: np.where(holds(condition), value, np.nan),
    "otherwise": lambda a, b: np.where(np.isnan(a), b, a),
}

REAL_FUNCTIONS = ("exp", "log", "sqrt")
_UNARY = ("prime", "abs", "last_digit", "first_digit", "digit_sum", "not", "bound", *REAL_FUNCTIONS)

# The kinds of each primitive's arguments, and then of its value.
SIGNATURES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys([*_STRICT, *_LENIENT], (NUMBER, NUMBER, NUMBER)),
    **dict.fromkeys(_UNARY, (NUMBER, NUMBER)),
    **dict.fromkeys(["union", "intersection", "difference"], (SET, SET, SET)),
    **dict.fromkeys(["map", "filter"], (NUMBER, SET, SET)),
    "complement": (SET, SET),
    "range": (NUMBER, NUMBER, SET),
    "member": (NUMBER, SET, NUMBER),
}

_OPERATORS_ONLY = {*_LENIENT, "equal", "unequal", "less", "less_or_equal", "floor_divide", "member", "bound"}
FUNCTIONS = tuple(name for name in SIGNATURES if name not in _OPERATORS_ONLY)


def real_arithmetic(name: str, *arguments: Any) -> Any:
    with np.errstate(all="ignore"):
        if name in _LENIENT:
            return np.asarray(_LENIENT[name](*arguments), dtype=float)
        return np.where(np.isnan(sum(arguments)), np.nan, _STRICT[name](*arguments))


def _whole_arithmetic(name: str, *arguments: Any) -> Any:
    value = real_arithmetic(name, *arguments)
    defined = (np.abs(value) <= LARGEST_VALUE) & (value == np.floor(value))
    if name == "power":
        defined &= arguments[1] >= 0
    return np.where(defined, value, np.nan)[()]


def overflows(name: str, arguments: list) -> bool:
    """Return whether any result exceeds LARGEST_VALUE in magnitude, and so becomes undefined."""
    return name in GROWING and bool(np.any(np.abs(real_arithmetic(name, *arguments)) > LARGEST_VALUE))


def is_too_large_for(name: str, arguments: list) -> bool:
    """Return whether real arithmetic has lost digits that this primitive needs."""
    if name == "prime":
        return bool(
            np.any((arguments[0] > LARGEST_VALUE) & (real_arithmetic("modulo", arguments[0], 2) == 1))
        )
    largest = 2**53 if name == "modulo" else LARGEST_VALUE
    return name in _NEED_DIGITS and any(np.any(np.abs(argument) > largest) for argument in arguments)


def _interval(first: float, last: float, domain: int) -> int:
    if not first <= last or last < 1 or first > domain:
        return 0
    return (1 << int(min(last, domain))) - (1 << (int(max(first, 1)) - 1))


def _image(values: Any, source: int, domain: int) -> int:
    reached = np.broadcast_to(values, domain)[members_from_bits(source, domain)]
    members = np.zeros(domain, dtype=bool)
    members[reached[(reached >= 1) & (reached <= domain)].astype(int) - 1] = True
    return bits_from_members(members)


def _membership(values: Any, bits: int, domain: int) -> Any:
    numbers = np.flatnonzero(members_from_bits(bits, domain)) + 1
    return np.where(np.isnan(values), np.nan, np.isin(values, numbers))[()]


def apply(name: str, arguments: list, domain: int, ceiling: int) -> Any:
    first, last = arguments[0], arguments[-1]
    match name:
        case "range":
            return _interval(first, last, domain)
        case "union":
            return first | last
        case "intersection":
            return first & last
        case "difference":
            return first & ~last
        case "complement":
            return ((1 << domain) - 1) & ~first
        case "map":
            return _image(first, last, domain)
        case "filter":
            return bits_from_members(np.broadcast_to(holds(first), domain)) & last
        case "member":
            return _membership(first, last, domain)
        case "bound":
            return np.where((first >= 0) & (first <= ceiling), first, np.nan)[()]
    return _whole_arithmetic(name, *arguments)
