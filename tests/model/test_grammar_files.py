"""Grammar files on disk: the documented ones, the built-ins, and those that extend others."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

from lotfit.errors import GrammarError
from lotfit.model.example_sets import describe_numbers
from lotfit.model.extensions import members_from_words
from lotfit.model.grammar import is_searched
from lotfit.model.grammar.trees import extension_of, sample_tree
from lotfit.model.language.evaluation import Evaluator
from lotfit.model.language.operations import families_of
from lotfit.reading.grammars import built_in_names, load_grammar
from lotfit.universes import grammar_from_text
from tests.model.members import evaluated, numbers_of
from tests.support.models import all_hypotheses

DOCS = Path(__file__).parents[2] / "docs"
REFERENCE = "".join(
    (DOCS / page).read_text(encoding="utf-8")
    for page in ("how-to/writing-a-grammar.md", "reference/grammars.md")
)
BLOCKS = [
    block
    for page in sorted(DOCS.rglob("*.md"))
    for block in re.findall(r"```grammar\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
]
DOMAIN = range(1, 101)


@pytest.fixture
def load(tmp_path):
    def load(text, name="g.grammar"):
        (tmp_path / name).write_bytes(text.encode())
        return load_grammar(tmp_path / name)

    return load


def summary(grammar):
    shapes = {name: symbol.shape for name, symbol in grammar.nonterminals.items()}
    ceiling = getattr(grammar.universe, "ceiling", None)
    rules = [
        (rule.nonterminal, rule.name, rule.weight, rule.children, rule.body, rule.indices)
        for rule in grammar.rules
    ]
    return (str(grammar.universe), ceiling), grammar.definitions, grammar.max_nodes, shapes, rules


def rules_of(grammar, nonterminal):
    return [rule for rule in grammar.rules if rule.nonterminal == nonterminal]


def weights(grammar, nonterminal):
    return {rule.name: rule.weight for rule in rules_of(grammar, nonterminal)}


def sets(grammar, nonterminal):
    evaluator = Evaluator(grammar.universe)
    found = {}
    for family in families_of(rules_of(grammar, nonterminal)):
        words = np.concatenate(list(evaluator.for_family(family[0].operation, family)))
        members = members_from_words(words, grammar.universe.size)
        found |= {rule.name: set(numbers_of(row)) for rule, row in zip(family, members, strict=True)}
    return found


def documented_rows(heading):
    table = REFERENCE.split(f"# {heading}\n\n")[1].split("\n\n")[0]
    return [[cell.strip(" `") for cell in row.split("|")[1:-1]] for row in table.splitlines()[2:]]


@pytest.mark.parametrize("text", BLOCKS, ids=range(len(BLOCKS)))
def test_documented_grammars_load_sample_and_reload(load, text):
    grammar = load(text)
    assert extension_of(grammar, sample_tree(grammar, np.random.default_rng(0))).any()
    assert summary(grammar_from_text("stored", grammar.text)) == summary(grammar)


@pytest.mark.parametrize(("expression", "shown"), documented_rows("Examples"))
def test_documented_expressions(expression, shown):
    assert describe_numbers(evaluated(load_grammar("mixture"), expression)) == shown


def test_the_tutorial_evaluates_its_rules_by_name(load):
    tutorial = load(REFERENCE.split("```grammar\n")[1].split("```")[0])
    assert evaluated(tutorial, "difference(squares, even)") == [1, 9, 25, 49, 81]


def test_the_table_of_built_ins_is_true():
    actual = {}
    for grammar in map(load_grammar, built_in_names()):
        if grammar.universe.sequences:
            continue
        name = grammar.name
        size = "searched" if is_searched(grammar) else f"{len(all_hypotheses(grammar)):,}"
        actual[name] = [str(len(grammar.fitted_rules)), size]
    assert {row[0]: row[2:] for row in documented_rows("Built-in grammars")} == actual


@pytest.mark.parametrize("name", built_in_names())
def test_a_built_in_reloads_from_its_text(load, name):
    grammar = load_grammar(name)
    assert summary(grammar_from_text("stored", grammar.text)) == summary(grammar)
    assert summary(load(grammar.text.replace("\n", " \r\n"))) == summary(grammar)


@pytest.mark.parametrize(("name", "math_shape"), [("independent", 2), ("mixture", None)])
def test_the_papers_finite_grammars(name, math_shape):
    grammar = load_grammar(name)
    expected = {
        **{f"powers_of_{n}": {n**k for k in range(1, 8)} for n in range(2, 11)},
        **{f"multiples_of_{n}": {n * k for k in DOMAIN} for n in range(3, 13)},
        **{f"ends_with_{n}": {x for x in DOMAIN if str(x).endswith(str(n))} for n in range(10)},
        **{f"contains_{n}": {x for x in DOMAIN if str(n) in str(x)} for n in range(10)},
        "primes": {x for x in DOMAIN[1:] if all(x % k for k in range(2, x))},
        "even": set(DOMAIN[1::2]),
        "odd": set(DOMAIN[::2]),
        "squares": {x**2 for x in DOMAIN},
        "cubes": {x**3 for x in DOMAIN},
    }
    assert sets(grammar, "Math") == {rule: members & set(DOMAIN) for rule, members in expected.items()}
    assert sets(grammar, "Interval") == {
        f"range({m}, {n})": set(range(m, n + 1)) for m in DOMAIN for n in range(m, 101)
    }
    assert list(weights(grammar, "Start")) == ["math", "interval"]
    assert {rule.weight for rule in grammar.rules} == {1}
    assert summary(grammar)[3] == {"Start": 2, "Math": math_shape, "Interval": None}


def test_the_compositional_grammar():
    grammar = load_grammar("compositional")
    operators = ["times", "plus", "power", "ends_with", "contains_digit", "prime"]
    assert {name: weights(grammar, name) for name in grammar.nonterminals} == {
        "Set": {"union": 0.1, "intersection": 0.1, "difference": 0.1, "math": 1, "interval": 1},
        "Math": {"map_interval": 1, "map_domain": 1},
        "Expr": {**dict.fromkeys(operators, 1), "x": 5, "constant": 5},
        "Constant": {f"const_{n}": 1 for n in range(1, 16)},
        "Interval": {"range": 1},
        "Bound": {f"bound_{n}": 5 if n == 1 or n % 10 == 0 else 1 for n in DOMAIN},
    }
    assert [symbol.name for symbol in grammar.fitted_nonterminals] == ["Set", "Expr", "Constant"]
    assert (grammar.universe.domain, grammar.universe.ceiling, grammar.max_nodes) == (100, 100, 25)


def test_tenenbaum_has_the_erlang_prior():
    grammar = load_grammar("tenenbaum")
    sizes = [len(members) for members in sets(grammar, "Interval").values()]
    assert len(sizes) == 5050
    assert list(weights(grammar, "Interval").values()) == pytest.approx(
        [size * math.exp(-size / 10) for size in sizes]
    )
    assert sets(grammar, "Math") == {
        name: members
        for name, members in sets(load_grammar("mixture"), "Math").items()
        if not name.startswith(("ends_with", "contains"))
    }


def test_resemblance_keeps_the_digit_zero():
    digits = sets(load_grammar("resemblance"), "Digits")
    assert len(digits) == math.comb(10, 3)
    assert digits["digits_015"] == {1, 5, 10, 11, 15, 50, 51, 55, 100}


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: re.sub(" +", "\t", text),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: text.replace("\n", "  # é\n\n").rstrip(),
    ],
    ids=["bom", "crlf", "cr", "tabs", "no-break spaces", "comments"],
)
def test_ways_of_saving_read_the_same(load, resave):
    for text in BLOCKS:
        grammar = load(text)
        assert summary(load(resave(text))) == summary(grammar)
        if "extends" not in text:
            assert summary(grammar_from_text("g", resave(text))) == summary(grammar)


def test_extending_adds_replaces_drops_and_resets(load, tmp_path):
    base = """
        define top = 3
        fitted Start prior 4:
            low -> 1..top
            all -> 1..domain
            one -> One
        fixed One:
            {1}
    """
    load(base, "my base.grammar")
    derived = load("""
        extends "my base.grammar"  # beside this file
        domain 6
        define top = 2
        fitted Start:
            all -> 2..domain [5]
            new -> {4}
        drop Start.o?e
    """)
    (tmp_path / "my base.grammar").unlink()
    for grammar in (derived, grammar_from_text("stored", derived.text)):
        assert sets(grammar, "Start") == {"low": {1, 2}, "all": {2, 3, 4, 5, 6}, "new": {4}}
        assert weights(grammar, "Start") == {"low": 1, "all": 5, "new": 1}
        assert summary(grammar)[3] == {"Start": 4}


def test_a_small_domain_may_empty_inherited_rules(load):
    assert sets(load("extends independent\ndomain 2"), "Math")["multiples_of_3"] == set()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nextends indepedent", "line 2: 'indepedent' is neither .*independent"),
        ("extends ~no_such_user/g", "line 1: .* is neither"),
        ("extends g.grammar", "line 1: .*never itself"),
        ("extends mixture\nextends independent", "line 2: a grammar extends one other"),
        ("extends mixture\ndrop even, cubs", "line 2: .*no rule cubs"),
        ("extends mixture\nfixed Maths:\n{1}", "line 2: Maths is unreachable"),
        ("extends mixture\ndrop Math.*", "Math is in use but has no rules"),
        ("extends mixture\ndefine Math = 1", "line 2: Math is both a nonterminal and a definition"),
        ("#" * 200_001, "larger than 200,000 bytes"),
        ("fixed S:\0", "not UTF-8"),
    ],
    ids=lambda value: value[:30],
)
def test_mistakes_in_files(load, text, message):
    with pytest.raises(GrammarError, match=message):
        load(text)


def test_a_mistake_in_an_extended_file_names_that_file(load, tmp_path):
    (tmp_path / "base.grammar").write_text("fixed S:\n{1}\nnothing")
    with pytest.raises(GrammarError, match=r"^base\.grammar, line 3: nothing is not defined"):
        load("extends base.grammar")


@pytest.mark.parametrize(
    "lines",
    [
        "drop interval",
        "drop Interval.*\nfixed Interval:\n  1..9",
        "drop range*\nfixed Interval:\n  1..9",
        "fitted Start:\n  interval -> 1..9",
    ],
)
def test_a_family_that_is_out_of_use_may_be_too_large(tmp_path, lines):
    (tmp_path / "wide.grammar").write_text(f"extends independent\ndomain 1000\n{lines}\n")
    grammar = load_grammar(tmp_path / "wide.grammar")
    assert len(all_hypotheses(grammar)) == (44 if lines == "drop interval" else 45)
    assert len(grammar_from_text("stored", grammar.text).rules) == len(grammar.rules)


@pytest.mark.parametrize("lines", ["", "drop cubes", "drop range(1?*"])
def test_a_family_that_stays_in_use_may_not(tmp_path, lines):
    (tmp_path / "wide.grammar").write_text(f"extends independent\ndomain 1000\n{lines}\n")
    with pytest.raises(GrammarError, match=r"independent.grammar, line \d+: the family has 500,500 rules"):
        load_grammar(tmp_path / "wide.grammar")


def test_only_rules_in_use_count_towards_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("lotfit.model.grammar.building.MAX_RULES", 5100)
    spans = "fitted Start:\n  span -> Span\nfixed Span:\n  n..domain for n in 1..99\n"
    (tmp_path / "fewer.grammar").write_text(f"extends independent\ndrop interval\n{spans}")
    assert len(load_grammar(tmp_path / "fewer.grammar").rules) == 2 + 44 + 99
    (tmp_path / "more.grammar").write_text(f"extends independent\n{spans}")
    with pytest.raises(GrammarError, match="the grammar has more than"):
        load_grammar(tmp_path / "more.grammar")


def test_a_dropped_family_may_be_empty(tmp_path):
    (tmp_path / "base.grammar").write_text(
        "fitted Start:\n  low -> 1..5\n  from_{n} -> n..domain for n in 60..domain"
    )
    (tmp_path / "narrow.grammar").write_text("extends base.grammar\ndomain 50\ndrop from_*")
    assert [rule.name for rule in load_grammar(tmp_path / "narrow.grammar").rules] == ["low"]
