"""Trees by their number of nodes, whatever they mean."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

import numpy as np

from lotfit.model.grammar import Grammar
from lotfit.model.space.hypotheses import Space


class Sizes:
    """The inside and outside masses under a weight for each rule, by nonterminal and number of nodes.

    `inside` is the mass of such subtrees. `outside` is that of all the whole trees with a gap for one, as a
    share of the mass of all whole trees.
    """

    def __init__(self, grammar: Grammar, weights: np.ndarray) -> None:
        self._length = grammar.max_nodes + 1
        self.shapes = {name: _shapes(grammar, name) for name in grammar.nonterminals}
        families = [
            (name, children, weights[rules].sum())
            for name, shapes in self.shapes.items()
            for children, rules in shapes.items()
        ]
        self.inside = {name: np.zeros(self._length) for name in grammar.nonterminals}
        for size in range(1, self._length):
            for name, children, weight in families:
                self.inside[name][size] += weight * self._with_root(children)[size]
        self.outside = {name: np.zeros(self._length) for name in grammar.nonterminals}
        self.outside[grammar.start.name][:] = 1 / self.inside[grammar.start.name].sum()
        gaps = [
            (name, child, weight * self._with_root(children[:place] + children[place + 1 :]))
            for name, children, weight in families
            for place, child in enumerate(children)
        ]
        for size in range(self._length - 2, 0, -1):
            for name, child, around in gaps:
                self.outside[child][size] += self.outside[name][size:] @ around[: self._length - size]

    def is_used(self, name: str, size: int) -> bool:
        """Whether a whole tree can have such a subtree."""
        return bool(self.inside[name][size] and self.outside[name][size])

    def _with_root(self, children: Sequence[str]) -> np.ndarray:
        """Return the mass of these subtrees together, by their number of nodes plus one."""
        root = np.eye(1, self._length, 1)[0]
        return reduce(
            lambda so_far, child: np.convolve(so_far, self.inside[child])[: self._length], children, root
        )


def _shapes(grammar: Grammar, name: str) -> dict[tuple[str, ...], np.ndarray]:
    """Group a nonterminal's rules by their children."""
    grouped = defaultdict(list)
    for rule in grammar.nonterminals[name].rules:
        grouped[grammar.rules[rule].children].append(rule)
    return {children: np.array(rules) for children, rules in grouped.items()}


class Subtrees:
    """The nodes of a space's trees. `children` has a column for each place, with -1 where there is none."""

    def __init__(self, space: Space) -> None:
        grammar = space.grammar
        self.rule = space.nodes.astype(np.int32)
        self._symbols = {name: number for number, name in enumerate(grammar.nonterminals)}
        arity = np.array([len(rule.children) for rule in grammar.rules])
        self.children = np.full((len(self.rule), arity.max()), -1, np.int32)
        size = np.ones(len(self.rule), np.int32)
        lengths = np.diff(space.offsets)
        for place in reversed(range(lengths.max(initial=0))):
            nodes = space.offsets[:-1][lengths > place] + place
            for child in range(arity.max()):
                nodes = nodes[arity[self.rule[nodes]] > child]
                self.children[nodes, child] = nodes + size[nodes]
                size[nodes] += size[self.children[nodes, child]]
        symbol = np.array([self._symbols[rule.nonterminal] for rule in grammar.rules], np.int32)
        self._level = size * len(self._symbols) + symbol[self.rule]

    def nodes_of(self, name: str, size: int) -> np.ndarray:
        return np.flatnonzero(self._level == size * len(self._symbols) + self._symbols[name])
