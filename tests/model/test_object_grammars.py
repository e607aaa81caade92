import numpy as np
import pytest

from lotfit import GrammarError
from lotfit.model.grammar import applied_to, grammar_from_text
from lotfit.model.grammar.trees import Describer, extension_of
from lotfit.model.sequences import Feature, Sequences
from lotfit.model.space import space_method, whole
from lotfit.universes.numbers.universe import Numbers
from lotfit.universes.objects.universe import Objects
from lotfit.reading.grammars import load_grammar

FEATURES = Feature("color", ("dark red", "x"), False), Feature("size", ("-1", "2.5", "10"), True)
# One scene: a dark red -1, a dark red 10, and two of the color x and the size 10.
SCENE = Objects(
    Sequences.of_table(FEATURES, ["s"], [[0, 1, at, kind, 1] for at, kind in enumerate([0, 2, 5, 5])])
)


def grammar_of(rules, universe=SCENE):
    return applied_to(grammar_from_text("test", f"universe objects\nfitted Start:\n{rules}"), universe)


@pytest.mark.parametrize(
    ("body", "answers"),
    [
        ('color(x) == "dark red"', "1100"),
        ("color(x) == x", "0011"),
        ("size(x) > 2.5", "0111"),
        ("-1 <= size(x) < 3", "1000"),
        ("size(x) == min(size)", "1000"),
        ("not true or false", "0000"),
        ("iff(size(x) == 10, color(x) == x)", "1011"),
        ("some(size(y) < size(x))", "0111"),
        ("some_other(color(y) == color(x) and size(y) == size(x))", "0011"),
        ("one(color(y) == color(x) and size(y) == max(size))", "1100"),
        ("one_other(size(y) == 10 and color(y) == x)", "0011"),
        ("all(size(y) <= size(x))", "0111"),
        ("all_others(size(y) > size(x))", "1000"),
        ("some(size(y) < size(x) and some_other(color(y) == x and color(x) == x))", "0011"),
        ("both(size(x) == 10)\ndefine both(a) = a and color(x) != x", "0100"),
    ],
)
def test_what_expressions_mean(body, answers):
    grammar = grammar_of(f"rule -> {body}")
    bits, things = extension_of(grammar, [0]), grammar.objects.evidence.thing
    assert "".join(str(bits >> int(thing) & 1) for thing in things) == answers
    assert "".join(map(str, space_method(grammar).build().terms.answers(things)[:, 0].astype(int))) == answers


def test_families_follow_the_dataset():
    rules = """
        {f}_{v} -> f(x) == v   for f in features, v in values(f)   [2]
        {f}_like_{g} -> f(x) == f(x)   for f in features, g in ordered_features if f != g
        size(x) > v   for v in {0, 5}
    """
    grammar = grammar_of(rules)
    assert [rule.name for rule in grammar.rules] == [
        *("color_dark red", "color_x", "size_-1", "size_2.5", "size_10"),
        *("color_like_size", "size(x) > 0", "size(x) > 5"),
    ]
    assert grammar.initial_theta == pytest.approx(np.array([2, 2, 2, 2, 2, 1, 1, 1]) / 13)


@pytest.mark.parametrize("name", ["conjunctions", "dnf", "boolean", "quantified"])
def test_the_built_ins_serve_other_features(name):
    features = Feature("fur", ("no", "yes"), False), Feature("home", ("land", "sea"), False)
    universe = Objects(
        Sequences.of_table(features, ["s"], [[0, 1, 1, 0, 1], [0, 1, 2, 3, 0], [0, 2, 1, 2, 1]])
    )
    grammar = applied_to(load_grammar(name), universe)
    space = space_method(grammar).build()
    assert len(space) == {"conjunctions": 10, "dnf": 16, "boolean": 16, "quantified": 8}[name]
    assert ("Feature", "home_sea") in grammar.fitted_labels and "Order" not in grammar.nonterminals
    assert {"always", "never"} <= set(map(Describer(grammar), space.trees()))


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("a -> color(y) == x", "outside a quantifier"),
        ("a -> shape(x) == round", "line 3: the objects have no feature 'shape'; they have 'color', 'size'"),
        ("a -> color(x) == green", "'color' is never 'green'"),
        ("a -> size(x) == 3", "'size' is never '3'"),
        ("a -> some(color(y) < color(x))", "no order"),
        ("a -> color(x)", "is a value; compare it"),
        ("a -> 1 + 2", "no meaning for objects"),
        ("a -> sume(true)", "did you mean some"),
        ("a -> iff(true)", "takes 2 argument"),
        ("a_{n} -> true for n in 1..3", "an index runs over features"),
        ("a -> true\ndomain 5", "has no domain"),
    ],
)
def test_mistakes_are_named(rules, message):
    with pytest.raises(GrammarError, match=message):
        grammar_of(rules)


def test_a_grammar_of_the_other_universe_is_refused():
    with pytest.raises(GrammarError, match="is of objects, but the grammar 'mixture' is of numbers"):
        applied_to(load_grammar("mixture"), SCENE)
    with pytest.raises(GrammarError, match="is of numbers, but the grammar 'dnf' is of objects"):
        applied_to(load_grammar("dnf"), Numbers(100))


def test_a_space_that_is_too_large_is_refused_with_a_remedy(monkeypatch):
    monkeypatch.setattr(whole, "MAX_WAYS", 1000)
    with pytest.raises(GrammarError, match="too many meanings.*'max_nodes 11'"):
        space_method(load_grammar("boolean")).build()
