"""What a grammar of functions means, against plain Python and a plain listing of its trees."""

from collections import Counter

import numpy as np
import pytest

from lotfit import GrammarError
from lotfit.model.choices import Choices
from lotfit.model.grammar import applied_to
from lotfit.model.grammar.trees import Describer, extension_of
from lotfit.model.sequences import Feature, Sequences
from lotfit.model.space import space_method
from lotfit.model.values import written
from lotfit.reading.grammars import load_grammar
from lotfit.universes import grammar_from_text
from lotfit.universes.functions.universe import Functions
from tests.plain_functions import trees_up_to

COLUMNS = "n", "arm length", "word", "items"
ROWS = [(0, 2, "abba", (3, 1, 2)), (1, -1, "b", ()), (2, 2, "cab", (2, 2)), (5, 0, "ab", (4,))]


def universe_of(choices):
    values = [sorted(set(column)) for column in zip(*ROWS, strict=True)]
    features = [
        Feature(name, tuple(map(written, own)), isinstance(own[0], int))
        for name, own in zip(COLUMNS, values, strict=True)
    ]
    codes = [list(map(list.index, values, row)) for row in ROWS]
    table = [[0, trial, 1, 0, 0] for trial in range(len(ROWS))]
    return Functions(Sequences.of(features, ["s"], table, codes), Choices(tuple(choices)))


def grammar_of(text, choices=range(4)):
    return applied_to(grammar_from_text("g", f"universe functions\n{text}"), universe_of(choices))


def outputs_of(universe, members):
    """Return an extension's output for each of ROWS."""
    by_row = members[universe.evidence.bits]
    assert by_row.sum(axis=1).max() <= 1
    return tuple(universe.choices.options[bits.argmax()] if bits.any() else None for bits in by_row)


MEANINGS = {
    "n": [0, 1, 2, 5],
    'input("arm length") * n': [0, -1, 4, 0],
    "word": ["abba", "b", "cab", "ab"],
    '"dark red" if n > 1 else word': ["abba", "b", "dark red", "dark red"],
    'word + "!"': ["abba!", "b!", "cab!", "ab!"],
    'word < "b"': [1, 0, 0, 1],
    '"ab" in word': [1, 0, 1, 1],
    'word in {"b", "ab"}': [0, 1, 0, 1],
    "n in items": [0, 0, 1, 0],
    "n in 1..2": [0, 1, 1, 0],
    "items + {n}": [(3, 1, 2, 0), (1,), (2, 2, 2), (4, 5)],
    "{n, {word}}": [(0, ("abba",)), (1, ("b",)), (2, ("cab",)), (5, ("ab",))],
    "items == {2, 2}": [0, 0, 1, 0],
    "2..n": [(), (), (2,), (2, 3, 4, 5)],
    "length(items) + length(word)": [7, 1, 5, 3],
    "sum(items)": [6, 0, 4, 4],
    "count(x == 2, items)": [1, 0, 2, 0],
    'count(x == "b", word)': [2, 1, 1, 1],
    "first(items)": [3, None, 2, 4],
    "last(word)": ["a", "b", "b", "b"],
    "element(word, n)": [None, "b", "a", None],
    'take(items, input("arm length"))': [(3, 1), None, (2, 2), ()],
    'drop(word, input("arm length"))': ["ba", None, "b", "ab"],
    "reverse(items)": [(2, 1, 3), (), (2, 2), (4,)],
    "sort(items)": [(1, 2, 3), (), (2, 2), (4,)],
    "sort(word)": ["aabb", "b", "abc", "ab"],
    "10 / n": [None, 10, 5, 2],
    "first(items) * 0": [0, None, 0, 0],
    "{first(items), 1}": [(3, 1), None, (2, 1), (4, 1)],
    "first(items) if n < 5 else 7": [3, None, 2, 7],
    "not first(items)": [0, 1, 0, 0],
    "length(1..500 * n)": [0, 500, 1000, None],
    "(n + 9) ^ 30 // (n + 9) ^ 29": [9, 10, 11, 14],
    "length(inputs)": [4, 4, 4, 4],
}


@pytest.mark.parametrize("body", MEANINGS)
def test_what_expressions_mean(body):
    expected = tuple(MEANINGS[body])
    choices = dict.fromkeys([0, 1, "other", *(value for value in expected if value is not None)])
    grammar = grammar_of(f"fixed S:\n{body}", choices)
    (summed,) = space_method(grammar).build().terms.members
    assert outputs_of(grammar.universe, extension_of(grammar, [0])) == expected
    assert outputs_of(grammar.universe, summed) == expected


def test_an_output_that_is_no_choice_is_undefined_but_a_part_of_one_is_not():
    grammar = grammar_of("fixed S:\nN\nN - 4\nfixed N:\nn")
    assert outputs_of(grammar.universe, extension_of(grammar, [0, 2])) == (0, 1, 2, None)
    assert outputs_of(grammar.universe, extension_of(grammar, [1, 2])) == (None, None, None, 1)


def test_families_run_over_the_columns_and_the_choices():
    rules = "fitted S:\n{name} -> input(name) for name in inputs\nsay_{c} -> c for c in choices"
    grammar = grammar_of(rules, [2, "b", (2, 2)])
    found = {
        rule.name: outputs_of(grammar.universe, extension_of(grammar, [at]))
        for at, rule in enumerate(grammar.rules)
    }
    assert found == {
        "n": (None, None, 2, None),
        "arm length": (2, None, 2, None),
        "word": (None, "b", None, None),
        "items": (None, None, (2, 2), None),
        "say_2": (2,) * 4,
        "say_b": ("b",) * 4,
        "say_[2, 2]": ((2, 2),) * 4,
    }


LISTS = """max_nodes 7
fitted Number:
    minus  -> Number - Number
    divide -> Number / Number
    first  -> first(List)
    length -> length(List)
    n      -> n
    c_{c}  -> c   for c in 1..2
fitted List:
    join   -> List + List
    drop   -> drop(List, Number)
    single -> {Number}
    items  -> items
"""
# Each rule's children, and its value given the row and theirs.
PLAIN = {
    "Number": {
        "minus": (["Number", "Number"], lambda row, a, b: a - b),
        "divide": (["Number", "Number"], lambda row, a, b: a // b if b and a % b == 0 else None),
        "first": (["List"], lambda row, items: items[0] if items else None),
        "length": (["List"], lambda row, items: len(items)),
        "n": ([], lambda row: row[0]),
        "c_1": ([], lambda row: 1),
        "c_2": ([], lambda row: 2),
    },
    "List": {
        "join": (["List", "List"], lambda row, a, b: a + b),
        "drop": (["List", "Number"], lambda row, items, count: items[count:] if count >= 0 else None),
        "single": (["Number"], lambda row, number: (number,)),
        "items": ([], lambda row: row[3]),
    },
}


def test_the_space_has_the_masses_of_a_plain_listing_of_trees():
    grammar = grammar_of(LISTS)
    space = space_method(grammar).build()
    rng = np.random.default_rng(0)
    theta = np.concatenate([rng.dirichlet(np.ones(len(rules))) for rules in PLAIN.values()])
    probability = dict(zip([rule.name for rule in grammar.rules], theta, strict=True))
    expected = Counter()
    for rules, outputs in trees_up_to(7, "Number", PLAIN, ROWS, is_strict=True):
        extension = tuple(output if output in range(4) else None for output in outputs)
        expected[extension] += np.prod([probability[rule] for rule in rules])
    extensions = [outputs_of(grammar.universe, members) for members in space.terms.members]
    found = dict(zip(extensions, space.terms.extension_mass(theta), strict=True))
    assert len(found) > 100 and found == pytest.approx(dict(expected), rel=1e-10, abs=0)


def test_each_hypothesis_is_shown_as_an_expression_that_gives_it():
    grammar = grammar_of(LISTS.replace("max_nodes 7", "max_nodes 5"))
    for tree in space_method(grammar).build().trees():
        again = grammar_of(f"fixed S:\n{Describer(grammar)(tree)}")
        assert (extension_of(again, [0]) == extension_of(grammar, tree)).all()


def test_a_recursion_that_doubles_a_list_comes_to_an_end():
    grammar = grammar_of("define twice(a) = a + a\nfitted S:\nlength(L)\nfitted L:\ntwice(L)\nitems")
    members = space_method(grammar).build().terms.members
    expected = {(3, 0, 2, 1), (None, 0, None, 2), (None, 0, None, None)}
    assert {outputs_of(grammar.universe, row) for row in members} == expected


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("wrod", "line 3: the inputs are .*wrod is not defined .did you mean word"),
        ('input("leg length")', "the inputs are .*leg length is not defined"),
        ("behind(items)", "behind is not defined; a function of your own comes from --primitives"),
        ("first(n)", r"line 3: first\(0\) is given the wrong kind of value"),
        ("word * 2", r'times\("\w+", 2\) is given the wrong kind'),
        ("items + n", r"plus\(\[.*\], \d\) is given the wrong kind"),
        ("input(word)", "the inputs are .*, and there is none named"),
        ("take(items)", "takes 2 argument"),
        ("{x where n}", "for grammars of numbers"),
        ("n\nceiling 500", "has no ceiling"),
    ],
)
def test_mistakes_are_named(body, message):
    with pytest.raises(GrammarError, match=message):
        space_method(grammar_of(f"fixed S:\n{body}")).build()


def test_a_grammar_of_another_universe_is_refused():
    with pytest.raises(GrammarError, match="is of functions, but the grammar 'dnf' is of objects"):
        applied_to(load_grammar("dnf"), universe_of(range(4)))
