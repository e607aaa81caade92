from collections import Counter
from itertools import product

import numpy as np
import pytest

from lotfit.reading.grammars import load_grammar
from lotfit.store.packing import pack, unpack
from lotfit.universes import grammar_from_text
from lotfit_workers.inference.search.coverage import SEGMENT, steps_inside
from lotfit_workers.kernels.numbers.program import Interpreter
from tests import plain_variants

SMALL = grammar_from_text(
    "small",
    """
    domain 8
    max_nodes 6
    fitted S:
        either -> union(S, S)          [2]
        both   -> intersection(S, S)   [1]
        other  -> complement(S)        [1]
        low    -> 1..4                 [3]
        even   -> {2, 4, 6, 8}         [2]
        last   -> {8}                  [1]
    """,
)
EVERYTHING = set(range(1, 9))
MEANINGS = [set.union, set.intersection, EVERYTHING.difference, {1, 2, 3, 4}, {2, 4, 6, 8}, {8}]


def trees_of(nodes):
    """Every tree of exactly so many nodes, with its set."""
    if nodes == 1:
        return [((rule,), MEANINGS[rule]) for rule in (3, 4, 5)]
    found = [((2, *tree), MEANINGS[2](members)) for tree, members in trees_of(nodes - 1)]
    for rule, size in product((0, 1), range(1, nodes - 1)):
        for (left, a), (right, b) in product(trees_of(size), trees_of(nodes - 1 - size)):
            found.append(((rule, *left, *right), MEANINGS[rule](a, b)))
    return found


def exact_posterior(examples, alpha, theta, size_exponent=1.0):
    trees = [(tree, members) for nodes in range(1, 7) for tree, members in trees_of(nodes) if members]
    members = np.array([[x in each for x in range(1, 9)] for _, each in trees])
    likelihoods = plain_variants.likelihood(members, examples, alpha, size_exponent)
    joint = likelihoods * [theta[list(tree)].prod() for tree, _ in trees]
    return Counter({tree: p for (tree, _), p in zip(trees, joint / joint.sum(), strict=True) if p})


def trees_in(found):
    return [tuple(tree[tree >= 0].tolist()) for tree in found.trees]


@pytest.mark.parametrize(
    ("examples", "alpha", "size_exponent", "theta"),
    [
        ([2], 0.9, 1.0, SMALL.initial_theta),
        ([2, 8, 8, 3], 0.7, 1.0, SMALL.initial_theta),
        ([5, 6], 1.0, 1.0, np.array([0.3, 0.2, 0.2, 0.1, 0.15, 0.05])),
        ([2, 8, -4, -1], 0.6, 1.7, SMALL.initial_theta),
        ([2, -6], 1.0, 0.0, SMALL.initial_theta),
    ],
)
def test_visits_match_exact_enumeration(new_chain, examples, alpha, size_exponent, theta):
    exact, steps, batches = exact_posterior(examples, alpha, theta, size_exponent), 100_000, 40
    chain = new_chain(SMALL, examples, keep=5000, alpha=alpha, theta=theta, size_exponent=size_exponent)
    shares = []
    chain.advance(1000)
    for _ in range(batches):
        chain.clear()
        chain.advance(steps)
        visits = Counter(dict(zip(trees_in(chain.found), chain.visits, strict=True)))
        assert visits.total() == steps and set(visits) <= set(exact)
        shares.append([visits[tree] / steps for tree in exact])
    errors = np.mean(shares, axis=0) - list(exact.values())
    z = errors / (np.std(shares, axis=0, ddof=1) / np.sqrt(batches) + 1e-7)
    assert np.abs(z[np.array(list(exact.values())) > 2e-4]).max() < 5
    assert np.abs(errors).sum() / 2 < 0.012


def test_the_best_trees_are_kept(new_chain):
    exact = exact_posterior([2, 8], 0.9, SMALL.initial_theta)
    chain = new_chain(SMALL, [2, 8], keep=20)
    chain.advance(200_000)
    kept = sorted((exact[tree] for tree in set(trees_in(chain.found))), reverse=True)
    assert kept == pytest.approx([p for _, p in exact.most_common(20)])


def test_coverage_is_the_posterior_mass_inside(new_chain):
    exact = exact_posterior([2, 8], 0.9, SMALL.initial_theta)
    search, fresh = new_chain(SMALL, [2, 8], keep=3), new_chain(SMALL, [2, 8], keep=SEGMENT + 1, seed=1)
    search.advance(50_000)
    inside = sum(steps_inside(fresh, np.sort(search.found.digests), SEGMENT) for _ in range(50))
    mass = sum(exact[tree] for tree in trees_in(search.found))
    assert mass < 0.9 and inside / (50 * SEGMENT) == pytest.approx(mass, abs=0.005)


def test_a_chain_does_not_depend_on_pauses_or_on_what_ran_before(new_chain):
    grammar = load_grammar("compositional")
    used = Interpreter(grammar)
    new_chain(grammar, [3, 9], keep=10, interpreter=used).advance(50_000)
    whole = new_chain(grammar, [16, 8], keep=300, interpreter=used)
    whole.advance(100_000)
    paused = new_chain(grammar, [16, 8], keep=300)
    for steps in (1, 777, 49_222, 50_000):
        saved, paused = pack(paused.state()), new_chain(grammar, [16, 8], keep=300, seed=99)
        paused.restore(unpack(saved))
        paused.advance(steps)
    visits = [dict(zip(trees_in(each.found), each.visits, strict=True)) for each in (whole, paused)]
    assert len(visits[0]) == 300 and visits[0] == visits[1]


def test_a_full_number_store_changes_nothing(new_chain):
    grammar = load_grammar("compositional")
    cramped = Interpreter(grammar)
    cramped.numbers = cramped.numbers._replace(row_limit=int(cramped.numbers.used[0]) + 100)
    chains = [new_chain(grammar, [16, 8], keep=300, interpreter=each) for each in (None, cramped)]
    for chain in chains:
        chain.advance(20_000)
    first, second = (chain.found.to_space(grammar) for chain in chains)
    assert np.array_equal(first.nodes, second.nodes) and np.array_equal(first.words, second.words)
