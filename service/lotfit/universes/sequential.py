"""What the universes share in which people go through sequences of trials, and see labels."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.model.choices import UNLABELLED, YES_OR_NO, Choices
from lotfit.model.evidence.labels import Labels
from lotfit.model.sequences import NOTHING, Feature, Sequences, as_objects
from lotfit.model.stimuli import Scene
from lotfit.model.trials import Trials
from lotfit.model.universe import Slots, Stored, Universe
from lotfit.model.values import from_json
from lotfit.text import joined, listed, quoted

SEQUENCES_EACH = 3


@dataclass(frozen=True, eq=False)
class Sequential(Universe):
    """The inputs are those that the sequences show. Those of the `background` add inputs but no stimuli."""

    sequences: Sequences
    choices: Choices = YES_OR_NO
    background: Sequences | None = None

    # The column of a table that holds an input's values.
    input_column: ClassVar[str] = "input"

    def __str__(self) -> str:
        return f"{self.noun}s with {joined(self.input_names)}"

    @property
    def features(self) -> tuple[Feature, ...]:
        """Those from which a grammar takes its rules."""
        return (self.background or self.sequences).features

    @property
    def inputs(self) -> int:
        return len(self.distinct_inputs[0])

    @property
    def targets(self) -> int:
        return self.sequences.in_scenes.shape[1]

    @cached_property
    def evidence(self) -> Labels:
        return Labels(self.sequences, self.choices, self.distinct_inputs[1])

    @cached_property
    def distinct_inputs(self) -> tuple[np.ndarray, np.ndarray]:
        """A row for each distinct input, and which of them each input of the sequences is."""
        return self.kinds[0], self.kinds[1][: len(self.sequences.scene)]

    @cached_property
    def kinds(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct rows of codes, and the row of each input of the sequences and then the background."""
        return self.occurring_kinds()

    def occurring_kinds(self) -> tuple[np.ndarray, np.ndarray]:
        if self.background is None:
            return self.sequences.kinds, self.sequences.shown.kind
        return np.unique(
            np.vstack([self.sequences.codes, self.background.codes]), axis=0, return_inverse=True
        )

    def variable(self, name: str) -> np.ndarray:
        at = self.input_names.index(name)
        return as_objects(self.sequences.features[at].typed_values)[self.kinds[0][None, :, at]]

    def beside(self, fitted: Self) -> Self:
        """A fit keeps its own inputs, so that its prior exponent raises the extensions that it knew."""
        own = self.sequences
        names = self.input_names
        if set(names) != set(fitted.input_names):
            known = listed(fitted.input_names)
            raise InputError(
                f"The fit knows the features {known}, but these {self.noun}s have {listed(names)}."
            )
        if self.choices != fitted.choices and not fitted.choices.are_typed:
            raise InputError(
                f"The fit's choices are {listed(fitted.choices.names)}, but here they are "
                f"{listed(self.choices.names)}. Import these data with the same --choices."
            )
        features = []
        codes = []
        for known_feature in fitted.features:
            at = names.index(known_feature.name)
            features.append(self.widened(known_feature, own.features[at]))
            position = {value: place for place, value in enumerate(features[-1].values)}
            codes.append(np.array([position[value] for value in own.features[at].values])[own.codes[:, at]])
        sequences = Sequences.of(features, own.names, np.column_stack(own.shown), np.column_stack(codes))
        if (sequences.digest, self.choices) == (fitted.sequences.digest, fitted.choices):
            return fitted
        return replace(fitted, sequences=sequences, choices=self.choices, background=fitted.sequences)

    def with_choices(self, choices: Choices) -> Self:
        shown = self.sequences.shown
        moved = np.array([*map(choices.position, self.choices.options), UNLABELLED], np.int32)
        sequences = replace(self.sequences, shown=shown._replace(label=moved[shown.label]))
        return replace(self, sequences=sequences, choices=choices)

    def widened(self, known: Feature, other: Feature) -> Feature:
        """Add to a fit's feature the values that other data have."""
        if known.ordered != other.ordered:
            kinds = "text or lists", "numbers"
            raise InputError(
                f"The fit knows {quoted(known.name)} as {kinds[known.ordered]}, "
                f"but here it is {kinds[other.ordered]}."
            )
        return known._replace(values=tuple(dict.fromkeys([*known.values, *other.values])))

    def stored(self) -> Stored:
        sequences = self.sequences
        header = {
            "features": sequences.features,
            "sequences": sequences.names,
            "choices": self.choices.options,
        }
        return header, {"shown": np.column_stack(sequences.shown), "codes": sequences.codes}

    @classmethod
    def restored(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        features = [Feature(name, tuple(values), ordered) for name, values, ordered in header["features"]]
        codes = arrays["codes"].reshape(-1, len(features))
        sequences = Sequences.of(features, header["sequences"], arrays["shown"], codes)
        return cls.of_dataset(0, Choices(tuple(map(from_json, header["choices"]))), sequences)

    @classmethod
    def of_dataset(cls, domain: int, choices: Choices, shown: Sequences) -> Self:
        return cls(shown, choices)

    @property
    def digest(self) -> Any:
        return [self.name, self.sequences.digest, self.choices.options]

    def described_bits(self) -> pd.DataFrame:
        inputs = self.sequences.described(self.kinds[0]).repeat(self.choices.bits)
        return pd.DataFrame(
            {"features": inputs, "choice": self.choices.names[-self.choices.bits :] * self.inputs}
        )

    def units(self, stimuli: Sequence[Scene]) -> list[str]:
        sequences = self.sequences
        content = np.column_stack([sequences.step, self.kind_numbers(), sequences.shown.label]).astype("<i4")
        keys = np.empty(len(stimuli), object)
        for sequence, rows in sequences.by_sequence(stimuli):
            keys[rows] = hashlib.sha256(content[sequences.span(sequence)].tobytes()).hexdigest()
        return keys.tolist()

    def kind_numbers(self) -> np.ndarray:
        """Number each input of the sequences by its values. Folds depend on these numbers."""
        sequences = self.sequences
        return sequences.table[:, 3] if sequences.combinations < 2**31 else sequences.shown.kind

    def stimulus_columns(self, stimuli: Sequence[Scene]) -> pd.DataFrame:
        shown = self.sequences.shown
        first = self.sequences.inputs_of(stimuli)[:, 0]
        names = pd.array(self.sequences.names, dtype="str").take(shown.sequence[first])
        return pd.DataFrame({"sequence": names, "trial": shown.trial[first].astype(np.int64)})

    def target_columns(
        self, stimuli: Sequence[Scene], stimulus: np.ndarray, target: np.ndarray
    ) -> pd.DataFrame:
        shown = self.sequences.shown
        inputs = self.sequences.inputs_of(stimuli)[stimulus, target - 1]
        columns = {
            "position": shown.position[inputs].astype(np.int64),
            self.input_column: self.sequences.described(self.sequences.kinds)[shown.kind[inputs]],
            "label": self.label_column(shown.label[inputs]),
        }
        return pd.DataFrame(columns)

    def label_column(self, labels: np.ndarray) -> Any:
        return pd.array(self.choices.names, dtype="str").take(labels, allow_fill=True)

    def groupings(self, stimuli: Sequence[Scene]) -> pd.DataFrame:
        return self.stimulus_columns(stimuli)

    def describe_cell(self, stimulus: Scene, target: int) -> str:
        sequence, trial, position, *_ = self.cell_columns(
            [stimulus], np.zeros(1, int), np.array([target])
        ).iloc[0]
        return f"the {self.noun} at position {position} in trial {trial} of the sequence {quoted(sequence)}"

    def facts(self, stimuli: int) -> dict[str, Any]:
        names = tuple(self.input_names)
        return {"sequences": len(self.sequences.names), "features": names, "choices": self.choices.options}

    def slots(self, openings: Sequence[Scene]) -> Slots:
        """A sequence's slots are its inputs, in order."""
        sequences = self.sequences
        spans = [
            sequences.span(sequence)
            for sequence in sequences.shown.sequence[sequences.inputs_of(openings)[:, 0]]
        ]
        starts, ends = np.array([(span.start, span.stop) for span in spans]).T[..., None]
        inputs = starts + np.arange((ends - starts).max())
        within = np.minimum(inputs, ends - 1)
        return Slots(sequences.stimuli, sequences.scene[within], sequences.target[within] * (inputs < ends))

    def draw_experiment(
        self, participants: int, rng: np.random.Generator, like: Sequence[Scene] = ()
    ) -> tuple[tuple[Scene, ...], Trials]:
        """Each participant answers about every input of these stimuli, in three of the sequences."""
        stimuli = like or self.sequences.stimuli
        groups = self.sequences.by_sequence(stimuli)
        sequences_each = min(SEQUENCES_EACH, len(groups))
        # Going round one shuffled list shows every sequence about equally often.
        dealt = np.resize(rng.permutation(len(groups)), participants * sequences_each)
        rows = np.concatenate([groups[at][1] for at in dealt])
        person = np.repeat(np.arange(len(dealt)) // sequences_each, [len(groups[at][1]) for at in dealt])
        sitting, column = np.nonzero(self.sequences.inputs_of(stimuli)[rows] != NOTHING)
        used, stimulus = np.unique(rows[sitting], return_inverse=True)
        trials = Trials(stimulus, column + 1, person[sitting], np.ones_like(column))
        return tuple(stimuli[at] for at in used), trials
