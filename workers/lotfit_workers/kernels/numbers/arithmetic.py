"""The primitives on single whole numbers, as the search kernel computes them."""

import math
from enum import IntEnum, auto

from lotfit_workers.kernels.compiling import inlined

UNDEFINED = -(2**31)
LARGEST = 2**31 - 1


class Op(IntEnum):
    """The opcodes of the primitives. Their order matters.

    Those up to MEMBER take or return a set, and those from AND on accept undefined arguments.
    """

    RANGE = 0
    MAP = auto()
    FILTER = auto()
    UNION = auto()
    INTERSECTION = auto()
    DIFFERENCE = auto()
    COMPLEMENT = auto()
    MEMBER = auto()
    PLUS = auto()
    MINUS = auto()
    TIMES = auto()
    DIVIDE = auto()
    FLOOR_DIVIDE = auto()
    MODULO = auto()
    POWER = auto()
    EQUAL = auto()
    UNEQUAL = auto()
    LESS = auto()
    LESS_OR_EQUAL = auto()
    MIN = auto()
    MAX = auto()
    GCD = auto()
    ENDS_WITH = auto()
    CONTAINS_DIGIT = auto()
    PRIME = auto()
    ABS = auto()
    LAST_DIGIT = auto()
    FIRST_DIGIT = auto()
    DIGIT_SUM = auto()
    GUARD = auto()
    BOUND = auto()
    AND = auto()
    OR = auto()
    NOT = auto()
    OTHERWISE = auto()


@inlined
def _power(base: int, exponent: int) -> int:
    if exponent < 0:
        return UNDEFINED
    if abs(base) <= 1 and exponent > 2:
        exponent = 2 - exponent % 2
    value = 1
    for _ in range(exponent):
        value *= base
        if abs(value) > LARGEST:
            return UNDEFINED
    return value


@inlined
def _is_prime(value: int) -> bool:
    divisor = 2
    while divisor * divisor <= value and value % divisor:
        divisor += 1
    return value >= 2 and divisor * divisor > value


@inlined
def _from_digits(op: int, a: int, b: int) -> int:
    rest = abs(a)
    digit = rest % 10
    if op == Op.LAST_DIGIT:
        return digit
    if op == Op.ENDS_WITH:
        return a if digit == b else UNDEFINED
    total, found = digit, digit == b
    while rest >= 10:
        rest //= 10
        digit = rest % 10
        total += digit
        found |= digit == b
    if op == Op.CONTAINS_DIGIT:
        return a if found else UNDEFINED
    return digit if op == Op.FIRST_DIGIT else total


@inlined
def calculate(op: int, a: int, b: int) -> int:
    """Apply a primitive to two numbers. A unary one ignores `b`. The caller checks the result's range."""
    a_holds, b_holds = a != 0 and a != UNDEFINED, b != 0 and b != UNDEFINED
    if op == Op.PLUS:
        return a + b
    if op == Op.MINUS:
        return a - b
    if op == Op.TIMES:
        return a * b
    if op == Op.DIVIDE:
        return a // b if b and a % b == 0 else UNDEFINED
    if op == Op.FLOOR_DIVIDE:
        return a // b if b else UNDEFINED
    if op == Op.MODULO:
        return a % b if b else UNDEFINED
    if op == Op.POWER:
        return _power(a, b)
    if op == Op.EQUAL:
        return int(a == b)
    if op == Op.UNEQUAL:
        return int(a != b)
    if op == Op.LESS:
        return int(a < b)
    if op == Op.LESS_OR_EQUAL:
        return int(a <= b)
    if op == Op.MIN:
        return min(a, b)
    if op == Op.MAX:
        return max(a, b)
    if op == Op.GCD:
        return math.gcd(a, b)
    if op == Op.PRIME:
        return a if _is_prime(a) else UNDEFINED
    if op == Op.ABS:
        return abs(a)
    if op == Op.GUARD:
        return a if b_holds else UNDEFINED
    if op == Op.BOUND:
        return a
    if op == Op.AND:
        return int(a_holds and b_holds)
    if op == Op.OR:
        return int(a_holds or b_holds)
    if op == Op.NOT:
        return int(not a_holds)
    if op == Op.OTHERWISE:
        return b if a == UNDEFINED else a
    return _from_digits(op, a, b)
