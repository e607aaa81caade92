"""The universe of the number game."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.choices import Choices
from lotfit.model.example_sets import describe_numbers
from lotfit.model.language.lowering import Lowering
from lotfit.model.language.operations import SET, Rule
from lotfit.model.language.statements import Statements
from lotfit.model.limits import DEFAULT_DOMAIN
from lotfit.model.stimuli import ExampleSet
from lotfit.model.trials import Trials
from lotfit.model.universe import Stored
from lotfit.universes.exemplified import Exemplified
from lotfit.universes.numbers import language
from lotfit.universes.numbers.experiment import draw_experiment


@dataclass(frozen=True)
class Numbers(Exemplified):
    """Only a grammar has a `ceiling`."""

    domain: int
    ceiling: int = field(default=0, compare=False)

    name = "numbers"
    usual_grammars = "mixture", "independent", "compositional"
    suitable_grammar = "a grammar such as independent"
    settings = ("domain", "ceiling")
    start_kind = SET
    shapes_rules = False
    has_search = True

    def __str__(self) -> str:
        return f"numbers from 1 to {self.domain}"

    @property
    def inputs(self) -> int:
        return self.domain

    @classmethod
    def standing_in(cls, statements: Statements, primitives: Collection[str]) -> Self:
        domain = int(statements.settings.get("domain", DEFAULT_DOMAIN))
        if (ceiling := int(statements.settings.get("ceiling", domain))) < domain:
            places = [place for name, place in statements.setting_places.items() if name in cls.settings]
            raise GrammarError(
                f"{places[-1]}: the ceiling, {ceiling}, must be at least the domain, {domain}."
            )
        return cls(domain, ceiling)

    def lowering(self) -> Lowering:
        return language.NumberLowering(language.SETS, domain=self.domain, ceiling=self.ceiling)

    def variable(self, name: str) -> np.ndarray:
        return np.arange(1, self.domain + 1)[None]

    def check_rules(self, rules: Sequence[Rule], own_places: Collection[str]) -> None:
        language.check_rules(self, rules, own_places)

    def check_match(self, other: Self, data: str, grammar: str) -> None:
        if other != self:
            raise GrammarError(
                f"{data} has the domain 1..{other.domain}, but the grammar {grammar!r} has 1..{self.domain}. "
                "Import the data with another --domain, or derive a grammar that matches, in a file with "
                f"the lines 'extends {grammar}' and 'domain {other.domain}'."
            )

    def stored(self) -> Stored:
        return {"domain": int(self.domain)}, {}

    @classmethod
    def restored(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(header["domain"])

    @classmethod
    def of_dataset(cls, domain: int, choices: Choices, shown: None) -> Self:
        return cls(domain)

    @property
    def digest(self) -> int:
        return self.domain

    def described_extensions(self, members: np.ndarray, briefly: bool) -> dict[str, Any]:
        numbers = [(np.flatnonzero(row) + 1).tolist() for row in members]
        return {
            "size": list(map(len, numbers)),
            "members": list(map(describe_numbers, numbers)) if briefly else numbers,
        }

    def facts(self, stimuli: int) -> dict[str, Any]:
        return {"example_sets": stimuli, "domain": self.domain}

    def draw_experiment(
        self, participants: int, rng: np.random.Generator, like: Sequence[ExampleSet] = ()
    ) -> tuple[tuple[ExampleSet, ...], Trials]:
        return draw_experiment(self.domain, participants, rng)
