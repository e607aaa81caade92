"""What the universes share in which people see a set of examples, and any input can be a target."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lotfit.model.choices import YES_OR_NO
from lotfit.model.evidence.examples import Examples
from lotfit.model.example_sets import named, named_set
from lotfit.model.stimuli import ExampleSet
from lotfit.model.universe import Universe


class Exemplified(Universe):
    figures = ("sets",)
    predictions_view = "predictions"
    allows_empty = False
    choices = YES_OR_NO
    sequences = None

    @property
    def targets(self) -> int:
        return self.inputs

    @property
    def evidence(self) -> Examples:
        return Examples()

    def units(self, stimuli: Sequence[ExampleSet]) -> list[str]:
        return [str(list(self.evidence.canonical(stimulus).code)) for stimulus in stimuli]

    def stimulus_columns(self, stimuli: Sequence[ExampleSet]) -> pd.DataFrame:
        columns = {
            name: [getattr(stimulus, name) for stimulus in stimuli] for name in ("examples", "negatives")
        }
        return self.with_names(
            pd.DataFrame({name: column for name, column in columns.items() if any(column)})
        )

    def target_columns(
        self, stimuli: Sequence[ExampleSet], stimulus: np.ndarray, target: np.ndarray
    ) -> pd.DataFrame:
        return self.with_names(pd.DataFrame({"target": target}))

    def groupings(self, stimuli: Sequence[ExampleSet]) -> pd.DataFrame:
        return pd.DataFrame({"n_examples": [len(stimulus.examples) for stimulus in stimuli]})

    def describe_cell(self, stimulus: ExampleSet, target: int) -> str:
        return f"{named([target], self.vocabulary)[0]} given {named_set(stimulus, self.vocabulary)}"

    def facts(self, stimuli: int) -> dict[str, Any]:
        return {"example_sets": stimuli}
