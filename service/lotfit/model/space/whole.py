"""A grammar of objects has all its trees summed by meaning, exactly."""

from collections.abc import Hashable

from lotfit.errors import GrammarError
from lotfit.model.grammar.rules import Rule
from lotfit.model.space.base import SpaceMethod
from lotfit.model.space.hypotheses import Space
from lotfit.model.space.object_meanings import MAX_BYTES, ObjectMeanings
from lotfit.model.space.summing import sum_exactly

MAX_WAYS, MAX_EXTENSIONS = 8_000_000, 500_000


class Whole(SpaceMethod):
    is_complete = True
    seconds_per_stimulus = 4e-6

    def build(self) -> Space:
        grammar = self.grammar
        if (summed := sum_exactly(grammar, ObjectMeanings, MAX_WAYS, MAX_EXTENSIONS)) is None:
            raise GrammarError(
                f"With these objects, the grammar has too many meanings to sum. The limits are "
                f"{MAX_EXTENSIONS:,} extensions, {MAX_BYTES // 10**6} MB for them, and {MAX_WAYS:,} ways to "
                f"make them. Derive a smaller one, in a file that extends it and has the line "
                f"'max_nodes {max(grammar.max_nodes - 3, 1)}'."
            )
        return summed.to_space(grammar.initial_theta)

    def meaning(self, rule: Rule) -> Hashable:
        return rule.name
