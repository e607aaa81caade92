"""The number game: a concept is a set of the whole numbers from 1 to `domain`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.evidence.examples import Examples
from lotfit.model.extensions import describe_numbers, member_blocks
from lotfit.model.trials import Stimulus, Trials
from lotfit.model.universe.base import Universe
from lotfit.model.universe.example_sets import parse_examples
from lotfit.model.universe.number_game import draw_experiment


@dataclass(frozen=True)
class Numbers(Universe):
    """A stimulus is a set of examples, and any number can be a target."""

    domain: int

    def __str__(self) -> str:
        return f"1..{self.domain}"

    @property
    def size(self) -> int:
        return self.domain

    @property
    def targets(self) -> int:
        return self.domain

    @property
    def evidence(self) -> Examples:
        return Examples()

    def read_stimulus(self, given: Any) -> Stimulus:
        return parse_examples(given, self.domain)

    def generalise(
        self, posterior: np.ndarray, members: np.ndarray, stimuli: Sequence[Stimulus]
    ) -> np.ndarray:
        q = np.zeros((len(posterior), self.domain))
        for extensions, block in member_blocks(members):
            q += posterior[:, extensions] @ block
        return q

    def list_members(self, members: np.ndarray) -> tuple[int, ...]:
        return tuple((np.flatnonzero(members) + 1).tolist())

    def describe_members(self, members: np.ndarray) -> str:
        return "{" + describe_numbers(self.list_members(members)) + "}"

    def draw_experiment(
        self, participants: int, rng: np.random.Generator
    ) -> tuple[tuple[Stimulus, ...], Trials]:
        return draw_experiment(self.domain, participants, rng)

    def check_grammar(self, grammar: str, universe: Universe, data: str) -> None:
        if universe != self:
            raise GrammarError(
                f"{data} has the domain {self}, but the grammar {grammar!r} has {universe}. "
                "Import the data with another --domain, or derive a grammar that matches, in a file with "
                f"the lines 'extends {grammar}' and 'domain {self.domain}'."
            )
