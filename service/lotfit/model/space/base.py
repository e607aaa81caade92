"""What every way of making a space provides."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from lotfit.model.grammar import Grammar
from lotfit.model.language.evaluation import Evaluator
from lotfit.model.language.operations import Rule
from lotfit.model.parameters import PRIOR_EXPONENT
from lotfit.model.space.hypotheses import Space


@dataclass(frozen=True)
class SpaceMethod(ABC):
    """How a grammar's hypotheses are found."""

    grammar: Grammar

    parameters: ClassVar = (PRIOR_EXPONENT,)
    # Without a search, a space is built at once and serves all the universe's stimuli.
    needs_search: ClassVar[bool] = False
    # The rough time that each stimulus adds to a gradient. It only orders the queue and weighs progress.
    seconds_per_stimulus: ClassVar[float]

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.grammar.universe)

    @abstractmethod
    def build(self) -> Space | None:
        """Return the whole space, or None if it takes a search."""

    def rehearse(self) -> None:
        """Make every call of a primitive that building the space may make."""
        self.build()

    @abstractmethod
    def meaning(self, rule: Rule) -> Hashable:
        """Return a key that two rules of a nonterminal share if the space cannot tell them apart."""
