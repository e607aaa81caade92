"""A grammar with too many trees to list gets the best that a search finds for each stimulus."""

import math
from collections.abc import Hashable

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.language.operations import SET, Operation, Rule
from lotfit.model.language.statements import located
from lotfit.model.space.base import SpaceMethod

_MOST_ELEMENTS = 50_000_000
_WAYS_AT_ONCE = 5000


class Searched(SpaceMethod):
    needs_search = True
    seconds_per_stimulus = 4e-6

    def build(self) -> None:
        return None

    def meaning(self, rule: Rule) -> Hashable:
        # The search may find a tree and miss its twin, so no two rules are interchangeable.
        return rule.name

    def rehearse(self) -> None:
        """A search may go anywhere, so each rule is tried on all that its children can be at each x."""
        grammar = self.grammar
        evaluator = self.evaluator
        inputs = np.arange(grammar.universe.inputs)
        # Each nonterminal's pairs of a value's code and an x, as code * inputs + x. A set needs none.
        reached = {name: np.empty(0, np.int64) for name in grammar.nonterminals}
        sizes = None
        while sizes != (sizes := [len(pairs) for pairs in reached.values()]):
            for rule in grammar.rules:
                if rule.operation.kind == SET and not self._calls_primitive(rule.operation):
                    continue
                for codes in self._outcomes(rule, reached):
                    if rule.operation.kind != SET:
                        pairs = evaluator.codes(codes)[:, 0].astype(np.int64) * len(inputs) + inputs
                        reached[rule.nonterminal] = np.union1d(reached[rule.nonterminal], pairs)

    def _calls_primitive(self, operation: Operation) -> bool:
        own = self.grammar.calls.primitives.values() if self.grammar.calls else ()
        return any(step.value in own for step in operation.steps() if step.name)

    def _outcomes(self, rule: Rule, reached: dict[str, np.ndarray]) -> list[np.ndarray]:
        evaluator = self.evaluator
        options = [self._options(name, reached[name]) for name in rule.children]
        ways = math.prod(map(len, options))
        with located(rule.place):
            if ways * self.grammar.universe.inputs > _MOST_ELEMENTS:
                raise GrammarError(
                    "with --primitives, a searched rule may have only a few numbers as children; split it"
                )
            parts = np.array_split(np.arange(ways), ways // _WAYS_AT_ONCE + 1) if ways else []
            chosen = [np.unravel_index(part, list(map(len, options))) if options else () for part in parts]
            children = [[rows[at] for rows, at in zip(options, places, strict=True)] for places in chosen]
            return [
                evaluator.evaluate(rule.operation, given, evaluator.indices_of([rule])) for given in children
            ]

    def _options(self, name: str, pairs: np.ndarray) -> np.ndarray:
        """Return rows that between them give the nonterminal each of its values at each x."""
        inputs = self.grammar.universe.inputs
        if self.grammar.nonterminals[name].kind == SET:
            return self.evaluator.bits(self.evaluator.encode([0, 1])[:, None, None])
        codes, code = np.unique(pairs // inputs, return_inverse=True)
        rows = np.zeros((len(codes), 1, inputs), np.int32)
        rows[code, 0, pairs % inputs] = codes[code]
        return rows
