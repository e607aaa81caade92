"""A chart of the trees of every size, whose entries are known by their nonterminal and meaning alone."""

import math

import numpy as np

from lotfit.model.grammar import Grammar
from lotfit.model.grammar.checks import groups_in_order
from lotfit.model.space.chart import Chart, Meanings, TooLarge
from lotfit.model.space.sums import ONE, Sums, Ways

# A recursion such as a + 1 gives only a few new meanings in each round, but never ends.
_MOST_IN_A_RECURSION = 2048


def close_chart(grammar: Grammar, meanings: Meanings, most_ways: int) -> Chart:
    """Apply the rules until they give no new meaning. Raise TooLarge if that takes more than `most_ways`."""
    places = 1 + max(1, *(len(rule.children) for rule in grammar.rules))
    known = {name: np.empty(0, np.int32) for name in grammar.nonterminals}
    # A nonterminal's entries lie side by side from its first, in the order of their meanings.
    first: dict[str, int] = {}
    size = 1 + len(grammar.rules)
    layers = []
    for group in groups_in_order(grammar):
        made = _close_group(grammar, group, meanings, known, most_ways)
        for name in group:
            first[name] = size
            size += len(known[name])
        parts = []
        for index, (children, meaning) in made.items():
            rule = grammar.rules[index]
            operands = np.full((len(meaning), places), ONE, np.int32)
            operands[:, 0] = 1 + index
            for place, name in enumerate(rule.children):
                operands[:, 1 + place] = first[name] + np.searchsorted(known[name], children[:, place])
            target = first[rule.nonterminal] + np.searchsorted(known[rule.nonterminal], meaning)
            parts.append(Ways(target.astype(np.int32), operands, np.ones(len(target), np.float32)))
        layers.append(Ways.joined(parts))
        most_ways -= len(layers[-1].target)
    whole = known[grammar.start.name]
    extensions, extension = np.unique(meanings.extensions(whole), return_inverse=True)
    operands = np.full((len(whole), places), ONE, np.int32)
    operands[:, 1] = first[grammar.start.name] + np.arange(len(whole))
    layers.append(Ways((size + extension).astype(np.int32), operands, np.ones(len(whole), np.float32)))
    words = meanings.words(extensions)
    kept = np.flatnonzero(words.any(axis=1) | grammar.universe.allows_empty)
    return Chart(grammar, Sums(layers, size + len(extensions)), size + kept, words[kept], 0, True)


def _close_group(
    grammar: Grammar, group: list[str], meanings: Meanings, known: dict[str, np.ndarray], most_ways: int
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """Add the group's meanings to `known`. Return for each rule its rows of children, and what they make."""
    rules = {index: grammar.rules[index] for name in group for index in grammar.nonterminals[name].rules}
    made: dict[int, tuple[np.ndarray, np.ndarray]] = {}
    is_recursive = any(child in group for rule in rules.values() for child in rule.children)
    while True:
        ways = {index: math.prod(len(known[name]) for name in rules[index].children) for index in rules}
        if sum(ways.values()) > most_ways:
            raise TooLarge
        behind = [index for index in rules if ways[index] > (len(made[index][1]) if index in made else 0)]
        if not behind:
            return made
        if any(len(known[name]) > _MOST_IN_A_RECURSION for name in group if is_recursive):
            raise TooLarge
        for index in behind:
            children = _combinations([known[name] for name in rules[index].children])
            made[index] = children, meanings.apply(np.full(len(children), index), children)
        for index in behind:
            name = rules[index].nonterminal
            known[name] = np.union1d(known[name], made[index][1])


def _combinations(choices: list[np.ndarray]) -> np.ndarray:
    """Return a row for each way to take one item of each array."""
    rows = np.empty((1, 0), np.int32)
    for items in choices:
        rows = np.column_stack([rows.repeat(len(items), axis=0), np.tile(items, len(rows))])
    return rows
