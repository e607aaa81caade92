"""List all the trees of a small grammar, by a chart in which no two trees count as meaning the same."""

from collections.abc import Hashable

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.grammar import Grammar
from lotfit.model.grammar.checks import MAX_ENUMERATED
from lotfit.model.language.operations import Rule
from lotfit.model.space.base import SpaceMethod
from lotfit.model.space.chart import fill_chart
from lotfit.model.space.hypotheses import Space
from lotfit.model.space.meanings import EvaluatedMeanings
from lotfit.model.space.twins import effect


class _TreesApart(EvaluatedMeanings):
    def __init__(self, grammar: Grammar) -> None:
        super().__init__(grammar)
        self._meaning_of_tree = np.zeros(1, np.int32)

    def apply(self, rules: np.ndarray, children: np.ndarray) -> np.ndarray:
        first = len(self._meaning_of_tree)
        self._meaning_of_tree = np.append(
            self._meaning_of_tree, super().apply(rules, self._meaning_of_tree[children])
        )
        return np.arange(first, len(self._meaning_of_tree), dtype=np.int32)

    def extensions(self, meanings: np.ndarray) -> np.ndarray:
        return meanings

    def words(self, extensions: np.ndarray) -> np.ndarray:
        return super().words(super().extensions(self._meaning_of_tree[extensions]))


def list_trees(grammar: Grammar) -> Space:
    """Return every tree that is not empty, in the order of its rules."""
    chart = fill_chart(grammar, _TreesApart(grammar), MAX_ENUMERATED * grammar.max_nodes)
    if not len(chart.roots):
        raise GrammarError(f"{grammar.start.place}: every hypothesis of the grammar is the empty set.")
    space = chart.best_trees(np.arange(len(chart.roots)), grammar.initial_theta)
    trees = space.padded()
    order = np.lexsort(trees.T[np.diff(space.offsets).max() - 1 :: -1])
    return Space.of_padded(grammar, trees[order].astype(np.int32), space.words[order])


class Enumerated(SpaceMethod):
    seconds_per_stimulus = 5e-7

    def build(self) -> Space:
        return list_trees(self.grammar)

    def meaning(self, rule: Rule) -> Hashable:
        return effect(rule, self.evaluator)
