import numpy as np
import pytest

from lotfit import GrammarError, InputError
from lotfit.model.assembly import Model
from lotfit.model.choices import YES_OR_NO
from lotfit.model.grammar import applied_to
from lotfit.model.grammar.trees import Describer, extension_of
from lotfit.model.predictor import Predictor
from lotfit.model.sequences import Feature, Sequences
from lotfit.model.space import space_method, whole
from lotfit.model.space.summing import Budget
from lotfit.reading.grammars import load_grammar
from lotfit.universes import grammar_from_text
from lotfit.universes.numbers.universe import Numbers
from lotfit.universes.objects.universe import Objects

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
        ("size(x) + 1 == 0", "1000"),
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
    things = grammar.universe.evidence.distinct_input
    assert "".join(map(str, extension_of(grammar, [0])[things].astype(int))) == answers
    assert "".join(map(str, space_method(grammar).build().terms.answers(things)[:, 0].astype(int))) == answers


def test_families_follow_the_dataset():
    rules = """
        {f}_{v} -> f(x) == v   for f in features, v in values(f)   [2]
        {f}_like_{g} -> f(x) == f(x)   for f in features, g in ordered_features if f != g
        size(x) > v   for v in {0, 5}
        over_{n} -> size(x) > n   for n in 1..2   [n]
    """
    grammar = grammar_of(rules)
    assert [rule.name for rule in grammar.rules] == [
        *("color_dark red", "color_x", "size_-1", "size_2.5", "size_10"),
        *("color_like_size", "size(x) > 0", "size(x) > 5", "over_1", "over_2"),
    ]
    assert grammar.initial_theta == pytest.approx(np.array([2, 2, 2, 2, 2, 1, 1, 1, 1, 2]) / 16)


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
        ("a -> 1 + 2", "a sum is a value; compare it"),
        ("a -> sume(true)", "did you mean some"),
        ("a -> iff(true)", "takes 2 argument"),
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


def shown_once(codes, values):
    """Return one sequence of these objects, labelled by the first value of either of two features."""
    features = [Feature(f"f{at}", tuple("abcd"[:values]), False) for at in range(codes.shape[1])]
    rows = [[0, trial, 1, 0, 0 in row[:2]] for trial, row in enumerate(codes)]
    return Objects.of_dataset(0, YES_OR_NO, Sequences.of(features, ["s"], rows, codes))


def predictions_in(space):
    model = Model(space.grammar)
    predictor = Predictor.in_space(model, model.universe.sequences.stimuli, space.terms)
    return predictor.predict(model.initial_estimates)


def test_a_space_that_is_too_large_is_sampled_and_predicts_as_the_exact_one(monkeypatch):
    grammar = applied_to(
        load_grammar("boolean"), shown_once(np.random.default_rng(0).integers(3, size=(30, 3)), 3)
    )
    exact = space_method(grammar).build()
    monkeypatch.setattr(whole, "MAX_EXTENSIONS", 1000)
    monkeypatch.setattr(whole, "BUDGET", Budget(chart=50_000, extensions=2000, ways=20_000))
    sampled = space_method(grammar).build()
    assert exact.is_exact and not sampled.is_exact and len(sampled) < len(exact) / 5
    assert predictions_in(sampled) == pytest.approx(predictions_in(exact), abs=0.005)
    with pytest.raises(InputError, match="Leave out --prior-exponent"):
        sampled.check({"prior_exponent": 0.5})


@pytest.mark.long
def test_boolean_is_sampled_over_four_features_of_four_values():
    universe = shown_once(np.random.default_rng(0).integers(4, size=(60, 4)), 4)
    space = space_method(applied_to(load_grammar("boolean"), universe)).build()
    assert not space.is_exact and space.grammar.universe.inputs == 256
    labels = universe.sequences.shown.label
    assert predictions_in(space)[-20:, 0] == pytest.approx(0.05 + 0.9 * labels[-20:], abs=0.02)


def test_with_many_features_only_the_objects_that_occur_are_inputs():
    codes = np.random.default_rng(0).integers(2, size=(48, 16))
    space = space_method(applied_to(load_grammar("conjunctions"), shown_once(codes, 2))).build()
    assert space.is_exact and space.grammar.universe.inputs == 48
    answers = space.terms.answers(space.grammar.universe.evidence.distinct_input).T
    assert (answers == (codes[:, 3] & codes[:, 15] & ~codes[:, 7])).all(axis=1).any()
