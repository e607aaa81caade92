"""The universe of things with names. Its grammars are those of objects."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from lotfit.errors import GrammarError, InputError
from lotfit.model.choices import Choices
from lotfit.model.example_sets import named
from lotfit.model.language.lowering import Lowering
from lotfit.model.language.operations import Rule
from lotfit.model.language.statements import Statements
from lotfit.model.questions import Question, trials_of
from lotfit.model.sequences import Feature, as_objects
from lotfit.model.stimuli import ExampleSet
from lotfit.model.trials import Trials
from lotfit.model.universe import Stored
from lotfit.universes.exemplified import Exemplified
from lotfit.universes.objects import language

_SETS_EACH = 15


@dataclass(frozen=True)
class Things(Exemplified):
    """The `table` has a header and then a row for each thing. Its first column holds their names."""

    table: tuple[tuple[str, ...], ...]

    name = "things"
    language = "objects"
    option = "things"
    usual_grammars = "conjunctions", "dnf", "boolean"
    suitable_grammar = "a grammar of objects, such as boolean"

    def __str__(self) -> str:
        return f"{self.inputs:,} things"

    @property
    def inputs(self) -> int:
        return len(self.table) - 1

    @cached_property
    def vocabulary(self) -> tuple[str, ...]:
        return tuple(row[0] for row in self.table[1:])

    @cached_property
    def _coded(self) -> list[tuple[Feature, np.ndarray]]:
        return [Feature.of_texts(name, texts) for name, *texts in list(zip(*self.table, strict=True))[1:]]

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(feature for feature, _ in self._coded)

    @classmethod
    def standing_in(cls, statements: Statements, primitives: Collection[str]) -> Self:
        raise GrammarError(
            f"{statements.setting_places['universe']}: things take a grammar that begins 'universe objects'."
        )

    def lowering(self) -> Lowering:
        return language.object_lowering(self.features)

    def variable(self, name: str) -> np.ndarray:
        columns = [as_objects(language.values_of(feature))[codes] for feature, codes in self._coded]
        return as_objects(list(zip(*columns, strict=True)))[None]

    def check_rules(self, rules: Sequence[Rule], own_places: Collection[str]) -> None:
        if language.looks_at_scenes(rules):
            raise GrammarError(
                f"{rules[0].place}: things are in no scene, so their grammar cannot speak of y, max or min."
            )
        language.check_rules(self, rules)

    def beside(self, fitted: Self) -> Self:
        if self.features != fitted.features:
            raise InputError("These things have other features or values than those of the fit.")
        return self

    def stored(self) -> Stored:
        return {"table": self.table}, {}

    @classmethod
    def restored(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(tuple(map(tuple, header["table"])))

    @classmethod
    def of_dataset(cls, domain: int, choices: Choices, shown: Sequence[Sequence[str]]) -> Self:
        return cls(tuple(map(tuple, shown)))

    @property
    def digest(self) -> Any:
        return self.table

    @property
    def things(self) -> list[list[str]]:
        return list(map(list, self.table))

    def described_bits(self) -> pd.DataFrame:
        names = self.table[0]
        described = zip(self.vocabulary, self.variable("x")[0], strict=True)
        return pd.DataFrame(
            {"features": [dict(zip(names, [name, *values], strict=True)) for name, values in described]}
        )

    def described_extensions(self, members: np.ndarray, briefly: bool) -> dict[str, Any]:
        names = [list(named(np.flatnonzero(row) + 1, self.vocabulary)) for row in members]
        return {"size": list(map(len, names)), "members": list(map(", ".join, names)) if briefly else names}

    def with_names(self, frame: pd.DataFrame) -> pd.DataFrame:
        names = self.vocabulary
        sets = {
            column: [type(numbers)(named(numbers, names)) for numbers in frame[column]]
            for column in ("examples", "negatives", "members")
            if column in frame
        }
        return frame.assign(
            **sets, **({"target": named(frame["target"], names)} if "target" in frame else {})
        )

    def facts(self, stimuli: int) -> dict[str, Any]:
        return {"example_sets": stimuli, "features": self.table[0][1:]}

    def draw_experiment(
        self, participants: int, rng: np.random.Generator, like: Sequence[ExampleSet] = ()
    ) -> tuple[tuple[ExampleSet, ...], Trials]:
        """Each participant judges every thing, after each of some of a fit's example sets."""
        design = [Question(shown, tuple(range(1, self.inputs + 1))) for shown in like]
        return trials_of(self, design, min(_SETS_EACH, len(design)), participants, rng)
