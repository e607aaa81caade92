"""Variables over lists, in rules of their own, against a plain listing of trees."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from lotfit import GrammarError
from lotfit.model.grammar import applied_to
from lotfit.model.space import space_method
from lotfit.reading.grammars import load_grammar
from lotfit.reading.labelled import read_labelled
from lotfit.universes.functions.universe import Functions
from tests.plain_functions import trees_up_to
from tests.support.function_studies import grammar_with

LISTS = (4, 1, 2), (), (2, 2), (6, 3, 0, 4)
GRAMMAR = """universe functions
max_nodes 6
fitted Number:
    count  -> count(Test, List)
    sum    -> sum(List)
    first  -> first(List)
    two    -> 2
fitted List:
    map    -> map(Change, List)
    filter -> filter(Test, List)
    items  -> items
fitted Change:
    x      -> x
    half   -> half(Change)
    plus   -> Change + Number
fitted Test:
    above  -> Change > Number
    some   -> some(y, y > x, List)
    not    -> not Test
"""


def half(number):
    return None if number % 2 else number // 2


def strict(function):
    return lambda *values: None if None in values else function(*values)


def mapped(row, change, items):
    changed = tuple(map(change, items))
    return None if None in changed else changed


# Each rule's children, and its value given the row's list and theirs. Change and Test are functions of x.
PLAIN = {
    "Number": {
        "count": (["Test", "List"], strict(lambda row, test, items: sum(map(test, items)))),
        "sum": (["List"], strict(lambda row, items: sum(items))),
        "first": (["List"], lambda row, items: items[0] if items else None),
        "two": ([], lambda row: 2),
    },
    "List": {
        "map": (["Change", "List"], strict(mapped)),
        "filter": (["Test", "List"], strict(lambda row, test, items: tuple(filter(test, items)))),
        "items": ([], lambda row: row),
    },
    "Change": {
        "x": ([], lambda row: lambda x: x),
        "half": (["Change"], lambda row, change: lambda x: strict(half)(change(x))),
        "plus": (["Change", "Number"], lambda row, a, b: lambda x: strict(int.__add__)(a(x), b)),
    },
    "Test": {
        "above": (["Change", "Number"], lambda row, a, b: lambda x: bool(strict(int.__gt__)(a(x), b))),
        "some": (["List"], lambda row, items: lambda x: any(y > x for y in items or ())),
        "not": (["Test"], lambda row, test: lambda x: not test(x)),
    },
}


def universe_of(values, choices):
    frame = pd.DataFrame({"items": list(values), "label": None})
    return read_labelled(
        frame, load_grammar("lists").universe, True, inputs="items", choices=choices
    ).universe


def masses_of(grammar, theta=None):
    """Return the prior mass of each list of outputs."""
    universe = grammar.universe
    terms = space_method(grammar).build().terms
    options = universe.choices.options
    outputs = [
        tuple(options[bits.argmax()] if bits.any() else None for bits in members[universe.evidence.bits])
        for members in terms.members
    ]
    return dict(
        zip(outputs, terms.extension_mass(grammar.initial_theta if theta is None else theta), strict=True)
    )


def test_the_space_has_the_masses_of_a_plain_listing_of_trees():
    grammar = grammar_with(half, GRAMMAR, universe_of(LISTS, "0..40"))
    assert isinstance(grammar.universe, Functions)
    rng = np.random.default_rng(0)
    theta = np.concatenate([rng.dirichlet(np.ones(len(rules))) for rules in PLAIN.values()])
    probability = dict(zip([rule.name for rule in grammar.rules], theta, strict=True))
    expected = Counter()
    for rules, outputs in trees_up_to(6, "Number", PLAIN, LISTS):
        expected[tuple(outputs)] += np.prod([probability[rule] for rule in rules])
    found = masses_of(grammar, theta)
    assert len(found) > 15 and found == pytest.approx(dict(expected), rel=1e-10, abs=0)


def test_a_variable_that_nothing_binds_is_refused():
    text = "universe functions\nfitted S:\nsum(map(C, items))\nC\nfitted C:\nx\nhalf(x)"
    with pytest.raises(GrammarError, match="may speak of x outside the map"):
        grammar_with(half, text, universe_of(LISTS, "0..9"))


RED, BLUE, BIG = {"color": "red", "size": 1}, {"color": "blue", "size": 1}, {"color": "blue", "size": 2}
SCENES = [RED], [BLUE, BIG], [RED, RED, BIG], [RED, BLUE]
RULES = {
    "some(color(x) == red, items)": (1, 0, 1, 1),
    'all(color(x) == "blue" or size(x) == 1, items)': (1, 1, 1, 1),
    "one(size(x) == 1, items)": (1, 1, 0, 0),
    "some(all(y, size(x) > size(y) or x == y, items) and color(x) == blue, items)": (0, 1, 1, 0),
    "count(x == first(items), items)": (1, 1, 2, 1),
    "sum(map(size(x), items))": (1, 3, 4, 2),
}


@pytest.mark.parametrize("rule", RULES)
def test_rules_about_a_whole_scene(rule):
    grammar = grammar_with(half, f"universe functions\nfixed S:\n{rule}", universe_of(SCENES, "0..4"))
    assert list(masses_of(grammar)) == [RULES[rule]]


def test_the_grammar_of_scenes_has_a_rule_for_each_value():
    grammar = applied_to(load_grammar("scenes"), universe_of(SCENES, "0,1"))
    values = [grammar.rules[rule].name for rule in grammar.nonterminals["Value"].rules]
    assert values == ["color_blue", "color_red", "size_1", "size_2"]
