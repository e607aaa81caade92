"""Sum all a grammar's trees by meaning: of every size or up to max_nodes, and exactly if there is room."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lotfit import progress
from lotfit.errors import GrammarError
from lotfit.model.choices import Choices
from lotfit.model.grammar import Grammar
from lotfit.model.grammar.checks import within_recursion
from lotfit.model.language.operations import VALUE, Rule, item_variables
from lotfit.model.space.base import SpaceMethod
from lotfit.model.space.chart import Chart, TooLarge
from lotfit.model.space.closure import close_chart
from lotfit.model.space.explanations import explaining_trees, likely_outputs, telling_spans, whole_spans
from lotfit.model.space.hypotheses import Space
from lotfit.model.space.meanings import EvaluatedMeanings
from lotfit.model.space.summed import Guidance, SummedSpace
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

# Work is counted in values that are looked up, one for each way and input.
_MOST_WORK = 400_000_000
_WORK_OF_A_WAY = 20
# The most bits that the extensions of an exact sum may have together, and those of a sampled one.
_MOST_EXACT_BITS = 2_000_000_000
_MOST_BITS = 500_000_000
_MOST_CERTAIN = 20_000


@dataclass(frozen=True)
class Whole(SpaceMethod):
    # Whether max_nodes must hold even if the meanings are few.
    needs_limit: bool = False

    seconds_per_stimulus = 4e-6

    def build(self) -> SummedSpace:
        with progress.shown_as(f"Summing {self.grammar.name}"):
            if exact := self._exact:
                return exact.to_space(self.grammar.initial_theta)
            with progress.part(0.2, 0.8):
                guidance = self._guidance
            with progress.part(0.8, 1):
                space = self.sampled(guidance, 0).to_space(self.grammar.initial_theta)
        return replace(space, guidance=guidance)

    def rehearse(self) -> None:
        with progress.shown_as(f"Calling the primitives of {self.grammar.name}"):
            for number in range(0 if self._exact else 1 + OTHER_SUMS):
                with progress.part(number / (1 + OTHER_SUMS), (number + 1) / (1 + OTHER_SUMS)):
                    self.sampled(self._guidance, number)

    def sampled(self, guidance: Guidance, number: int) -> Summation:
        """Return one of several independent sums, in which what the evidence singles out is kept."""
        universe = self.grammar.universe
        extensions = min(BUDGET.extensions, _MOST_BITS // universe.size)
        return sum_by_sampling(
            guidance.certain,
            self.grammar.initial_theta,
            EvaluatedMeanings,
            lambda words, _, masses: universe.evidence.reach(words, masses),
            Budget(guidance.most_ways, extensions, BUDGET.ways),
            np.random.default_rng(number),
        )

    def with_likely_outputs(self) -> Choices:
        """Return the universe's choices, and whatever else its learner may well answer."""
        universe = self.grammar.universe
        assert universe.sequences, "other universes have only yes and no"
        spans = whole_spans(universe.sequences)
        with progress.shown_as("Finding the likely answers"):
            return universe.choices.widened(likely_outputs(self.grammar, spans, self._ways_for_each(spans)))

    def meaning(self, rule: Rule) -> Hashable:
        return effect(rule, self.evaluator, sums_commute=False)

    @cached_property
    def _exact(self) -> Summation | None:
        with progress.part(0, 0.2):
            return self._of_every_size() or self._within_limit[0]

    @cached_property
    def _within_limit(self) -> tuple[Summation | None, int]:
        """The exact sum if there is room for it, and about how many ways there is room for."""
        universe = self.grammar.universe
        meanings = EvaluatedMeanings(self.grammar)
        most_ways = min(MAX_WAYS, _MOST_WORK // self._work_a_way(universe.inputs))
        most_extensions = min(MAX_EXTENSIONS, _MOST_EXACT_BITS // universe.size)
        exact = sum_exactly(self.grammar, lambda *_: meanings, most_ways, most_extensions)
        return exact, min(BUDGET.chart, most_ways // 2, meanings.room)

    @cached_property
    def _guidance(self) -> Guidance:
        """Each sequence is searched for its explanations, if that reaches further than the sum itself."""
        most_ways = self._within_limit[1]
        universe = self.grammar.universe
        spans = telling_spans(universe.sequences, len(universe.choices)) if universe.sequences else []
        if not spans or self._ways_for_each(spans) < most_ways:
            return Guidance(Space.of_trees(self.grammar), most_ways)
        count = min(most_ways // 4, _MOST_CERTAIN)
        certain = explaining_trees(self.grammar, spans, self._ways_for_each(spans), count)
        return Guidance(certain, max(most_ways - len(certain.nodes) // 3, most_ways // 3))

    def _ways_for_each(self, spans: Sequence[slice]) -> int:
        return min(
            BUDGET.chart, _MOST_WORK // sum(self._work_a_way(span.stop - span.start) for span in spans)
        )

    def _work_a_way(self, inputs: int) -> int:
        """Truths that are held as bits take the same little time however many inputs there are."""
        has_values = any(symbol.kind == VALUE for symbol in self.grammar.nonterminals.values())
        return _WORK_OF_A_WAY + inputs * (has_values or bool(item_variables(self.grammar.rules)))

    def _of_every_size(self) -> Summation | None:
        if self.grammar.is_limit_firm or self.needs_limit or not (chart := chart_of_every_size(self.grammar)):
            return None
        recursions = [layer for layer in chart.sums.layers if layer.is_recursive]
        meanings = max((len(layer.targets()) for layer in recursions), default=0)
        if meanings > MOST_MEANINGS or len(chart.roots) > MAX_EXTENSIONS:
            return None
        limited = self._within_limit[0] if meanings > FEW_MEANINGS else None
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
