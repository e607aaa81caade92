"""Observations as the bytes that a computation is given.

The bytes are a line of JSON, and then the little-endian arrays that it lists by name, type and length.
Equal content gives equal bytes on every machine, because a spec names its data by their hash.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from lotfit.model.observations import COLUMNS, Observations
from lotfit.model.universe import Universe


def pack_universe(universe: Universe) -> bytes:
    return _pack(universe, {}, {})


def pack_observations(data: Observations) -> bytes:
    described = {"stimuli": [stimulus.code for stimulus in data.stimuli], "participants": data.participants}
    return _pack(data.universe, described, {name: getattr(data, name) for name in COLUMNS})


def _pack(universe: Universe, described: Mapping[str, Any], responses: Mapping[str, np.ndarray]) -> bytes:
    header, shown = universe.stored()
    columns = {**shown, **responses}
    arrays = {
        name: array.ravel().astype("<f8" if array.dtype.kind == "f" else "<i4")
        for name, array in columns.items()
    }
    listed = [[name, array.dtype.str, len(array)] for name, array in arrays.items()]
    line = json.dumps({"universe": universe.name, **header, **described, "arrays": listed}, sort_keys=True)
    return b"".join([line.encode(), b"\n", *(array.tobytes() for array in arrays.values())])
