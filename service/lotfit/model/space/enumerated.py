"""A grammar with few enough trees has them all listed."""

from collections.abc import Hashable

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.extensions import words_from_bits
from lotfit.model.grammar.operations import Operation
from lotfit.model.grammar.overflow import check_overflow
from lotfit.model.grammar.rules import Rule
from lotfit.model.grammar.trees import enumerate_trees
from lotfit.model.space.base import SpaceMethod
from lotfit.model.space.hypotheses import Space
from lotfit.model.space.twins import effect


class Enumerated(SpaceMethod):
    is_complete = True
    seconds_per_stimulus = 5e-7

    def build(self) -> Space:
        grammar = self.grammar
        check_overflow(grammar, grammar.rules)
        listed = enumerate_trees(grammar)
        if not listed:
            raise GrammarError(f"{grammar.start.place}: every hypothesis of the grammar is the empty set.")
        nodes = np.array([rule for tree, _ in listed for rule in tree], dtype=np.int32)
        offsets = np.cumsum([0, *(len(tree) for tree, _ in listed)])
        words = words_from_bits([bits for _, bits in listed], grammar.universe.size)
        return Space(grammar, nodes, offsets, words)

    def meaning(self, rule: Rule) -> Hashable:
        return effect(rule, _content)


def _content(constant: Operation) -> Hashable:
    value = constant.value
    return value if isinstance(value, int) else np.asarray(value).tobytes()
