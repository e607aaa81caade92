"""The parts of an import, joined into one table."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.model.responses import ResponseTable
from lotfit.model.trials import distinct_in_order
from lotfit.model.universe.numbers import Numbers
from lotfit.reading.attributes import join_attribute
from lotfit.reading.limits import MAX_COUNT, MAX_EXAMPLE_SETS, check_limit, check_shape
from lotfit.reading.part import Part
from lotfit.reading.sheet import Column
from lotfit.text import natural_key

T = TypeVar("T")
NAME = "The dataset"


def join_parts(parts: Sequence[Part], domain: int) -> ResponseTable:
    if not any(map(len, parts)):
        raise InputError(f"{parts[0].name if len(parts) == 1 else NAME} has no row with a response.")
    sets = distinct_in_order(each for part in parts for each in part.example_sets)
    check_limit(NAME, len(sets), MAX_EXAMPLE_SETS, "example sets")
    people = [part.participants for part in parts if part.participants is not None]
    ids = sorted({each for column in people for each in column.values}, key=natural_key)
    numbers = {key: np.concatenate([part.numbers[key] for part in parts]) for key in parts[0].numbers}
    check_limit(NAME, int(numbers["total"].sum(dtype=np.int64)), MAX_COUNT, "responses")
    numbers["stimulus"] = _recode(sets, [(p.example_sets, p.numbers["stimulus"]) for p in parts])
    participant = _recode(ids, [(column.values, column.codes) for column in people]) if people else -1
    yes = np.float64 if numbers["yes"].dtype.kind == "f" else np.int32
    rows = pd.DataFrame({"participant": participant, **numbers}, copy=False).astype(
        {"participant": np.int32, "yes": yes, "total": np.int32, "trial": "Int64"}
    )
    return ResponseTable(Numbers(domain), sets, tuple(ids), rows, _attributes(parts, rows.index))


def constant_column(header: str, value: str, rows: int) -> Column:
    return Column(header, [value] if rows else [], np.zeros(rows, np.int32))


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
        name: join_attribute([p.attributes.get(name) or constant_column(name, "", len(p)) for p in parts])
        for name in names
    }
    return pd.DataFrame(columns, index=index, copy=False)
