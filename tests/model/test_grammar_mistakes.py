"""Every mistake in a grammar gives one GrammarError that names its line."""

import random
import re

import pytest

from lotfit.errors import GrammarError
from lotfit.model.grammar import building
from lotfit.reading.grammars import load_grammar
from lotfit.universes import grammar_from_text

# What follows these two sound lines starts on line 3.
START = "fitted S:\nfine -> {1}\n"
NESTED_DEFINITIONS = "".join(f"\ndefine f{n}(a) = f{n + 1}(a)" for n in range(6)) + "\ndefine f6(a) = a"
WIDE_DEFINITIONS = "".join(f"\ndefine f{n} = max({', '.join([f'f{n + 1}'] * 30)})" for n in range(4))

MISTAKES = [
    ("Rul\nfixed Rule:\n{2}", 3, "Rul is not defined (did you mean Rule?)"),
    ("{x where prim(x)}", 3, "did you mean prime?"),
    ("S(2)", 3, "S is a nonterminal"),
    ("fixed T:\n{2}", 3, "T is unreachable"),
    ("union(A, B)\nfixed A:\ncomplement(A)\nfixed B:\nA", 4, "recursion of A never ends"),
    ("T\nfixed T:", 4, "T is in use but has no rules"),
    ("7", 3, "S stands for a set"),
    ("union(S, 3)", 3, "union takes (set, set), but is given (set, number)"),
    ("S or S", 3, "sets combine with union"),
    ("{1} if 2 > 1", 3, "'if' chooses between numbers"),
    ("1..x", 3, "cannot depend on x"),
    ("1..E\nfixed E:\nx", 3, "cannot depend on x"),
    ("{1.5}", 3, "not a whole number"),
    ("{x where sqrt(x) > 2}", 3, "for weights"),
    ("{N}\nfixed N:\nn for n in 1..200", 5, "101 never has a value from 0 to the ceiling"),
    ("a -> {200}", 3, "a has no member"),
    ("a -> {x where prime(x) == 1}", 3, "a has no member"),
    ("{x where 2 ^ 2 ^ x % 10 == 6}", 3, "passes 2 ^ 8192"),
    ("a -> {2} [0]", 3, "the weight of a is 0"),
    ("a -> {2} [-1]", 3, "the weight of a is -1"),
    ("a -> {2} [1 / 0]", 3, "the weight of a is undefined"),
    ("a -> {2} [exp(1000)]", 3, "the weight of a is too large"),
    ("a -> {2} [prime(1e999)]", 3, "passes 2 ^ 8192"),
    ("a -> {2} [prime(1e18)]", 3, "the weight of a is undefined"),
    ("a -> {2} [x]", 3, "x has no value"),
    ("a -> {2} [1..1e999]", 3, "must be a number"),
    ("a -> {2} [0,5]", 3, "',' is out of place"),
    ("{n} [1] for n in 1..2 [2]", 3, "two weights"),
    ("fine -> {2}", 3, "two rules named fine"),
    ("a -> {n} for n in 1..2", 3, "needs its indices"),
    ("a_{m} -> {n} for n in 1..2", 3, "not one of its indices"),
    ("my rule -> {2}", 3, "cannot name a rule"),
    ("{n} for n in 5..1", 3, "has 0 rules"),
    ("{n} for n in 1..2.5", 3, "whole numbers"),
    ("{n} for n in 1..2, n in 1..2", 3, "cannot be an index"),
    ("{n} for n in 1..9 if 1 in map(n, 1..3)", 3, "cannot depend on an index"),
    ("{1} | {2}", 3, "its own line"),
    ("a → {2}", 3, "the arrow is written ->"),
    ("{x where x = 2}", 3, "equality is written =="),
    ("map(x ** 2, 1..9)", 3, "a power is written ^"),
    ("union({1}, {2}", 3, "ends too soon"),
    ("fited T:", 3, "under a heading"),
    ("fitted S:", 3, "given twice"),
    ("fixed T prior 3:", 3, "has no prior"),
    ("prior 0.5", 3, "shape must be from 1"),
    ("domain 1001", 3, "from 2 to 1,000"),
    ("domain = 50", 3, "without = or :"),
    ("ceiling 100\ndomain 200", 4, "must be at least the domain"),
    ("drop", 3, "names of rules"),
    ("extends mixture", 3, "only in a file"),
    ("define unused(a) = b", 3, "b is not defined"),
    ("define f = S", 3, "pass it as an argument"),
    ("define S = 1", 3, "S is given twice"),
    ("{f(1)}\ndefine f(a) = f(a)", 3, "uses itself"),
    ("{f(1, 2)}\ndefine f(a) = a", 3, "takes 1 argument"),
]

OVERSIZE = [
    ("{n} for n in 1..2000000000", 3, "more than 2,000,000 combinations"),
    ("m..n for m in 1..1000, n in 1..1000", 3, "has 1,000,000 rules"),
    ("{n} for n in 1..500", 1, "the limit is 500"),
    ("T\nfixed T:\nt_{n} -> {" + "n + " * 20 + "n} for n in 1..100000", 5, "operations in all"),
    ("(" * 3000 + "{2}" + ")" * 3000, 3, "nested more than 60"),
    ("{" + "1, " * 3000 + "1}", 3, "longer than 8,000"),
    ("union(" + "S, " * 150 + "S)", 3, "more than 200 operations"),
    ("{f0(1)}" + NESTED_DEFINITIONS, 3, "more than 5 deep"),
    ("{f0}" + WIDE_DEFINITIONS + "\ndefine f4 = 1", 3, "more than 20,000 operations"),
    ("".join(f"fixed A{n}:\n" for n in range(3000)), 102, "more than 100 nonterminals"),
]


def check_refusal(text, line, message):
    with pytest.raises(GrammarError) as caught:
        grammar_from_text("g", text)
    assert re.findall(r"line (\d+):", str(caught.value)) == [str(line)]
    assert message in str(caught.value)


@pytest.mark.parametrize(("text", "line", "message"), MISTAKES)
def test_mistakes(text, line, message):
    check_refusal(START + text, line, message)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("# no heading\n{1}", 2, "under a heading"),
        ("fixed N:\n1", 1, "must stand for a set"),
        ("fixed S:\nunion(S, S)", 1, "never ends"),
        ("max_nodes 1\nfixed S:\nT\nfixed T:\n{1}", 2, "more nodes than max_nodes"),
    ],
)
def test_mistakes_at_the_start(text, line, message):
    check_refusal(text, line, message)


def test_an_empty_grammar():
    with pytest.raises(GrammarError, match="has no rules"):
        grammar_from_text("g", "# nothing\n")


@pytest.mark.parametrize(("text", "line", "message"), OVERSIZE, ids=[case[2] for case in OVERSIZE])
def test_oversize_is_refused_before_the_rules_are_built(monkeypatch, text, line, message):
    monkeypatch.setattr(building, "_assemble", lambda *_: pytest.fail("the rules were built"))
    check_refusal(START + text, line, message)


def test_damaged_grammars_load_or_name_a_line():
    words = re.findall(r"\w+|->|\.\.|==|\s+|.", load_grammar("compositional").text)
    rng = random.Random(0)
    messages = []
    for _ in range(400):
        damaged = words.copy()
        damaged[rng.randrange(len(words))] = rng.choice([*words, ""])
        try:
            grammar_from_text("g", "".join(damaged))
        except GrammarError as error:
            messages.append(str(error))
    assert len(messages) > 100
    assert [message for message in messages if not re.match(r"g, line \d+: [^\n]+$", message)] == []
