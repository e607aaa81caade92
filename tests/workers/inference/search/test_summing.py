"""Summing by meaning, against a list of every tree."""

from functools import partial

import numpy as np
import pytest
from pytest import approx

from lotfit import InputError
from lotfit.model.beliefs import Beliefs, Learner
from lotfit.model.extensions import words_from_members
from lotfit.model.grammar.trees import extension_of
from lotfit.model.parameters import DEFAULTS
from lotfit.model.space.enumerated import Enumerated
from lotfit.model.space.summed import SummedSpace
from lotfit.model.space.summing import Budget, sum_by_sampling, sum_exactly
from lotfit.reading.grammars import load_grammar
from lotfit.universes import grammar_from_text
from lotfit_workers.inference.search.accuracy import accuracy, replicate
from lotfit_workers.inference.search.coverage import SEGMENT
from lotfit_workers.inference.search.refinement import refine
from lotfit_workers.inference.search.tree_chain import TreeChain, chain_seed, make_prior
from lotfit_workers.kernels.numbers.meanings import NumberMeanings
from lotfit_workers.kernels.numbers.program import Interpreter
from tests.support.models import differences, example_sets, fast_model

SMALL = """
domain 14
max_nodes 8

fitted Set:
    union      -> union(Set, Set)                     [0.3]
    all_three  -> union(Set, intersection(Set, Set))  [0.1]
    difference -> difference(Set, Set)                [0.2]
    mapped     -> map(Expr, 1..domain)
    interval   -> Interval

fitted Expr:
    times -> Expr * Expr
    plus  -> Expr + Expr
    x     -> x             [3]
    const_{n} -> n         for n in 2..3

fixed Interval:
    range(m, m + 4)   for m in 1..3   [m]
"""
GRAMMAR = grammar_from_text("small", SMALL)
THETA = np.array([0.1, 0.05, 0.25, 0.4, 0.2, 0.3, 0.1, 0.35, 0.05, 0.2])
CODES = [(4, 8), (3,), (5, 6, 7), (9, -3)]
SETS = example_sets(CODES)


@pytest.fixture(scope="module")
def listed():
    return Enumerated(GRAMMAR).build()


@pytest.fixture(scope="module")
def summed():
    return sum_exactly(GRAMMAR, NumberMeanings).to_space(THETA)


def masses(terms, theta=THETA):
    return dict(zip(terms.words[:, 0].tolist(), terms.extension_mass(theta), strict=True))


def q_of(space, theta, stimuli=SETS):
    spaces = [(space.terms, np.arange(len(stimuli)))]
    return Beliefs(space.grammar.universe, stimuli, spaces, Learner(theta, DEFAULTS)).q[..., 0]


def sampled(certain, seed, budget=Budget(chart=1500, extensions=60, ways=400)):  # noqa: B008
    def reach(words, thetas, masses):
        return np.ones((len(thetas), len(words)))

    return sum_by_sampling(certain, THETA, NumberMeanings, reach, budget, np.random.default_rng(seed))


@pytest.mark.parametrize("theta", [THETA, GRAMMAR.initial_theta])
def test_an_exact_sum_gives_each_extension_the_mass_of_all_its_trees(listed, summed, theta):
    assert summed.is_complete and len(listed) > 10 * len(summed)
    assert masses(summed.terms, theta) == approx(masses(listed.terms, theta), rel=1e-10)
    assert dict(zip(summed.words[:, 0].tolist(), np.exp(summed.log_prior(theta)), strict=True)) == approx(
        masses(listed.terms, theta), rel=1e-10
    )


def test_each_extension_is_shown_as_its_most_probable_tree(listed, summed):
    best, log_probability = {}, np.log(GRAMMAR.probabilities(THETA))
    for word, level in zip(listed.words[:, 0].tolist(), listed.log_prior(THETA), strict=True):
        best[word] = max(best.get(word, -np.inf), level)
    trees = list(summed.trees())
    assert (
        words_from_members(np.array([extension_of(GRAMMAR, tree) for tree in trees])) == summed.words
    ).all()
    assert [log_probability[tree].sum() for tree in trees] == approx([best[w] for w in summed.words[:, 0]])


def test_the_stored_arrays_give_the_same_space(summed):
    assert masses(SummedSpace.of_arrays(GRAMMAR, summed.arrays()).terms) == masses(summed.terms)


@pytest.mark.parametrize("chosen", [{}, {"alpha": "fit", "prior_exponent": "fit"}])
def test_the_fast_likelihood_and_its_gradient(listed, summed, chosen):
    yes, total = np.random.default_rng(0).integers(0, 6, (len(SETS), 14)), np.full((len(SETS), 14), 5)
    (fast, _), (by_tree, _) = (fast_model(space, CODES, yes, total, **chosen) for space in (summed, listed))
    point = np.array([*THETA, 0.8, 0.7][: len(THETA) + len(chosen)])
    value, slopes = fast.gradient(point)
    assert value == approx(by_tree.value(point), rel=1e-11)
    assert slopes == approx(differences(lambda logs: by_tree.value(np.exp(logs)), np.log(point)), abs=1e-5)


def test_varying_rules_are_counted_apart(listed, summed):
    rules = np.arange(5, 10)
    terms = summed.terms.counting(rules)
    assert masses(terms) == approx(masses(listed.terms), rel=1e-10)
    changed = np.where(np.isin(np.arange(10), rules), 0.123, THETA)
    assert (terms.sums.values(changed)[terms.entry] == terms.sums.values(THETA)[terms.entry]).all()


@pytest.mark.parametrize("theta", [THETA, GRAMMAR.initial_theta])
def test_a_sampled_sum_is_unbiased(listed, theta):
    samples = [sampled(listed.head(20), seed) for seed in range(40)]
    assert not any(each.is_exact or len(each.chosen) > 61 for each in samples)
    on_targets = np.array([each.terms.extension_mass(theta) @ each.terms.members for each in samples])
    errors = on_targets.std(axis=0, ddof=1) / np.sqrt(len(samples))
    truth = listed.terms.extension_mass(theta) @ listed.terms.members
    assert (np.abs(on_targets.mean(axis=0) - truth) < 4 * errors).all()
    assert (errors < 0.01 * truth).all()


def test_certain_trees_that_find_no_room_are_left_to_chance(listed):
    class Cramped(NumberMeanings):
        def __init__(self, grammar, most_ways):
            super().__init__(grammar, most_ways)
            self._index = self._index._replace(row_limit=self._first_set + len(listed.terms.words) // 2)

    rng, budget = np.random.default_rng(0), Budget(chart=3000, extensions=60, ways=400)
    terms = sum_by_sampling(listed, THETA, Cramped, lambda words, *_: np.ones(len(words)), budget, rng).terms
    assert terms.extension_mass(THETA).sum() == approx(listed.terms.extension_mass(THETA).sum(), rel=0.1)


def test_the_measured_error_is_the_true_one(listed, summed):
    learner, prior, interpreter = Learner(THETA, DEFAULTS), make_prior(GRAMMAR, THETA), Interpreter(GRAMMAR)

    def new_chain(number, stimulus):
        seed = chain_seed(0, (number,), stimulus)
        return TreeChain(interpreter, prior, stimulus, DEFAULTS, seed, SEGMENT + 1, by_extension=True)

    for space in (
        summed,
        sampled(listed.head(0), 0, Budget(chart=200, extensions=12, ways=30)).to_space(THETA),
    ):
        rng = np.random.default_rng(0)
        runs = np.array(
            [replicate(space, learner, SETS, partial(new_chain, n), 200_000, rng) for n in range(8)]
        )
        difference, noise, _ = accuracy(space, learner, SETS, runs)
        true = np.sqrt(((q_of(space, THETA) - q_of(listed, THETA)) ** 2).mean(axis=1))
        assert (noise < 0.005).all() and (np.abs(difference - true) < 3 * noise).all()
    assert (true > 3 * noise).all(), "the crude space is far enough off to tell"


def test_a_chain_starts_from_the_tree_that_it_is_given(listed, new_chain):
    (tree,), chain = listed.trees([len(listed) // 2]), new_chain(GRAMMAR, [4], 10)
    chain.start_from(tree)
    chain.advance(1)
    assert chain.found.trees[0, : len(tree)].tolist() == tree
    assert (chain.words[0] == listed.words[len(listed) // 2]).all()


@pytest.mark.parametrize("earlier", [None, 0.25, 1, 100])
def test_the_compositional_grammar_has_the_reference_values(new_chain, earlier):
    """These are from 40 million weighted draws from the prior, and are good to 0.002.

    They hold whether the coarseness of an earlier sum is unknown, right, or wrong by a factor.
    """
    grammar, stimuli = load_grammar("compositional"), example_sets([(16,), (15, 71)])
    chain = new_chain(grammar, [15, 71], 200)
    chain.advance(20_000)
    first, rng = chain.found.to_space(grammar), np.random.default_rng(0)
    summing = partial(refine, first, Learner(grammar.initial_theta, DEFAULTS), stimuli, 300, rng)
    space = summing(earlier and earlier * summing().coarseness)
    q = q_of(space.to_space(grammar.initial_theta), grammar.initial_theta, stimuli)[:, [9, 49, 63, 89]]
    assert q == approx(np.array([[0.537, 0.390, 0.386, 0.242], [0.490, 0.535, 0.554, 0.411]]), abs=0.01)
    with pytest.raises(InputError, match="biased when it is raised to a power"):
        refine(first, Learner(grammar.initial_theta, DEFAULTS | {"prior_exponent": 0.5}), stimuli, 100, rng)
