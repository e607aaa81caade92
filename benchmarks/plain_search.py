"""The baseline for the search: the compositional grammar's tree sampler in plain Python."""

import heapq
import math
import random
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from lotfit.model.grammar import Grammar
from tests.plain import compositional_value

# A tree is its rule's position, followed by its subtrees.
Tree = tuple[Any, ...]


class PlainSampler:
    def __init__(self, grammar: Grammar, seed: int) -> None:
        self._grammar = grammar
        self._random = random.Random(seed)
        self._probabilities = grammar.initial_probabilities.tolist()
        self._choices = {
            name: (symbol.rules, list(accumulate(self._probabilities[rule] for rule in symbol.rules)))
            for name, symbol in grammar.nonterminals.items()
        }

    def _generate(self, name: str) -> Tree:
        rules, weights = self._choices[name]
        rule = self._random.choices(rules, cum_weights=weights)[0]
        return (rule, *map(self._generate, self._grammar.rules[rule].children))

    def _nodes(self, tree: Tree) -> list[Tree]:
        return [tree, *(node for child in tree[1:] for node in self._nodes(child))]

    def _replaced(self, tree: Tree, old: Tree, new: Tree) -> Tree:
        return new if tree is old else (tree[0], *(self._replaced(child, old, new) for child in tree[1:]))

    def _likelihood(self, nodes: list[Tree], examples: Sequence[int]) -> float:
        if len(nodes) > self._grammar.max_nodes:
            return 0.0
        members = compositional_value(self._grammar.rules[node[0]].name for node in nodes)
        return math.prod(0.9 * (d in members) / len(members) + 0.001 for d in examples) if members else 0.0

    def _visits(self, examples: Sequence[int], steps: int) -> Iterator[tuple[list[Tree], float]]:
        nodes = self._nodes(self._generate(self._grammar.start.name))
        likelihood = 0.0
        for _ in range(steps):
            old = self._random.choice(nodes)
            new = self._generate(self._grammar.rules[old[0]].nonterminal)
            proposal = self._nodes(self._replaced(nodes[0], old, new))
            proposed = self._likelihood(proposal, examples)
            if self._random.random() * likelihood * len(proposal) < proposed * len(nodes):
                nodes = proposal
                likelihood = proposed
                yield nodes, likelihood

    def best(self, examples: Sequence[int], steps: int, keep: int) -> list[Tree]:
        scores = {
            nodes[0]: likelihood * math.prod(self._probabilities[node[0]] for node in nodes)
            for nodes, likelihood in self._visits(examples, steps)
        }
        return heapq.nlargest(keep, scores, key=scores.__getitem__)
