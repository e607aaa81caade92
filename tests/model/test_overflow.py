"""Arithmetic is exact or refused. Python's own integers say what is exact."""

import math

import numpy as np
import pytest

from lotfit import GrammarError
from lotfit.model.extensions import numbers_from_bits
from lotfit.model.grammar import grammar_from_text
from lotfit.model.grammar.texts import grammar_from_files
from lotfit.model.grammar.trees import enumerate_trees, evaluate_text
from lotfit.model.space import space_method
from lotfit.reading.grammars import load_grammar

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
    return grammar_from_files("g", (("g", TEXT.format(rule)),))


def extensions(grammar):
    return [numbers_from_bits(bits) for tree, bits in enumerate_trees(grammar) if tree[0] == 0]


@pytest.mark.parametrize(
    "rule",
    [
        "map(N ^ N % 10, 1..domain)",
        "map(last_digit(N ^ x), 1..domain)",
        "map(min(N ^ N, 7), 1..domain)",
        "map(N ^ N * N + 1, 1..domain)",
        "map(abs(2 ^ x - 2147483647) if x > 1 else 5, 1..domain)",
        "map(N ^ (x + 60) + 1 - 2 ^ (x + 60), 1..domain)",
        "map((2 ^ x) ^ N, 1..domain)",
        "map(max(-(2 ^ x), 5), 25..40)",
        "map(x if 2 ^ x, 1..domain)",
        "{x where 2 ^ x == 2 ^ x}",
        "{x where not N ^ x > 5}",
        "{x where x in 0..N ^ N}",
        "1..N ^ N",
        "{n} for n in 1..40 if prime(2 ^ n + 15)",
        "{n} for n in 1..99 if 3 ^ n % 10 == 1",
        "{n} for n in 1..40 if digit_sum(2 ^ n) > 50",
    ],
)
def test_what_could_be_wrong_is_refused(rule):
    with pytest.raises(GrammarError, match="line 3: a value passes 2,147,483,647"):
        read(rule)


@pytest.mark.parametrize(
    ("rule", "members"),
    [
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
def test_what_is_harmless_is_exact(rule, members):
    expected = [sorted(set(numbers) & set(DOMAIN)) for numbers in members]
    assert extensions(read(rule)) == list(filter(None, expected))


def test_a_file_and_a_new_space_are_refused_but_a_stored_text_is_read(tmp_path):
    (tmp_path / "last.grammar").write_text("extends compositional\nfitted Expr:\n  last -> Expr ^ Expr % 10")
    with pytest.raises(GrammarError, match="last.grammar, line 3: a value passes"):
        load_grammar(tmp_path / "last.grammar")
    stored = grammar_from_text("g", TEXT.format("{N ^ N % 10}"))
    with pytest.raises(GrammarError, match="a value passes"):
        space_method(stored).build()
    with pytest.raises(GrammarError, match="a value passes"):
        evaluate_text(stored, "map(2 ^ x - 2 ^ x + 1, 35..40)")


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
