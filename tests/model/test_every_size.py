"""Trees of every size, and what a size limit hides."""

from functools import cache
from itertools import product

import numpy as np
import pytest

from lotfit import GrammarError
from lotfit.model.assembly import Model
from lotfit.model.grammar import applied_to
from lotfit.model.grammar.trees import extension_of
from lotfit.model.sequences import Feature, Sequences
from lotfit.model.space import space_method
from lotfit.model.space.size_limit import sequences_beyond_limit, size_limit
from lotfit.model.space.summed import SummedSpace
from lotfit.reading.grammars import load_grammar
from lotfit.reading.responses import read_responses
from lotfit.universes import grammar_from_text
from lotfit.universes.objects.universe import Objects
from tests import plain_boolean
from tests.support.models import differences

FRAME = plain_boolean.as_frame(np.random.default_rng(0), blocks=2)
SHEPARD = read_responses(FRAME, features=plain_boolean.FEATURES).table.universe


def derived(name, lines="", universe=SHEPARD):
    text = f"{load_grammar(name).text}\n--- extended by ---\n{lines}"
    return applied_to(grammar_from_text(name, text), universe)


@cache
def space_of(name, lines=""):
    return space_method(derived(name, lines)).build()


def by_extension(space, theta):
    return np.bincount(space.terms.words[:, 0].astype(int), space.terms.extension_mass(theta), 256)


def with_formula(*weights):
    theta = space_of("boolean").grammar.initial_theta.copy()
    theta[3:7] = weights
    return theta


def assert_agrees_with_plain_passes(name, theta, lines=""):
    space = space_of(name, lines)
    labels = [(rule.nonterminal, rule.name) for rule in space.grammar.rules]
    expected = plain_boolean.prior(name, dict(zip(labels, space.grammar.probabilities(theta), strict=True)))
    assert by_extension(space, theta) == pytest.approx(expected, rel=1e-9, abs=0)


def test_the_reference_values():
    space = space_of("boolean")
    mass = by_extension(space, space.grammar.initial_theta)
    assert len(space) == 256 and size_limit(space) is None
    assert mass[0b01101001] == pytest.approx(1.30e-10, abs=5e-13)
    assert mass[0b00001111] == pytest.approx(0.0974, abs=5e-5)


@pytest.mark.parametrize("name", ["conjunctions", "dnf", "boolean"])
def test_masses_are_those_of_plain_passes(name):
    grammar, rng = space_of(name).grammar, np.random.default_rng(1)
    for _ in range(3):
        parts = [rng.dirichlet(np.ones(len(symbol.rules))) for symbol in grammar.fitted_nonterminals]
        assert_agrees_with_plain_passes(name, np.concatenate(parts))


@pytest.mark.parametrize(
    "weights",
    [(0.2, 0.2, 0.17, 0.43), (0.5, 0.3, 0.1, 0.1), (1e-7, 1e-9, 1e-3, 0.999), (0.01, 0.01, 0.9, 0.08)],
    ids=["near the limit", "beyond it", "tiny masses", "mostly not"],
)
def test_masses_are_right_under_awkward_weights(weights):
    assert_agrees_with_plain_passes("boolean", with_formula(*weights))


@pytest.mark.parametrize("lines", ["fixed Formula:", "fixed Formula:\nfixed Feature:"])
def test_fixed_rules_are_summed_too(lines):
    assert_agrees_with_plain_passes("boolean", space_of("boolean", lines).grammar.initial_theta, lines)


@pytest.mark.parametrize("joining", [0.4999, 0.5, 0.5001, 0.9])
def test_at_the_recursion_limit_the_total_is_the_chance_that_a_tree_ends(joining):
    theta = with_formula(0.3 * joining, 0.7 * joining, 1e-30, 1 - joining)
    total = by_extension(space_of("boolean"), theta).sum()
    assert total == pytest.approx(0.2 + 0.8 * min(1, (1 - joining) / joining), abs=1e-6)


MUTUAL = """universe objects
fitted A:
    three -> A and B and B
    test  -> a(x) == 0   [3]
fitted B:
    or    -> A or B
    not   -> not A
    test  -> b(x) == 0   [3]
"""


def test_nonterminals_that_lead_to_one_another_are_the_limit_of_larger_trees():
    whole, limited = (
        space_method(applied_to(grammar_from_text("g", MUTUAL + line), SHEPARD)).build()
        for line in ("", "max_nodes 60")
    )
    theta = np.array([0.05, 0.95, 0.1, 0.2, 0.7])
    assert (size_limit(whole), size_limit(limited)) == (None, 60)
    assert by_extension(whole, theta) == pytest.approx(by_extension(limited, theta), rel=1e-7)


@pytest.mark.parametrize("joining", [0.2, 0.499, 0.501, 0.8])
def test_slopes_are_right_on_both_sides_of_the_limit(joining):
    terms = space_of("boolean").terms
    theta = with_formula(0.3 * joining, 0.5 * joining, 0.2, 0.8 * (1 - joining))
    worth = np.random.default_rng(0).normal(size=256)
    solution = terms.sums.solve(theta)
    slopes = np.bincount(terms.entry, worth / solution.values[terms.entry], terms.sums.size)
    solution.pull_back(slopes)
    expected = differences(
        lambda logs: worth @ np.log(terms.sums.values(np.exp(logs))[terms.entry]), np.log(theta), 1e-9
    )
    assert slopes[1:14] * theta == pytest.approx(expected, abs=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize("name", ["dnf", "boolean"])
def test_a_stored_space_is_the_same_and_shows_true_trees(name):
    space = space_of(name)
    again, theta = SummedSpace.of_arrays(space.grammar, space.arrays()), space.grammar.initial_theta
    assert again.has_every_size and (again.log_prior(theta) == space.log_prior(theta)).all()
    members = np.array([extension_of(space.grammar, tree) for tree in space.trees()])
    assert (members @ 2 ** np.arange(8)).tolist() == space.words[:, 0].tolist()


def test_a_limit_that_is_written_holds_and_names_what_it_hides():
    stimuli, limited = SHEPARD.sequences.stimuli, space_of("boolean", "max_nodes 14")
    assert size_limit(limited) == 14 and max(map(len, limited.trees())) <= 14
    hidden = [
        name
        for name, members in plain_boolean.TYPES.items()
        if sum(1 << m for m in members) not in limited.words
    ]
    assert sequences_beyond_limit(limited, stimuli) == hidden and "VI" in hidden and "I" not in hidden
    assert sequences_beyond_limit(limited, stimuli[:16]) == []
    assert sequences_beyond_limit(space_of("boolean"), stimuli) == []
    # No conjunction of any size gives types II to VI.
    assert sequences_beyond_limit(space_of("conjunctions", "max_nodes 4"), stimuli) == []


def labelled(sizes, concepts):
    """Each concept is a sequence, which shows every kind of object twice."""
    features = [Feature(f"f{at}", tuple("abc"[:size]), False) for at, size in enumerate(sizes)]
    kinds = list(enumerate(product(*map(range, sizes))))
    rows = [
        [sequence, trial, 1, kind, concept(*codes, trial)]
        for sequence, concept in enumerate(concepts.values())
        for trial, (kind, codes) in enumerate(2 * kinds)
    ]
    return Objects(Sequences.of_table(features, list(concepts), rows))


def test_many_meanings_keep_the_limit_and_noisy_labels_are_not_blamed_on_it():
    concepts = {
        "easy": lambda a, b, c, trial: a == 0,
        "hard": lambda a, b, c, trial: (a + b + c) % 2,
        "noisy": lambda a, b, c, trial: a == 0 or trial == 50,
    }
    universe = labelled((3, 3, 3), concepts)
    for name, extensions, limit, hidden in [("conjunctions", 344, 13, []), ("dnf", 8066, 16, ["hard"])]:
        space = space_method(derived(name, universe=universe)).build()
        assert (len(space), size_limit(space)) == (extensions, limit)
        assert sequences_beyond_limit(space, universe.sequences.stimuli) == hidden


def test_more_meanings_are_summed_if_the_limit_would_hide_a_concept():
    universe = labelled((3, 3), {"easy": lambda a, b, trial: a == 0})
    space = space_method(derived("dnf", universe=universe)).build()
    assert (len(space), size_limit(space)) == (512, None)


def test_only_what_varies_within_a_recursion_needs_the_limit():
    grammar = derived("dnf")
    limits = [size_limit(space_method(grammar, vary).build()) for vary in (["Start", "lapse"], ["Feature"])]
    assert limits == [None, 16]


def test_only_max_nodes_takes_a_condition():
    for line in ("prior 3 if needed", "max_nodes 9 if many"):
        with pytest.raises(GrammarError, match="written as 'max_nodes 14 if needed'"):
            derived("dnf", line)


def twins(grammar):
    (block, *_), groups = Model(grammar).population.declared, {}
    for label, meaning in zip(block.labels, block.meanings, strict=True):
        groups.setdefault(meaning, []).append(label.name)
    return [names for names in groups.values() if names[1:]]


def test_rules_of_objects_with_one_effect_are_twins():
    text = """universe objects
    define lopsided(p, q) = p and not (p and q)
    fitted S:
        low -> a(x) == 0
        not_high -> not a(x) == 1
        high -> a(x) == 1
        both -> F and not G
        same_both -> not G and F
        other_both -> G and not F
        either -> F or not G
        with_low -> F and a(x) < 1
        with_not_high -> a(x) != 1 and F
        one_sided -> lopsided(F, F)
        three -> F and not (F and F)
    fixed F:
        b(x) == 0
        b(x) == 1
    fixed G:
        c(x) == 0
    """
    found = twins(applied_to(grammar_from_text("g", text), SHEPARD))
    assert found == [["low", "not_high"], ["both", "same_both"], ["with_low", "with_not_high"]]


def test_rules_of_numbers_with_one_effect_are_twins():
    rules = "a -> union(A, B)\nb -> union(B, A)\nc -> difference(A, B)\nd -> difference(B, A)"
    grammar = grammar_from_text("g", f"fitted S:\n{rules}\nfixed A:\n1..3\nfixed B:\n2..5")
    assert twins(grammar) == [["a", "b"]]
