"""Checks of a grammar as a whole, and the count of its trees."""

from collections import Counter

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.grammar.grammar import Grammar
from lotfit.model.language.lowering import noun_for
from lotfit.model.language.operations import EACH, Rule, item_variables, nonterminals_using

MAX_ENUMERATED = 600_000


def check_grammar(grammar: Grammar) -> None:
    start = grammar.start
    if (noun := noun_for(grammar.universe.start_kind)) != noun_for(start.kind):
        raise GrammarError(f"{start.place}: the first nonterminal, {start.name}, must stand for a {noun}.")
    for variable in item_variables(grammar.rules):
        if start.name in nonterminals_using(variable, grammar.rules):
            raise GrammarError(
                f"{start.place}: a tree may speak of {variable.removeprefix(EACH)} outside the map, filter "
                "or quantifier that binds it. Give the rules that use it a nonterminal of their own."
            )
    if not tree_count(grammar):
        raise GrammarError(f"{start.place}: every tree has more nodes than max_nodes, {grammar.max_nodes}.")


def _rule_shapes(grammar: Grammar) -> Counter[tuple[str, tuple[str, ...]]]:
    return Counter((rule.nonterminal, rule.children) for rule in grammar.rules)


def tree_count(grammar: Grammar) -> float:
    """Count the derivations within max_nodes, those with an empty extension included."""
    shapes = _rule_shapes(grammar)
    limit = grammar.max_nodes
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


def rules_of_larger_trees(grammar: Grammar) -> list[Rule]:
    """Return the rules that occur in any tree with more nodes than max_nodes."""
    shapes = _rule_shapes(grammar)
    beyond = grammar.max_nodes + 1
    # The most nodes in a nonterminal's subtree, and in the rest of a tree around it, counted up to `beyond`.
    inside = dict.fromkeys(grammar.nonterminals, 0)
    outside = dict.fromkeys(grammar.nonterminals, 0)

    def largest(children: tuple[str, ...]) -> int:
        return 1 + sum(inside[child] for child in children)

    for _ in range(beyond):
        for name, children in shapes:
            inside[name] = min(max(inside[name], largest(children)), beyond)
    for _ in range(beyond):
        for name, children in shapes:
            for child in children:
                outside[child] = max(outside[child], outside[name] + largest(children) - inside[child])
    return [rule for rule in grammar.rules if outside[rule.nonterminal] + largest(rule.children) >= beyond]


def descendants(grammar: Grammar) -> dict[str, set[str]]:
    """Return the nonterminals that can lie below each one in a tree."""
    below: dict[str, set[str]] = {name: set() for name in grammar.nonterminals}
    for name, children in _rule_shapes(grammar):
        below[name].update(children)
    for middle in below:
        for found in below.values():
            if middle in found:
                found |= below[middle]
    return below


def groups_in_order(grammar: Grammar) -> list[list[str]]:
    """Group the nonterminals that lead to one another. A group comes after all that it leads to."""
    groups: dict[frozenset[str], list[str]] = {}
    for name, below in descendants(grammar).items():
        groups.setdefault(frozenset({name, *below}), []).append(name)
    return [groups[reached] for reached in sorted(groups, key=len)]


def within_recursion(grammar: Grammar) -> set[str]:
    """Return the nonterminals that a tree can use any number of times."""
    return set().union(*(below for name, below in descendants(grammar).items() if name in below))


def is_searched(grammar: Grammar) -> bool:
    """Say whether the grammar takes the paper's search, because it has too many trees to list."""
    has_many = bool(within_recursion(grammar)) or tree_count(grammar) > MAX_ENUMERATED
    return grammar.universe.has_search and has_many
