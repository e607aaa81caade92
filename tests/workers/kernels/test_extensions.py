"""The kernel's extensions against evaluators that share nothing with it."""

import numpy as np
import pytest

from lotfit.model.extensions import members_from_words, words_from_members
from lotfit.model.grammar.trees import extension_of
from lotfit.model.language.evaluation import Evaluator
from lotfit.reading.grammars import load_grammar
from lotfit.universes import grammar_from_text
from lotfit_workers.inference.search.found import digests_of
from lotfit_workers.kernels.numbers.program import OP, Interpreter, Op
from tests import plain

EVERY_PRIMITIVE = """
max_nodes 14
fitted S:
    union(S, S)                                 [0.2]
    intersection(S, S)                          [0.1]
    difference(S, S)                            [0.1]
    union(difference(S, S), S)                  [0.05]
    complement(S)                               [0.2]
    filter(E, S)                                [0.3]
    map(E, S)                                   [0.5]
    map(E, 1..domain)                           [2]
    {x where E}                                 [2]
    {x where E in S}                            [0.2]
    {x where (x - N) ^ 3 % N == 1}              [0.3]
    N - 3 .. N * 2                              [0.5]
    {N, 7, N..N}                                [0.2]
fitted E:
    x                                           [18]
    N                                           [14]
    E + E
    E - E
    E * E
    E / E
    E // E
    E % E
    E ^ E
    (E - N) // (N - 5) + 20
    (x - 30) % (N - 9) + 20
    abs(E - N)
    abs((N - x) ^ (N - 3)) % 50
    E == E
    E != E
    E < E
    E >= E
    min(E, E)
    max(E, E)
    gcd(E - 20, E)
    ends_with(E, E)
    contains_digit(E, E)
    prime(E)
    last_digit(E - 50)
    first_digit(E * 1001)
    digit_sum(-E)
    E and E
    E or E
    not E
    E if E
    E if E else E
fixed N:
    n   for n in 0..12
    domain
"""


def visited_space(new_chain, grammar):
    """With nearly no evidence, a chain wanders over the prior. Every tree that it visits is kept."""
    chain = new_chain(grammar, [1], keep=20_000, alpha=0.01)
    chain.advance(20_000)
    space = chain.found.to_space(grammar)
    assert len(space) > 1500
    assert set(digests_of(space)) == set(chain.found.digests)
    return space


def test_compositional_extensions_match_plain_python(new_chain):
    grammar = load_grammar("compositional")
    space = visited_space(new_chain, grammar)
    assert np.diff(space.offsets).max() in range(20, 26)
    assert set(grammar.fitted_rules) <= set(space.nodes)
    for tree, members in zip(space.trees(), members_from_words(space.words, 100), strict=True):
        names = [grammar.rules[rule].name for rule in tree]
        assert set(np.flatnonzero(members) + 1) == plain.compositional_value(iter(names)) != set(), names


@pytest.mark.parametrize("settings", ["domain 64", "domain 100\nceiling 5000", "domain 129"])
def test_every_primitive_matches_the_numpy_evaluator(new_chain, settings):
    grammar = grammar_from_text("all", settings + EVERY_PRIMITIVE)
    assert set(Interpreter(grammar).program.instructions[:, OP]) >= set(Op)
    space = visited_space(new_chain, grammar)
    assert set(space.nodes) == set(range(len(grammar.rules)))
    evaluator = Evaluator(grammar.universe)
    expected = words_from_members(
        np.array([extension_of(grammar, tree, evaluator) for tree in space.trees()])
    )
    assert np.array_equal(space.words, expected)
