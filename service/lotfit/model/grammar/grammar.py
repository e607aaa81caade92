"""A grammar, read and checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lotfit.model.language.calls import Calls
from lotfit.model.language.operations import Definition, Rule
from lotfit.model.universe import Universe

# In a stored grammar, these lines follow a grammar that is extended, and come before the calls of primitives.
EXTENDED_BY = "--- extended by ---"
PRIMITIVES = "--- primitives ---"


@dataclass(frozen=True, eq=False)
class Nonterminal:
    """A nonterminal, whose `kind` says whether it stands for a value, a truth or a set.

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
    """The first nonterminal is the start. `files` has the name and text of each file that was read.

    Until a grammar is applied to a dataset, its universe is one that stands in for a dataset's. Where trees
    are summed by meaning, `max_nodes` holds only if the meanings are many, unless `is_limit_firm`.
    """

    name: str
    universe: Universe
    nonterminals: Mapping[str, Nonterminal]
    rules: tuple[Rule, ...]
    definitions: Mapping[str, Definition]
    max_nodes: int
    is_limit_firm: bool
    calls: Calls | None
    files: tuple[tuple[str, str], ...] = ()

    @property
    def text(self) -> str:
        """The whole grammar, with all that it extends."""
        return f"\n{EXTENDED_BY}\n".join(text for _, text in self.files)

    def stored(self) -> bytes:
        """Return all that a worker needs: the text, and the calls of primitives that were made so far."""
        return (f"{self.text}\n{PRIMITIVES}\n{self.calls.to_json()}" if self.calls else self.text).encode()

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
