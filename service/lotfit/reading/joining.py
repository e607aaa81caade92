"""The parts of an import, joined into one table."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from lotfit.model.example_sets import domain_size
from lotfit.model.responses import ResponseTable
from lotfit.model.stimuli import Scene, Stimulus, distinct_in_order
from lotfit.model.universe import Universe
from lotfit.reading.attributes import join_attribute
from lotfit.reading.limits import MAX_COUNT, MAX_EXAMPLE_SETS, check_limit, check_shape
from lotfit.reading.options import Options
from lotfit.reading.part import Part, holds_trials
from lotfit.reading.scenes import Scenes
from lotfit.reading.sheet import Column
from lotfit.text import natural_key

T = TypeVar("T")
NAME = "The dataset"
# The universe, the stimuli, the columns that name each row's cell, and notes.
_Shown = tuple[Universe, tuple[Stimulus, ...], dict[str, np.ndarray], list[str]]


def join_parts(
    parts: Sequence[Part], options: Options, things: list[list[str]] | None
) -> tuple[ResponseTable, list[str]]:
    """Return the table, and notes for the user."""
    people = [ids for part in parts if (ids := part.answered.by_role.get("participant"))]
    names = sorted({name for column in people for name in column.values}, key=natural_key)
    numbers = {key: np.concatenate([part.numbers[key] for part in parts]) for key in parts[0].numbers}
    check_limit(NAME, int(numbers["total"].sum(dtype=np.int64)), MAX_COUNT, "responses")
    universe, stimuli, cells, notes = (
        _of_sequences(parts, options) if options.features else _of_example_sets(parts, options, things)
    )
    participant = _recode(names, [(column.values, column.codes) for column in people]) if people else -1
    yes = np.float64 if numbers["yes"].dtype.kind == "f" else np.int32
    columns = {"participant": participant, "stimulus": None, "target": None, **numbers, **cells}
    types = dict.fromkeys(["participant", "stimulus", "target", "total"], np.int32)
    rows = pd.DataFrame(columns, copy=False).astype({**types, "yes": yes, "trial": "Int64"})
    return ResponseTable(universe, stimuli, tuple(names), rows, _attributes(parts, rows.index)), notes


def _of_example_sets(parts: Sequence[Part], options: Options, things: list[list[str]] | None) -> _Shown:
    sets = distinct_in_order(shown for part in parts for shown in part.example_sets)
    check_limit(NAME, len(sets), MAX_EXAMPLE_SETS, "example sets")
    stimulus = _recode(sets, [(part.example_sets, part.numbers["stimulus"]) for part in parts])
    universe = options.universe.of_dataset(domain_size(options.domain), options.answers.choices, things)
    return universe, sets, {"stimulus": stimulus}, []


def _of_sequences(parts: Sequence[Part], options: Options) -> _Shown:
    mentions = [part.mentions[at] for at in range(2) for part in parts]
    joining = Scenes(mentions, options)
    sequences, inputs = joining.join(
        are_counts=not holds_trials(parts[0].sheet) and "count" not in parts[0].sheet.roles
    )
    answered = inputs[: sum(map(len, parts))]
    scenes, stimulus = np.unique(sequences.scene[answered], return_inverse=True)
    stimuli = tuple(map(Scene, scenes.tolist()))
    cells = {"stimulus": stimulus, "target": sequences.target[answered]}
    return options.universe.of_dataset(0, options.answers.choices, sequences), stimuli, cells, joining.notes


def _recode(ordered: Sequence[T], pieces: Sequence[tuple[Sequence[T], np.ndarray]]) -> np.ndarray:
    """Turn each piece's codes for its own values into positions in `ordered`."""
    position = {value: index for index, value in enumerate(ordered)}
    return np.concatenate(
        [np.array([position[value] for value in values], np.int32)[codes] for values, codes in pieces]
    )


def _attributes(parts: Sequence[Part], index: pd.Index) -> pd.DataFrame:
    names = dict.fromkeys(name for part in parts for name in part.attributes)
    check_shape(NAME, len(index), len(names))
    columns = {
        name: join_attribute([p.attributes.get(name) or Column.of(name, [""] * len(p)) for p in parts])
        for name in names
    }
    return pd.DataFrame(columns, index=index, copy=False)
