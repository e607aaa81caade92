"""The universe of rule learning."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.model.choices import UNLABELLED, YES_OR_NO, Choices
from lotfit.model.language.lowering import Lowering
from lotfit.model.language.operations import Rule
from lotfit.model.language.statements import Statements
from lotfit.model.sequences import NOTHING, Feature, Sequences, as_objects
from lotfit.model.universe import Stored
from lotfit.text import listed, quoted
from lotfit.universes.objects import language
from lotfit.universes.objects.experiment import made_up_sequences
from lotfit.universes.objects.stand_ins import stand_in_features
from lotfit.universes.sequential import Sequential

FEW_COMBINATIONS = 512


@dataclass(frozen=True, eq=False)
class Objects(Sequential):
    """An input is an object, or if `in_company`, an object together with the others of its scene.

    With `every_combination` of the features' values, objects that no scene shows are inputs too. The
    *partners* of an object are itself and then the others, and are what y runs over.
    """

    in_company: bool = False
    every_combination: bool = True

    name = "objects"
    noun = "object"
    input_column = "features"
    suitable_grammar = "a grammar such as boolean"
    usual_grammars = "conjunctions", "dnf", "boolean"
    option = "features"
    most_targets = 12
    most_values = 100
    figures = ("learning",)
    predictions_view = "object_predictions"
    bound_variable = "y"

    @cached_property
    def kinds(self) -> tuple[np.ndarray, np.ndarray]:
        if self.in_company or not self.every_combination:
            return self.occurring_kinds()
        shape = [len(feature.values) for feature in self.features]
        return np.indices(shape).reshape(len(shape), -1).T, self.kind_numbers()

    @cached_property
    def distinct_inputs(self) -> tuple[np.ndarray, np.ndarray]:
        """A row has the kinds of an input's partners, those of the others falling, filled up with NOTHING."""
        own = len(self.sequences.scene)
        if not self.in_company:
            return np.arange(len(self.kinds[0]))[:, None], self.kinds[1][:own]
        parts = [self.sequences, self.background] if self.background else [self.sequences]
        widest = max(part.in_scenes.shape[1] for part in parts)
        rows = [
            _partners(part, kind, widest)
            for part, kind in zip(parts, np.split(self.kinds[1], [own]), strict=False)
        ]
        distinct, row = np.unique(np.vstack(rows), axis=0, return_inverse=True)
        return distinct, row[:own]

    @property
    def bindings(self) -> int:
        return self.distinct_inputs[0].shape[1]

    @classmethod
    def standing_in(cls, statements: Statements, primitives: Collection[str]) -> Self:
        return cls.of_dataset(0, YES_OR_NO, made_up_sequences(stand_in_features(statements)))

    def lowering(self) -> Lowering:
        return language.object_lowering(self.features)

    def variable(self, name: str) -> np.ndarray:
        """An object is the tuple of its values. A missing partner is a copy of the object itself."""
        partners = self.distinct_inputs[0].T
        if name == language.IS_PRESENT:
            return (partners != NOTHING).astype(int)
        values = [as_objects(language.values_of(feature)) for feature in self.features]
        kinds = as_objects(list(zip(*map(np.take, values, self.kinds[0].T), strict=True)))
        objects = kinds[np.where(partners == NOTHING, partners[0], partners)]
        return {"x": objects[:1], "y": objects}.get(name, as_objects(list(map(tuple, objects.T)))[None])

    def seen_by(self, rules: Sequence[Rule]) -> Self:
        return replace(self, in_company=language.looks_at_scenes(rules))

    def check_rules(self, rules: Sequence[Rule], own_places: Collection[str]) -> None:
        language.check_rules(self, rules)

    def widened(self, known: Feature, other: Feature) -> Feature:
        if strange := [value for value in other.values if value not in known.values]:
            raise InputError(
                f"The fit knows {quoted(known.name)} as {listed(known.values)}, "
                f"but here it is {listed(strange)}."
            )
        return known

    def stored(self) -> Stored:
        if not self.every_combination:
            return super().stored()
        header = {"features": self.features, "sequences": self.sequences.names}
        return header, {"objects": self.sequences.table}

    @classmethod
    def restored(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        if "objects" not in arrays:
            return super().restored(header, arrays)
        features = [Feature(name, tuple(values), ordered) for name, values, ordered in header["features"]]
        return cls(Sequences.of_table(features, header["sequences"], arrays["objects"]))

    @classmethod
    def of_dataset(cls, domain: int, choices: Choices, shown: Sequences) -> Self:
        return cls(shown, every_combination=shown.combinations <= FEW_COMBINATIONS)

    @property
    def digest(self) -> str:
        return self.sequences.digest

    def described_bits(self) -> pd.DataFrame:
        kinds = self.sequences.described(self.kinds[0])
        partners = self.distinct_inputs[0]
        others = [kinds[row[row != NOTHING]].tolist() for row in partners[:, 1:]] if self.in_company else None
        return pd.DataFrame({"features": kinds[partners[:, 0]], "others": others})

    def label_column(self, labels: np.ndarray) -> Any:
        return pd.arrays.BooleanArray(labels == 1, labels == UNLABELLED)


def _partners(sequences: Sequences, kind: np.ndarray, width: int) -> np.ndarray:
    others = np.full((len(kind), width), NOTHING)
    others[:, : sequences.in_scenes.shape[1]] = np.append(kind, NOTHING)[sequences.in_scenes[sequences.scene]]
    others[np.arange(len(others)), sequences.target - 1] = NOTHING
    return np.column_stack([kind, -np.sort(-others, axis=1)[:, :-1]])
