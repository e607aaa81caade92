"""Trees of a grammar. A tree is its rules' positions in the grammar, in prefix order."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.grammar import syntax
from lotfit.model.grammar.checks import fewest_nodes
from lotfit.model.grammar.lowering import Lowering
from lotfit.model.grammar.operations import CHILD, Operation
from lotfit.model.grammar.overflow import check_expression
from lotfit.model.grammar.primitives import SET
from lotfit.model.grammar.rules import Grammar, Rule
from lotfit.model.grammar.statements import located
from lotfit.model.grammar.truths import Truths

Tree = tuple[int, ...]

_SAMPLING_TRIES = 20_000


def extension_of(grammar: Grammar, tree: Sequence[int]) -> int:
    values: list[Any] = []
    truths = grammar.objects and Truths(grammar.objects)
    for index in reversed(tree):
        operation, children = (
            grammar.rules[index].operation,
            [values.pop() for _ in grammar.rules[index].children],
        )
        values.append(
            truths.of(operation, children)
            if truths
            else operation.evaluate(children, grammar.domain, grammar.ceiling)
        )
    return int.from_bytes((values[0][0] & truths.present[0]).tobytes(), "little") if truths else values[0]


def evaluate_text(grammar: Grammar, text: str) -> int:
    """Return the extension of an expression, which may use the grammar's definitions and named sets."""
    with located("The expression"):
        if grammar.objects:
            raise GrammarError("only sets of numbers can be worked out without a dataset")
        expression = syntax.parse_expression(text)
        lowering = Lowering(grammar.domain, grammar.ceiling, grammar.definitions)
        operation = lowering.lower(expression, _named_sets(grammar, set(syntax.names(expression))))
        if operation.kind != SET:
            raise GrammarError("this is a number, not a set; try map(..., 1..domain)")
        check_expression(grammar, operation)
    return operation.value


def _named_sets(grammar: Grammar, names: set[str]) -> dict[str, Operation]:
    wanted = names - {"x", "domain"}
    found: dict[str, Rule] = {}
    for rule in (rule for rule in grammar.rules if rule.name in wanted):
        if _is_named_set(rule):
            first = found.setdefault(rule.name, rule)
            if first.operation.value != rule.operation.value:
                raise GrammarError(
                    f"{rule.name} is one set in {first.nonterminal} and another in {rule.nonterminal}"
                )
    return {name: rule.operation for name, rule in found.items()}


def _is_named_set(rule: Rule) -> bool:
    return not rule.children and rule.operation.kind == SET


class Describer:
    """Writes trees as expressions. A rule that gives a set and has no children is written as its name."""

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
        if rule.operation.name == CHILD and rule.body.form == "name":
            return None, [], False
        if _is_named_set(rule):
            return rule.name.replace("%", "%%"), [], False
        beside_operator: list[bool] = []

        def name_text(name: str, as_operand: bool) -> str:
            if name not in rule.children:
                return syntax.index_or_name(name, as_operand, rule.indices)
            beside_operator.append(as_operand)
            return "\0"

        text = syntax.write(rule.body, name_text).replace("%", "%%").replace("\0", "%s")
        return text, beside_operator, syntax.is_compound(rule.body)


def enumerate_trees(grammar: Grammar) -> list[tuple[Tree, int]]:
    """List every tree within max_nodes that has a non-empty extension, with that extension."""
    fewest = fewest_nodes(grammar)

    @cache
    def expand(name: str, budget: int) -> list[tuple[Tree, Any]]:
        found: list[tuple[Tree, Any]] = []
        for index in grammar.nonterminals[name].rules if budget > 0 else ():
            rule = grammar.rules[index]
            partial: list[tuple[Tree, tuple]] = [((index,), ())]
            for place, child in enumerate(rule.children, start=1):
                # Leaving room for the later children avoids listing beginnings that cannot be finished.
                room = budget - sum(fewest[later] for later in rule.children[place:])
                partial = [
                    (tree + subtree, (*values, value))
                    for tree, values in partial
                    for subtree, value in expand(child, room - len(tree))
                ]
            evaluate = rule.operation.evaluate
            found += [(tree, evaluate(values, grammar.domain, grammar.ceiling)) for tree, values in partial]
        return found

    return [(tree, bits) for tree, bits in expand(grammar.start.name, grammar.max_nodes) if bits]


def sample_tree(grammar: Grammar, rng: np.random.Generator) -> tuple[Tree, int]:
    """Draw a hypothesis from the prior, under the initial weights."""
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
        if not pending and ((bits := extension_of(grammar, tree)) or grammar.universe.allows_empty):
            return tuple(tree), bits
    raise GrammarError(
        f"{grammar.start.place}: none of {_SAMPLING_TRIES:,} trees drawn from the grammar "
        "ended within max_nodes with a non-empty set."
    )
