"""A grammar of objects has its trees summed by meaning, exactly: of every size, or up to its max_nodes."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from lotfit.errors import GrammarError
from lotfit.model.grammar import Grammar
from lotfit.model.grammar.checks import within_recursion
from lotfit.model.grammar.operations import Operation
from lotfit.model.grammar.rules import Rule
from lotfit.model.grammar.truths import Truths
from lotfit.model.space.base import SpaceMethod
from lotfit.model.space.chart import Chart, TooLarge
from lotfit.model.space.closure import close_chart
from lotfit.model.space.hypotheses import Space
from lotfit.model.space.object_meanings import MAX_BYTES, ObjectMeanings
from lotfit.model.space.summing import Summation, sum_chart, sum_exactly
from lotfit.model.space.twins import effect

MAX_WAYS, MAX_EXTENSIONS = 8_000_000, 500_000
MAX_WAYS_OF_EVERY_SIZE = 1_000_000
# Every gradient solves for a recursion's meanings, in a time that grows as their cube. A few are always worth
# that, and up to the most are if the limit would hide a concept.
FEW_MEANINGS, MOST_MEANINGS = 256, 1024


@dataclass(frozen=True)
class Whole(SpaceMethod):
    # Whether max_nodes must hold even if the meanings are few.
    needs_limit: bool = False

    is_complete = True
    seconds_per_stimulus = 4e-6

    def build(self) -> Space:
        grammar = self.grammar
        if (summed := self._of_every_size() or self._within_limit) is None:
            raise GrammarError(
                f"With these objects, the grammar has too many meanings to sum. The limits are "
                f"{MAX_EXTENSIONS:,} extensions, {MAX_BYTES // 10**6} MB for them, and {MAX_WAYS:,} ways to "
                f"make them. Derive a smaller one, in a file that extends it and has the line "
                f"'max_nodes {max(grammar.max_nodes - 3, 1)}'."
            )
        return summed.to_space(grammar.initial_theta)

    def meaning(self, rule: Rule) -> Hashable:
        return effect(rule, self._truth)

    @cached_property
    def _within_limit(self) -> Summation | None:
        return sum_exactly(self.grammar, ObjectMeanings, MAX_WAYS, MAX_EXTENSIONS)

    def _of_every_size(self) -> Summation | None:
        if (
            self.grammar.is_limit_firm
            or self.needs_limit
            or (chart := chart_of_every_size(self.grammar)) is None
        ):
            return None
        recursions = [layer for layer in chart.sums.layers if layer.is_recursive]
        meanings = max((len(layer.targets()) for layer in recursions), default=0)
        if meanings > MOST_MEANINGS or len(chart.roots) > MAX_EXTENSIONS:
            return None
        limited = self._within_limit if meanings > FEW_MEANINGS else None
        return None if limited and len(limited.chosen) == len(chart.roots) else sum_chart(chart)

    @cached_property
    def _truths(self) -> Truths:
        assert self.grammar.objects, "the grammar is of objects"
        return Truths(self.grammar.objects)

    def _truth(self, operation: Operation) -> bytes:
        return (self._truths.of(operation, ()) & self._truths.present).tobytes()


def chart_of_every_size(grammar: Grammar) -> Chart | None:
    """Return None if the grammar has too many meanings."""
    try:
        return close_chart(grammar, ObjectMeanings(grammar, MAX_WAYS_OF_EVERY_SIZE), MAX_WAYS_OF_EVERY_SIZE)
    except TooLarge:
        return None


def needs_limit(grammar: Grammar, vary: Sequence[str]) -> bool:
    """Trees are grouped by how often they use the rules that vary by person, so that must have an end."""
    return not grammar.is_limit_firm and not within_recursion(grammar).isdisjoint(vary)
