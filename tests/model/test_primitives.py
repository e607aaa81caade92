"""A researcher's own primitives: how they are given, how they fail, and what is stored of them."""

import importlib.util
import itertools
import re
import time

import numpy as np
import pytest

from lotfit import GrammarError
from lotfit.model.assembly import Model
from lotfit.model.grammar import applied_to
from lotfit.model.grammar.trees import extension_of, sample_tree
from lotfit.model.space import space_method
from lotfit.reading import primitives
from lotfit.reading.grammars import load_grammar
from lotfit.universes import grammar_from_text
from tests.model.members import evaluated, listed_trees

SOURCE = """
def halve(number):
    return None if number % 2 else number // 2

def _private():
    pass
"""
OWN = "universe functions\nmax_nodes 6\nfitted E:\nhalf -> halve(E)\nplus -> E + E\na -> a\nb -> b\n"
BUILT_IN = OWN.replace("halve(E)", "E / 2")


def halve(number):
    return None if number % 2 else number // 2


@pytest.fixture
def file(tmp_path):
    (tmp_path / "own.py").write_text(SOURCE)
    return tmp_path / "own.py"


@pytest.fixture
def load(tmp_path):
    def load(text, source=None):
        (tmp_path / "g.grammar").write_text(text)
        return load_grammar(tmp_path / "g.grammar", source)

    return load


def masses(grammar):
    terms = space_method(grammar).build().terms
    return dict(zip(map(bytes, terms.words), terms.extension_mass(grammar.initial_theta), strict=True))


def stored(grammar):
    Model(grammar).rehearse()
    return grammar.stored()


def as_a_worker_reads(grammar):
    return grammar_from_text("stored", stored(grammar).decode())


def imported(file):
    spec = importlib.util.spec_from_file_location("own", file)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize(
    "given",
    [str, lambda file: file, imported, lambda _: [halve], lambda _: halve, lambda _: {"halve": halve}],
    ids=["name", "path", "module", "list", "function", "dictionary"],
)
def test_each_way_of_giving_them_means_what_the_built_in_does(load, file, given):
    grammar = load(OWN, given(file))
    assert list(grammar.calls.primitives) == ["halve"] and "def halve" in grammar.calls.text
    assert masses(grammar) == pytest.approx(masses(load(BUILT_IN)))


def test_none_is_undefined_and_each_call_is_made_once_or_else_to_check_it(load):
    calls = []

    def counted(number):
        calls.append(number)
        return halve(number)

    masses(load(OWN, {"halve": counted}))
    assert None not in calls and np.bincount(calls).max() == 2


def test_in_a_grammar_of_numbers(load):
    def divisors(number):
        return [factor for factor in range(1, number + 1) if number % factor == 0]

    rules = "fitted S:\nmap(halve(x), 1..9)\n{x where x in divisors(N)}\nfixed N:\nhalve(n) for n in {12, 14}"
    grammar = load(rules, [halve, divisors])
    for own in (grammar, as_a_worker_reads(grammar)):
        assert [numbers for _, numbers in listed_trees(own)] == [[1, 2, 3, 4], [1, 2, 3, 6], [1, 7]]
    assert evaluated(grammar, "map(halve(x), 30..33)") == [15, 16]


def test_a_searched_grammar_is_stored_with_every_call_that_a_tree_may_make(load):
    text = "extends compositional\ndomain 20\nfitted Expr:\nhalf -> {}  [5]"
    worker = as_a_worker_reads(load(text.format("halve(Expr)"), [halve]))
    plain = load(text.format("Expr / 2"))
    rng = np.random.default_rng(0)
    for tree in (sample_tree(plain, rng) for _ in range(100)):
        assert (extension_of(worker, tree) == extension_of(plain, tree)).all()


def test_in_a_grammar_of_objects(load):
    def is_cool(color):
        return color in ("blue", "green")

    text = "universe objects\nfitted S:\nboth -> S and S\ncool -> {}\neven -> some_other({} == 1)"
    universe = load_grammar("boolean").universe
    own = applied_to(load(text.format("is_cool(color(x))", "halve(size(y))"), [halve, is_cool]), universe)
    plain = applied_to(load(text.format("color(x) != yellow", "size(y) - 1")), universe)
    assert len(masses(plain)) == 3
    assert masses(own) == pytest.approx(masses(plain))
    assert masses(applied_to(as_a_worker_reads(own), universe)) == masses(own)


@pytest.mark.parametrize(
    ("result", "kept"),
    [(True, 1), (np.int64(3), 3), (4.0, 4), ("é", "é"), ([1, ["a"]], (1, ("a",))), (np.arange(2), (0, 1))],
)
def test_results_become_whole_numbers_text_and_lists(result, kept):
    (found,) = primitives.load_primitives({"f": lambda: result}).call("f", [()])
    assert repr(found) == repr(kept)


def never_returns(number):
    while number == 3:
        time.sleep(0.01)


def changing(number, counter=itertools.count()):  # noqa: B008
    return next(counter) if number == 3 else 0


@pytest.mark.parametrize(
    ("function", "fault"),
    [
        (lambda number: 6 // (number - 3), "raised ZeroDivisionError"),
        (lambda number: number != 3 or exit(1), "raised SystemExit"),
        (never_returns, "did not return within 0.3 seconds"),
        (changing, r"gave \d+ and then \d+, but"),
        (lambda number: number != 3 or 1.5, "gave 1.5, but may give only"),
        (lambda number: number != 3 or float("nan"), "gave nan, but"),
        (lambda number: number != 3 or {1}, r"gave \{1\}, but"),
        (lambda number: number != 3 or [1, None], r"gave \[1, None\], but"),
        (lambda number: number != 3 or 10**5000, "gave a huge number, but"),
        (lambda number: number != 3 or [10**5000], "gave a list, but"),
        (lambda number: number != 3 or range(10**30), "gave range"),
    ],
)
def test_a_fault_names_the_line_and_the_call(load, monkeypatch, function, fault):
    monkeypatch.setattr(primitives, "MAX_SECONDS", 0.3)
    with pytest.raises(GrammarError, match=rf"^g.grammar, line 4: halve\(3\) {fault}"):
        stored(load(OWN, {"halve": function}))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("own.py", "import math\nmath.nothing", "own.py, line 2, cannot be run: AttributeError"),
        ("own.py", "def halve(:", "cannot be run: SyntaxError"),
        ("own.py", "def halved(a): pass", "halve is not defined (did you mean halved?)"),
        ("own.py", "def halve(a, b): pass", "halve(0) raised TypeError"),
        ("calls.json", SOURCE, "does not hold recorded calls"),
        ("calls.json", '{"file": "a", "text": "", "calls": {"f": [[[1], 0.5]]}}', "does not hold recorded"),
    ],
)
def test_mistakes_in_the_file(load, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(GrammarError, match=re.escape(message)):
        stored(load(OWN, tmp_path / name))


@pytest.mark.parametrize(
    ("source", "message"), [("absent.py", "cannot be read"), ([lambda a: a], "named"), (3, "a Python file")]
)
def test_what_holds_no_primitives_is_refused(load, source, message):
    with pytest.raises(GrammarError, match=message):
        load(OWN, source)


@pytest.mark.parametrize("limit", ["max_nodes 6", "max_nodes 6 if needed"])
def test_a_stored_grammar_rebuilds_its_space_without_the_file(load, file, limit):
    grammar = load(OWN.replace("max_nodes 6", limit), file)
    worker = as_a_worker_reads(grammar)
    file.unlink()
    assert not isinstance(worker.calls, primitives.LiveCalls) and masses(worker) == masses(grammar)
    assert worker.stored() == grammar.stored()
    with pytest.raises(GrammarError, match=r"halve\(-7\) was not called.*--primitives own.py"):
        worker.calls.primitives["halve"].on_values([(-7,)])


def test_a_value_that_is_too_large_only_beyond_the_limit_makes_the_limit_needed(load):
    text = "universe functions\nmax_nodes 4{}\nfitted E:\nsquare -> square(E)\na -> a"
    firm, if_needed = (load(text.format(end), {"square": lambda n: n * n}) for end in ("", " if needed"))
    assert masses(as_a_worker_reads(if_needed)) == masses(if_needed) == masses(firm)


def test_the_stored_bytes_change_with_the_file_and_only_then(load, file):
    first = stored(load(OWN, file))
    assert stored(load(OWN, file)) == first
    file.write_text(SOURCE.replace("// 2", "// 4"))
    edited = stored(load(OWN, file))
    file.write_text(f"{SOURCE}# A comment.")
    assert len({first, edited, stored(load(OWN, file))}) == 3


def test_the_file_that_is_given_again_is_checked(load, file, monkeypatch):
    monkeypatch.setenv("DIVISOR", "2")
    file.write_text("import os\ndef halve(number): return number // int(os.environ['DIVISOR'])")
    recorded = as_a_worker_reads(load(OWN, file)).calls
    primitives.load_primitives(file).check_against(recorded)
    monkeypatch.setenv("DIVISOR", "3")
    with pytest.raises(GrammarError, match=r"halve\(\d+\) no longer gives"):
        primitives.load_primitives(file).check_against(recorded)
    file.write_text(SOURCE)
    with pytest.raises(GrammarError, match="has been edited since"):
        primitives.load_primitives(file).check_against(recorded)


def test_recorded_calls_are_read_as_data(load, file, tmp_path):
    trace = tmp_path / "ran"
    file.write_text(f"import pathlib\npathlib.Path({str(trace)!r}).touch()\n{SOURCE}")
    grammar = load(OWN, file)
    expected = stored(grammar)
    trace.unlink()
    (tmp_path / "calls.json").write_text(grammar.calls.to_json())
    again = load(OWN, tmp_path / "calls.json")
    assert masses(again) == masses(grammar) and stored(again) == expected and not trace.exists()
