"""A grammar, read and checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lotfit.model.grammar.lowering import Definition
from lotfit.model.grammar.operations import Operation
from lotfit.model.grammar.syntax import Expression
from lotfit.model.universe.base import Universe
from lotfit.model.universe.numbers import Numbers
from lotfit.model.universe.objects import Objects


@dataclass(frozen=True, eq=False, slots=True)
class Rule:
    nonterminal: str
    name: str
    weight: float
    children: tuple[str, ...]
    operation: Operation
    body: Expression
    indices: Mapping[str, int]
    place: str


@dataclass(frozen=True, eq=False)
class Nonterminal:
    """A nonterminal, whose `kind` says whether it stands for a number or a set.

    `rules` are positions in `Grammar.rules`. `shape` is the shape parameter of the Gamma prior on its
    weights, or None if its weights are fixed.
    """

    name: str
    kind: str
    shape: float | None
    rules: range
    place: str


@dataclass(frozen=True, eq=False)
class Grammar:
    """The first nonterminal is the start. `text` is the whole grammar, with all that it extends.

    A grammar of `objects` has rules for their features. Until it is applied to a dataset, they are made up.
    Its `max_nodes` holds only where the meanings are many, unless `is_limit_firm`.
    """

    name: str
    text: str
    domain: int
    ceiling: int
    max_nodes: int
    nonterminals: Mapping[str, Nonterminal]
    rules: tuple[Rule, ...]
    definitions: Mapping[str, Definition]
    objects: Objects | None = None
    is_limit_firm: bool = True
    # The name and text of each file that it was read from.
    files: tuple[tuple[str, str], ...] = ()

    @property
    def universe(self) -> Universe:
        return self.objects or self.numbers

    @property
    def numbers(self) -> Numbers:
        return Numbers(self.domain)

    @property
    def start(self) -> Nonterminal:
        return next(iter(self.nonterminals.values()))

    @cached_property
    def fitted_nonterminals(self) -> tuple[Nonterminal, ...]:
        return tuple(symbol for symbol in self.nonterminals.values() if symbol.shape is not None)

    @cached_property
    def fitted_rules(self) -> np.ndarray:
        """The positions of the fitted rules. A vector θ has one entry for each, in this order."""
        return np.array(
            [rule for symbol in self.fitted_nonterminals for rule in symbol.rules], dtype=np.int64
        )

    @cached_property
    def fitted_slices(self) -> tuple[slice, ...]:
        """Where each fitted nonterminal lies in θ."""
        edges = np.cumsum([0, *(len(symbol.rules) for symbol in self.fitted_nonterminals)]).tolist()
        return tuple(map(slice, edges, edges[1:]))

    @cached_property
    def fitted_labels(self) -> list[tuple[str, str]]:
        return [(self.rules[index].nonterminal, self.rules[index].name) for index in self.fitted_rules]

    @cached_property
    def initial_probabilities(self) -> np.ndarray:
        weights = np.array([rule.weight for rule in self.rules])
        for symbol in self.nonterminals.values():
            weights[symbol.rules] /= weights[symbol.rules].sum()
        return weights

    @property
    def initial_theta(self) -> np.ndarray:
        return self.initial_probabilities[self.fitted_rules]

    def probabilities(self, theta: np.ndarray) -> np.ndarray:
        """Return the probability of every rule, fixed ones included."""
        probabilities = self.initial_probabilities.copy()
        probabilities[self.fitted_rules] = theta
        return probabilities
