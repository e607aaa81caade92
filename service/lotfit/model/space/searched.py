"""A grammar with too many trees to list gets the best that a search finds for each stimulus."""

from collections.abc import Hashable

from lotfit.model.grammar.rules import Rule
from lotfit.model.space.base import SpaceMethod


class Searched(SpaceMethod):
    is_complete = False
    seconds_per_stimulus = 4e-6

    def build(self) -> None:
        return None

    def meaning(self, rule: Rule) -> Hashable:
        # The search may find a tree and miss its twin, so no two rules are interchangeable.
        return rule.name
