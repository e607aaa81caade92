"""The universe of functions."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from lotfit.model.choices import NO_AND_YES
from lotfit.model.language.lowering import Lowering
from lotfit.model.language.statements import Statements
from lotfit.model.sequences import SERIES_INPUTS, Sequences
from lotfit.universes.functions import experiment, stand_ins
from lotfit.universes.functions.language import FunctionLowering, features_within
from lotfit.universes.functions.lists import LISTS
from lotfit.universes.sequential import Sequential


@dataclass(frozen=True, eq=False)
class Functions(Sequential):
    """An input has a value in each of some columns, and a grammar names those columns."""

    name = "functions"
    suitable_grammar = "a grammar that begins 'universe functions'"
    option = "inputs"
    takes_choices = True
    figures = "choices", "learning"
    stands_in_well = False

    @property
    def usual_grammars(self) -> tuple[str, ...]:
        if tuple(self.input_names) == SERIES_INPUTS:
            return ("series",)
        if features_within(self.features) and self.choices.options in (NO_AND_YES, (0, 1)):
            return ("scenes",)
        return (
            ("lists",)
            if any(values[0].startswith("[") for _, values, _ in self.features)
            else ("arithmetic",)
        )

    @classmethod
    def standing_in(cls, statements: Statements, primitives: Collection[str]) -> Self:
        """The columns that the grammar names hold small whole numbers."""
        sequences, choices = experiment.made_up(stand_ins.named_columns(statements, primitives) or ("a", "b"))
        if column := stand_ins.list_column(statements, primitives):
            others = [at for at, feature in enumerate(sequences.features) if feature.name != column.name]
            features = [*(sequences.features[at] for at in others), column]
            codes = np.column_stack([sequences.codes[:, others], sequences.step % 2])
            sequences = Sequences.of(features, sequences.names, np.column_stack(sequences.shown), codes)
        return cls(sequences, choices)

    def lowering(self) -> Lowering:
        return FunctionLowering(
            LISTS,
            columns=self.features,
            choices=self.choices.options,
            features=features_within(self.features),
        )
