"""Arithmetic is exact or refused. Python's own integers say what is exact."""

import math

import numpy as np
import pytest

from lotfit import GrammarError
from lotfit.model.space import space_method
from lotfit.universes import grammar_from_text
from tests.model.members import evaluated, listed_trees

DOMAIN = range(1, 41)
TEXT = """domain 40
fixed S:
    {}
    {{N, Small}}
fixed N:
    n for n in {{0, 1, 2, 40}}
fixed Small:
    n for n in 2..9
"""


def read(rule):
    return grammar_from_text("g", TEXT.format(rule))


def extensions(grammar):
    """Leave out the last line of S, which only keeps every nonterminal in use."""
    return [numbers for tree, numbers in listed_trees(grammar) if tree[0] != grammar.start.rules[-1]]


N = 0, 1, 2, 40


def is_prime(number):
    return number > 1 and bool(np.all(number % np.arange(2, math.isqrt(number) + 1)))


def digit_sum(number):
    return sum(map(int, str(number)))


@pytest.mark.parametrize(
    ("rule", "members"),
    [
        ("map(N ^ N % 10, 1..domain)", [[a**b % 10] for a in N for b in N]),
        ("map(last_digit(N ^ x), 1..domain)", [[a**x % 10 for x in DOMAIN] for a in N]),
        ("map(min(N ^ N, 7), 1..domain)", [[min(a**b, 7)] for a in N for b in N]),
        ("map(N ^ N * N + 1, 1..domain)", [[a**b * c + 1] for a in N for b in N for c in N]),
        ("map(abs(2 ^ x - 2147483647) if x > 1 else 5, 1..domain)", [[1, 5]]),
        ("map(N ^ (x + 60) + 1 - 2 ^ (x + 60), 1..domain)", [[1]]),
        ("map((2 ^ x) ^ N, 1..domain)", [[2 ** (x * a) for x in DOMAIN] for a in N]),
        ("map(max(-(2 ^ x), 5), 25..40)", [[5]]),
        ("map(x if 2 ^ x, 1..domain)", [DOMAIN]),
        ("{x where 2 ^ x == 2 ^ x}", [DOMAIN]),
        ("{x where 2 ^ x % 10 == 2}", [DOMAIN[::4]]),
        ("{x where 50 - 2 ^ x < 0}", [DOMAIN[5:]]),
        ("{x where not N ^ x > 5}", [[x for x in DOMAIN if a**x <= 5] for a in N]),
        ("{x where x in 0..N ^ N}", [DOMAIN[: min(a**b, 40)] for a in N for b in N]),
        ("1..N ^ N", [DOMAIN[: min(a**b, 40)] for a in N for b in N]),
        ("{n} for n in 1..40 if prime(2 ^ n + 15)", [[n] for n in DOMAIN if is_prime(2**n + 15)]),
        ("{n} for n in 1..99 if 3 ^ n % 10 == 1", [[n] for n in DOMAIN if 3**n % 10 == 1]),
        ("{n} for n in 1..40 if digit_sum(2 ^ n) > 50", [[n] for n in DOMAIN if digit_sum(2**n) > 50]),
        ("{x where x ^ x ^ x > 100}", [DOMAIN[2:]]),
        ("map(Small ^ Small % 10, {1})", [[a**b % 10] for a in range(2, 10) for b in range(2, 10)]),
        ("map(Small ^ x % 37, 1..9)", [{a**x % 37 for x in range(1, 10)} for a in range(2, 10)]),
        (
            "{x where x < 9 and Small ^ x % 5 == 1}",
            [[x for x in range(9) if a**x % 5 == 1] for a in range(2, 10)],
        ),
        ("map(N ^ x + 1, 1..domain)", [{a**x + 1 for x in DOMAIN} for a in (0, 1, 2, 40)]),
        ("map(N * 2 ^ x, 1..domain)", [{a * 2**x for x in DOMAIN} for a in (0, 1, 2, 40)]),
        ("{x where N ^ x in {0, 8}}", [[x for x in DOMAIN if a**x in (0, 8)] for a in (0, 1, 2, 40)]),
        ("{N ^ N}", [[a**b] for a in (0, 1, 2, 40) for b in (0, 1, 2, 40)]),
        ("map(3 ^ x - 2 ^ x, 1..domain)", [[1, 5, 19]]),
        ("map(prime(2 ^ x - 1), 1..domain)", [[3, 7, 31]]),
        ("{x where 2 ^ x < 50}", [[1, 2, 3, 4, 5]]),
    ],
)
def test_arithmetic_is_exact(rule, members):
    expected = [sorted(set(numbers) & set(DOMAIN)) for numbers in members]
    assert extensions(read(rule)) == list(filter(None, expected))


def test_what_depends_on_a_number_too_large_to_hold_is_refused():
    with pytest.raises(GrammarError, match=r"line 3: a value passes 2 \^ 8192"):
        read("map(x ^ x ^ x % 10, 1..domain)")
    grammar = read("{N ^ N ^ N % 10}")
    with pytest.raises(GrammarError, match="line 3: a value passes"):
        space_method(grammar).build()
    with pytest.raises(GrammarError, match="a value passes"):
        evaluated(grammar, "map(2 ^ 2 ^ x - 2 ^ 2 ^ x + 1, 35..40)")
    assert evaluated(grammar, "map(2 ^ x - 2 ^ x + 1, 35..40)") == [1]


def power(base, exponent):
    if exponent > 3000 and abs(base) > 1:
        raise OverflowError
    return base**exponent if exponent >= 0 else None


STRICT = {
    "{} + {}": lambda a, b: a + b,
    "{} - {}": lambda a, b: a - b,
    "{} * {}": lambda a, b: a * b,
    "{} ^ {}": power,
    "{} // {}": lambda a, b: a // b if b else None,
    "{} % {}": lambda a, b: a % b if b else None,
    "{} == {}": lambda a, b: int(a == b),
    "{} < {}": lambda a, b: int(a < b),
    "{} >= {}": lambda a, b: int(a >= b),
    "min({}, {})": min,
    "max({}, {})": max,
    "gcd({}, {})": math.gcd,
    "{} if {}": lambda a, b: a if b else None,
    "ends_with({}, {})": lambda a, b: a if abs(a) % 10 == b else None,
}
LENIENT = {"{} and {}": lambda a, b: int(bool(a and b)), "{} or not {}": lambda a, b: int(bool(a or not b))}
LEAVES = {
    "x": lambda x, n: x,
    "n": lambda x, n: n,
    "3": lambda x, n: 3,
    "(2 ^ x)": lambda x, n: 2**x,
    "(n ^ x)": lambda x, n: n**x,
    "(x - 35)": lambda x, n: x - 35,
    "2147483647": lambda x, n: 2**31 - 1,
}


def random_expression(rng, depth):
    if not depth or rng.random() < 0.2:
        text = rng.choice(list(LEAVES))
        return text, LEAVES[text]
    form = rng.choice([*STRICT, *LENIENT])
    (left, of_left), (right, of_right) = (random_expression(rng, depth - 1) for _ in range(2))

    def value(x, n):
        parts = of_left(x, n), of_right(x, n)
        return LENIENT[form](*parts) if form in LENIENT else None if None in parts else STRICT[form](*parts)

    return f"({form.format(left, right)})", value


def test_random_expressions_are_exact_or_refused():
    rng, accepted = np.random.default_rng(0), 0
    for _ in range(400):
        text, value = random_expression(rng, 2)
        is_map = rng.random() < 0.5
        body = f"map({text}, 1..domain)" if is_map else f"{{x where {text}}}"
        try:
            found = extensions(read(f"f(N)\ndefine f(n) = union({body}, 50..n)"))
            values = [{x: value(x, n) for x in DOMAIN} for n in (0, 1, 2, 40)]
        except (GrammarError, OverflowError):
            continue
        exact = [
            sorted(set(own.values()) & set(DOMAIN)) if is_map else list(filter(own.get, own))
            for own in values
        ]
        assert found == list(filter(None, exact)), body
        accepted += "^" in text
    assert accepted > 50
