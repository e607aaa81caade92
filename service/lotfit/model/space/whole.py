"""Sum all a grammar's trees by meaning: of every size or up to max_nodes, and exactly if there is room."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.evidence.labels import Labels
from lotfit.model.grammar import Grammar
from lotfit.model.grammar.checks import within_recursion
from lotfit.model.language.operations import Rule
from lotfit.model.space.base import SpaceMethod
from lotfit.model.space.chart import Chart, TooLarge
from lotfit.model.space.closure import close_chart
from lotfit.model.space.hypotheses import Space
from lotfit.model.space.meanings import EvaluatedMeanings
from lotfit.model.space.summing import Budget, Summation, sum_by_sampling, sum_chart, sum_exactly
from lotfit.model.space.twins import effect

MAX_WAYS = 8_000_000
MAX_EXTENSIONS = 500_000
MAX_WAYS_OF_EVERY_SIZE = 1_000_000
# Every gradient solves for a recursion's meanings, in a time that grows as their cube. A few are always worth
# that, and up to the most are if the limit would hide a concept.
FEW_MEANINGS = 256
MOST_MEANINGS = 1024
BUDGET = Budget(chart=3_000_000, extensions=20_000, ways=300_000)
# A sampled sum is made this many more times, to see how much that moves a fit.
OTHER_SUMS = 4


@dataclass(frozen=True)
class Whole(SpaceMethod):
    # Whether max_nodes must hold even if the meanings are few.
    needs_limit: bool = False

    seconds_per_stimulus = 4e-6

    def build(self) -> Space:
        summed = self._of_every_size() or self._within_limit or self.sampled(0)
        return summed.to_space(self.grammar.initial_theta)

    def rehearse(self) -> None:
        if not (self._of_every_size() or self._within_limit):
            for number in range(1 + OTHER_SUMS):
                self.sampled(number)

    def sampled(self, number: int) -> Summation:
        """Return one of several independent sums, in which what the labels single out is sure to be kept."""
        grammar = self.grammar
        labels = grammar.universe.evidence
        assert isinstance(labels, Labels), "example sets take a search"
        nothing = Space(grammar, np.empty(0, np.int32), np.zeros(1, int), np.empty((0, 1), np.uint64))
        rng = np.random.default_rng(number)
        return sum_by_sampling(
            nothing,
            grammar.initial_theta,
            EvaluatedMeanings,
            lambda words, _, masses: labels.reach(words, masses),
            BUDGET,
            rng,
        )

    def meaning(self, rule: Rule) -> Hashable:
        return effect(rule, self.evaluator, sums_commute=False)

    @cached_property
    def _within_limit(self) -> Summation | None:
        return sum_exactly(self.grammar, EvaluatedMeanings, MAX_WAYS, MAX_EXTENSIONS)

    def _of_every_size(self) -> Summation | None:
        if self.grammar.is_limit_firm or self.needs_limit or not (chart := chart_of_every_size(self.grammar)):
            return None
        recursions = [layer for layer in chart.sums.layers if layer.is_recursive]
        meanings = max((len(layer.targets()) for layer in recursions), default=0)
        if meanings > MOST_MEANINGS or len(chart.roots) > MAX_EXTENSIONS:
            return None
        limited = self._within_limit if meanings > FEW_MEANINGS else None
        return None if limited and len(limited.chosen) == len(chart.roots) else sum_chart(chart)


def chart_of_every_size(grammar: Grammar) -> Chart | None:
    """Return None if the grammar has too many meanings, or if any of them cannot be worked out.

    A value may grow too large only beyond max_nodes. A fault within it shows when those trees are summed.
    """
    try:
        return close_chart(grammar, EvaluatedMeanings(grammar), MAX_WAYS_OF_EVERY_SIZE)
    except (TooLarge, GrammarError):
        return None


def needs_limit(grammar: Grammar, vary: Sequence[str]) -> bool:
    """Trees are grouped by how often they use the rules that vary by person, so that must have an end."""
    return not grammar.is_limit_firm and not within_recursion(grammar).isdisjoint(vary)
