"""Trees of a grammar. A tree is its rules' positions in the grammar, in prefix order."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.extensions import members_from_words
from lotfit.model.grammar.grammar import Grammar
from lotfit.model.language import syntax
from lotfit.model.language.evaluation import Evaluator
from lotfit.model.language.operations import CHILD, SET, VALUE, Operation, Rule
from lotfit.model.language.statements import located

_SAMPLING_TRIES = 20_000


def extension_of(grammar: Grammar, tree: Sequence[int], evaluator: Evaluator | None = None) -> np.ndarray:
    """Return the tree's members."""
    evaluator = evaluator or Evaluator(grammar.universe)
    arrays: list[np.ndarray] = []
    for rule in (grammar.rules[index] for index in reversed(tree)):
        with located(rule.place):
            children = [arrays.pop() for _ in rule.children]
            arrays.append(evaluator.evaluate(rule.operation, children, evaluator.indices_of([rule])))
    return members_from_words(grammar.universe.choices.words(evaluator, arrays[0]), grammar.universe.size)[0]


def evaluate_text(grammar: Grammar, text: str) -> np.ndarray:
    """Return the members of a set, whose expression may use the grammar's definitions and named sets."""
    with located("The expression"):
        if grammar.start.kind != SET:
            raise GrammarError("only sets of numbers can be worked out without a dataset")
        expression = syntax.parse_expression(text)
        own = grammar.calls.primitives if grammar.calls else {}
        lowering = replace(grammar.universe.lowering(), definitions=grammar.definitions, own=own)
        sets = _named_sets(grammar, set(syntax.names(expression)) - lowering.words().keys())
        operation = lowering.lower(
            expression, {name: Operation(CHILD, at, SET) for at, name in enumerate(sets)}
        )
        if operation.kind != SET:
            raise GrammarError("this is a number, not a set; try map(..., 1..domain)")
        words = Evaluator(grammar.universe).evaluate(operation, list(sets.values()))
    return members_from_words(words, grammar.universe.size).ravel()


def _named_sets(grammar: Grammar, names: set[str]) -> dict[str, np.ndarray]:
    evaluator = Evaluator(grammar.universe)
    sets: dict[str, np.ndarray] = {}
    homes: dict[str, str] = {}
    for rule in (rule for rule in grammar.rules if rule.name in names and rule.operation.kind == SET):
        if not rule.children:
            (bits,) = map(evaluator.bits, evaluator.for_family(rule.operation, [rule]))
            home = homes.setdefault(rule.name, rule.nonterminal)
            if not np.array_equal(sets.setdefault(rule.name, bits), bits):
                raise GrammarError(f"{rule.name} is one set in {home} and another in {rule.nonterminal}")
    return sets


def _is_known_by_name(rule: Rule) -> bool:
    return not rule.children and (rule.operation.kind != VALUE or rule.name in rule.indices.values())


class Describer:
    """Writes trees as expressions. A childless rule that gives a set or a truth is written as its name."""

    def __init__(self, grammar: Grammar) -> None:
        self._rules = grammar.rules
        self._template = cache(self._make_template)

    def __call__(self, tree: Sequence[int]) -> str:
        # Each entry is a subtree's text in two forms: plain, and bracketed if needed as an operand.
        written: list[tuple[str, str]] = []
        for index in reversed(tree):
            template, beside_operator, compound = self._template(index)
            if template is not None:
                text = template % tuple([written.pop()[beside] for beside in beside_operator])
                written.append((text, f"({text})" if compound else text))
        return written[0][0]

    def _make_template(self, index: int) -> tuple[str | None, list[bool], bool]:
        rule = self._rules[index]
        if rule.operation.form == CHILD and rule.body.form == "name":
            return None, [], False
        if _is_known_by_name(rule):
            return rule.name.replace("%", "%%"), [], False
        beside_operator: list[bool] = []

        def name_text(name: str, as_operand: bool) -> str:
            if name not in rule.children:
                return syntax.index_or_name(name, as_operand, rule.indices)
            beside_operator.append(as_operand)
            return "\0"

        text = syntax.write(rule.body, name_text).replace("%", "%%").replace("\0", "%s")
        return text, beside_operator, syntax.is_compound(rule.body)


def sample_tree(grammar: Grammar, rng: np.random.Generator) -> list[int]:
    """Draw a hypothesis from the prior, under the initial weights."""
    evaluator = Evaluator(grammar.universe)
    cumulative = {
        name: np.cumsum(grammar.initial_probabilities[symbol.rules])[:-1]
        for name, symbol in grammar.nonterminals.items()
    }
    for _ in range(_SAMPLING_TRIES):
        tree: list[int] = []
        pending = [grammar.start.name]
        while pending and len(tree) < grammar.max_nodes:
            name = pending.pop()
            tree.append(grammar.nonterminals[name].rules[np.searchsorted(cumulative[name], rng.random())])
            pending += reversed(grammar.rules[tree[-1]].children)
        if not pending and (grammar.universe.allows_empty or extension_of(grammar, tree, evaluator).any()):
            return tree
    raise GrammarError(
        f"{grammar.start.place}: none of {_SAMPLING_TRIES:,} trees drawn from the grammar "
        "ended within max_nodes with a non-empty set."
    )
