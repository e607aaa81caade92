"""Checks of a grammar as a whole, and the count of its trees."""

from collections import Counter

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.grammar.lowering import RANGE_USES_X
from lotfit.model.grammar.primitives import SET
from lotfit.model.grammar.rules import Grammar, Rule
from lotfit.model.grammar.truths import uses_y

MAX_ENUMERATED = 600_000


def check_grammar(grammar: Grammar) -> None:
    start = grammar.start
    if start.kind != SET:
        raise GrammarError(f"{start.place}: the first nonterminal, {start.name}, must stand for a set.")
    if not grammar.objects:
        _check_ranges(grammar)
    elif start.name in using_y(grammar):
        raise GrammarError(f"{start.place}: a tree may speak of y outside a quantifier, such as some(...).")
    if not tree_count(grammar):
        raise GrammarError(f"{start.place}: every tree has more nodes than max_nodes, {grammar.max_nodes}.")


def _check_ranges(grammar: Grammar) -> None:
    """Raise an error if an end of a range can depend on x through a nonterminal."""
    using_x: set[str] = set()

    def uses_x(rule: Rule, operation_index: int = -1) -> bool:
        return rule.operation.walk()[operation_index].uses_x(lambda child: rule.children[child] in using_x)

    numeric = [rule for rule in grammar.rules if rule.operation.kind != SET]
    while found := {rule.nonterminal for rule in numeric if rule.nonterminal not in using_x and uses_x(rule)}:
        using_x |= found
    for rule in (rule for rule in grammar.rules if rule.children):
        steps = rule.operation.walk()
        ends = [steps.index(end) for step in steps if step.name == "range" for end in step.arguments]
        if any(uses_x(rule, end) for end in ends):
            raise GrammarError(f"{rule.place}: {RANGE_USES_X}.")


def using_y(grammar: Grammar) -> set[str]:
    """Return the nonterminals that may speak of y outside a quantifier."""
    found: set[str] = set()

    def speaks_of_y(rule: Rule) -> bool:
        return uses_y(rule.operation, lambda child: rule.children[child] in found)

    while new := {rule.nonterminal for rule in grammar.rules if speaks_of_y(rule)} - found:
        found |= new
    return found


def _rule_shapes(grammar: Grammar) -> Counter[tuple[str, tuple[str, ...]]]:
    return Counter((rule.nonterminal, rule.children) for rule in grammar.rules)


def tree_count(grammar: Grammar) -> float:
    """Count the derivations within max_nodes, those with an empty extension included."""
    shapes, limit = _rule_shapes(grammar), grammar.max_nodes
    by_size = {name: np.zeros(limit + 1) for name in grammar.nonterminals}
    for _ in range(limit):
        grown = {name: np.zeros(limit + 1) for name in by_size}
        for (name, children), rules in shapes.items():
            counts = rules * np.eye(1, limit + 1, 1)[0]
            for child in children:
                counts = np.minimum(np.convolve(counts, by_size[child])[: limit + 1], 1e100)
            grown[name] += counts
        by_size = grown
    return float(by_size[grammar.start.name].sum())


def fewest_nodes(grammar: Grammar) -> dict[str, int]:
    """Return the size of each nonterminal's smallest tree, or max_nodes + 1 if that is less."""
    shapes = _rule_shapes(grammar)
    fewest = dict.fromkeys(grammar.nonterminals, grammar.max_nodes + 1)
    for _ in grammar.nonterminals:
        for name, children in shapes:
            fewest[name] = min(fewest[name], 1 + sum(fewest[child] for child in children))
    return fewest


def is_recursive(grammar: Grammar) -> bool:
    shapes = _rule_shapes(grammar)
    open_names = set(grammar.nonterminals)
    while True:
        still_open = {name for name, children in shapes if open_names.intersection(children)}
        if still_open == open_names:
            return bool(open_names)
        open_names = still_open


def is_searched(grammar: Grammar) -> bool:
    """Say whether the grammar has too many trees to list."""
    return is_recursive(grammar) or tree_count(grammar) > MAX_ENUMERATED
