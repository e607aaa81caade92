"""What the grammar language means, against plain Python."""

import math
from collections import Counter

import numpy as np
import pytest

from lotfit.errors import GrammarError
from lotfit.model.grammar import is_searched
from lotfit.model.grammar.checks import tree_count
from lotfit.model.grammar.trees import Describer, sample_tree
from lotfit.universes import grammar_from_text
from tests.model.members import evaluated, listed_trees

DOMAIN = range(1, 101)


def read(text):
    return grammar_from_text("g", text)


def extensions(text):
    return [set(numbers) for _, numbers in listed_trees(read(text))]


def is_prime(n):
    return n > 1 and all(n % k for k in range(2, math.isqrt(n) + 1))


CONDITIONS = {
    "x % 7 == 3": lambda x: x % 7 == 3,
    "(x - 50) % 7 == 1": lambda x: (x - 50) % 7 == 1,
    "(x - 50) // 7 == -2": lambda x: (x - 50) // 7 == -2,
    "x / 6": lambda x: x % 6 == 0,
    "60 / (x - 5) != 1": lambda x: x not in (5, 65) and 60 % (x - 5) == 0,
    "10 < x <= 20 != x": lambda x: 10 < x < 20,
    "x > 97 or x >= 3 and not x > 5": lambda x: x > 97 or 3 <= x <= 5,
    "-x ^ 2 + 2 ^ 3 ^ 2 > 0": lambda x: x**2 < 512,
    "x ^ 4 % 1000 == 1": lambda x: x**4 % 1000 == 1,
    "1 ^ (x - 50)": lambda x: x >= 50,
    "2 ^ x == 64": lambda x: x == 6,
    "not prime(x)": lambda x: not is_prime(x),
    "prime(x) != 2": lambda x: is_prime(x) and x != 2,
    "prime(x + 2097100)": lambda x: is_prime(x + 2097100),
    "prime(2147483647 - x + 1)": lambda x: is_prime(2147483648 - x),
    "ends_with(x * 3, 7)": lambda x: x * 3 % 10 == 7,
    "contains_digit(x * x, 0)": lambda x: "0" in str(x * x),
    "first_digit(-x * x) == last_digit(x)": lambda x: str(x * x)[0] == str(x)[-1],
    "digit_sum(x ^ 3) == x": lambda x: sum(map(int, str(x**3))) == x,
    "abs(x - 50) < 3": lambda x: abs(x - 50) < 3,
    "gcd(x, 36, 60) == 6": lambda x: math.gcd(x, 12) == 6,
    "min(x, 90, 100 - x) == max(7, 2, 5)": lambda x: x in (7, 93),
    "modulo(plus(times(x, 2), minus(power(2, 3), divide(8, 2))), 9)": lambda x: (2 * x + 4) % 9,
    "(1 if x < 5 else x % 2)": lambda x: x < 5 or x % 2,
    "x + 1 in map(x * x, 1..domain)": lambda x: x in (3, 8, 15, 24, 35, 48, 63, 80, 99),
    "x % 10 in {0, 5}": lambda x: x % 5 == 0,
    "x * x in 100..200": lambda x: 10 <= x <= 14,
    "x - 5 in union(-2..0, {9})": lambda x: x in (3, 4, 5, 14),
    "(prime(x) in {0, 2}) == 0": lambda x: is_prime(x) and x != 2,
}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_conditions(condition):
    assert extensions(f"fixed S:\n{{x where {condition}}}") == [set(filter(CONDITIONS[condition], DOMAIN))]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("range(95, 105)", range(95, 101)),
        ("{0, 2, 5..7, 9..8, 200}", {2, 5, 6, 7}),
        ("union({1}, {2}, 4..5)", {1, 2, 4, 5}),
        ("intersection(1..9, 3..20, 0..4)", {3, 4}),
        ("difference(1..5, {2, 9})", {1, 3, 4, 5}),
        ("complement(2..99)", {1, 100}),
        ("filter(x % 2, 10..14)", {11, 13}),
        ("map(40 * x - 60, 1..domain)", {20, 60, 100}),
        ("map(x + 1, map(2 * x, 1..3))", {3, 5, 7}),
        ("map(7, 1..3)", {7}),
    ],
)
def test_sets(body, expected):
    assert extensions(f"fixed S:\n{body}") == [set(expected)]


def test_the_domain_can_change():
    assert extensions("domain 300\nfixed S:\nmap(x ^ 3, 1..domain)") == [{1, 8, 27, 64, 125, 216}]


def test_only_a_rules_own_value_is_bounded():
    split = "fixed S:\nmap(E // 10, 1..domain)\nfixed E:\nx * x - 20"
    assert extensions("fixed S:\nmap((x * x - 20) // 10, 1..domain)") == [
        {(x * x - 20) // 10 for x in range(6, 33)}
    ]
    assert extensions(split) == [{1, 2, 4, 6, 8}]
    assert extensions(f"ceiling 130\n{split}") == [{1, 2, 4, 6, 8, 10, 12}]


def test_each_mention_is_a_draw_but_an_argument_is_shared():
    rest = "\nfixed N:\n3\n5\ndefine around(n) = n - 1 .. n + 1"
    assert extensions("fixed S:\naround(N)" + rest) == [{2, 3, 4}, {4, 5, 6}]
    assert extensions("fixed S:\nN - 1 .. N + 1" + rest) == [{2, 3, 4}, {2, 3, 4, 5, 6}, {4}, {4, 5, 6}]


def test_a_list_keeps_a_zero_that_is_drawn_or_defined():
    assert extensions("domain 20\nfixed S:\n{x where x % 10 in {N, 7}}\nfixed N:\n0\n1") == [
        {7, 10, 17, 20},
        {1, 7, 11, 17},
    ]
    assert extensions("domain 20\ndefine ends = {0, 9}\nfixed S:\n{x where x % 10 in ends}") == [
        {9, 10, 19, 20}
    ]


def test_a_definition_replaces_a_built_in_of_its_name_but_no_operator():
    assert extensions("define plus(a, b) = a * b\nfixed S:\n{plus(3, 4), 3 + 4}") == [{7, 12}]


def test_a_tree_keeps_its_brackets_through_a_rule_that_only_passes_it_on():
    grammar = read("fixed S:\n{2 * A}\nfixed A:\nB\nfixed B:\nC + C\nfixed C:\n3")
    ((tree, numbers),) = listed_trees(grammar)
    assert (Describer(grammar)(tree), numbers) == ("{2 * (3 + 3)}", [12])


def test_families_give_names_and_weights():
    grammar = read("""
        fitted S:
            r_{m}_{n} -> m..n   for m in {1, 4}, n in m..5 if n != 2   [sqrt(n) / m + log(exp(1))]
            {n + 1}   [0.5]     for n in 0..9 if n in {0, 3}
    """)
    expected = {f"r_{m}_{n}": math.sqrt(n) / m + 1 for m in (1, 4) for n in range(m, 6) if n != 2}
    expected |= {"{0 + 1}": 0.5, "{3 + 1}": 0.5}
    assert {rule.name: rule.weight for rule in grammar.rules} == pytest.approx(expected)
    assert grammar.initial_theta == pytest.approx(np.array([*expected.values()]) / sum(expected.values()))


def test_the_condition_of_a_family_may_have_a_range_of_its_indices():
    assert extensions("fixed S:\n{n} for n in 1..9 if 10 in n..2 * n and n != 7") == [{5}, {6}, {8}, {9}]


def test_priors():
    grammar = read("fitted A:\nB\nfitted B prior 7.5:\nC\nfixed C:\n{1}\nprior 1")
    assert [symbol.shape for symbol in grammar.nonterminals.values()] == [1, 7.5, None]


def test_recursion_or_too_many_trees_means_a_search():
    triples = "fixed S:\n{{N, N, N}}\nfixed N:\nn for n in 1..{}"
    assert not is_searched(read(triples.format(84)))
    assert is_searched(read(triples.format(85)))
    assert is_searched(read("fixed S:\n{1}\nunion(S, S)"))


def test_trees_beyond_max_nodes_are_never_begun():
    text = "max_nodes 6\nfixed S:\n{1}\n{N, N}\n{N, N, N, N, N, N}\nfixed N:\nn for n in 1..100"
    assert len(extensions(text)) == tree_count(read(text)) == 1 + 100**2


def test_samples_follow_the_weights_of_non_empty_trees():
    grammar = read("fixed S:\n2..N\nfixed N:\nn for n in 1..3 [n]")
    rng, describe = np.random.default_rng(0), Describer(grammar)
    drawn = Counter(describe(sample_tree(grammar, rng)) for _ in range(2000))
    assert drawn == pytest.approx({"2..2": 800, "2..3": 1200}, abs=90)


def test_evaluating_keeps_x_and_refuses_an_ambiguous_name():
    grammar = read("fixed S:\nx -> {9}\na -> {1}\nT\nfixed T:\na -> {2}")
    assert evaluated(grammar, "{x where x < 3}") == [1, 2]
    with pytest.raises(GrammarError, match="a is one set in S and another in T"):
        evaluated(grammar, "a")
