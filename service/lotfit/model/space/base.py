"""What every way of making a space provides."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

from lotfit.model.grammar import Grammar
from lotfit.model.grammar.rules import Rule
from lotfit.model.parameters import PRIOR_EXPONENT
from lotfit.model.space.hypotheses import Space


@dataclass(frozen=True)
class SpaceMethod(ABC):
    """How a grammar's hypotheses are found."""

    grammar: Grammar

    parameters: ClassVar = (PRIOR_EXPONENT,)
    # A complete space holds every hypothesis. It serves any stimulus, and has no coverage to measure.
    is_complete: ClassVar[bool]
    # The rough time that each stimulus adds to a gradient. It only orders the queue and weighs progress.
    seconds_per_stimulus: ClassVar[float]

    @abstractmethod
    def build(self) -> Space | None:
        """Return the whole space, or None if it takes a search."""

    @abstractmethod
    def meaning(self, rule: Rule) -> Hashable:
        """Return a key that two rules of a nonterminal share if the space cannot tell them apart."""
