"""Observations as the bytes that a computation is given.

The bytes are a line of JSON, and then the little-endian arrays that it lists by name, type and length.
Equal content gives equal bytes on every machine, because a spec names its data by their hash.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from lotfit.model.observations import COLUMNS, Observations
from lotfit.model.sequences import Feature, Sequences
from lotfit.model.universe.base import Universe
from lotfit.model.universe.numbers import Numbers
from lotfit.model.universe.objects import Objects


def pack_universe(universe: Universe) -> bytes:
    return _pack(universe, {}, {})


def pack_observations(data: Observations) -> bytes:
    described = {
        "stimuli": [list(map(int, stimulus)) for stimulus in data.stimuli],
        "participants": data.participants,
    }
    return _pack(data.universe, described, {name: getattr(data, name) for name in COLUMNS})


def unpack_universe(packed: bytes) -> Universe:
    """The bytes may hold responses too."""
    return _universe(*_unpack(packed))


def unpack_observations(packed: bytes) -> Observations:
    header, arrays = _unpack(packed)
    return Observations(
        _universe(header, arrays),
        tuple(map(tuple, header["stimuli"])),
        tuple(header["participants"]),
        *(arrays[name] for name in COLUMNS),
    )


def _pack(universe: Universe, described: Mapping[str, Any], columns: Mapping[str, np.ndarray]) -> bytes:
    header: dict[str, Any] = {"universe": universe.name, **described}
    if isinstance(universe, Objects):
        header |= {"features": universe.sequences.features, "sequences": universe.sequences.names}
        columns = {"objects": universe.sequences.table.ravel(), **columns}
    else:
        header["domain"] = int(universe.size)
    arrays = {
        name: column.astype("<f8" if column.dtype.kind == "f" else "<i4") for name, column in columns.items()
    }
    header["arrays"] = [[name, array.dtype.str, len(array)] for name, array in arrays.items()]
    line = json.dumps(header, sort_keys=True).encode() + b"\n"
    return b"".join([line, *(array.tobytes() for array in arrays.values())])


def _unpack(packed: bytes) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    start = packed.index(b"\n") + 1
    header = json.loads(packed[:start])
    arrays = {}
    for name, kind, length in header["arrays"]:
        # A copy, since the numbers may not be aligned where they lie.
        arrays[name] = np.frombuffer(packed, kind, length, start).copy()
        start += arrays[name].nbytes
    return header, arrays


def _universe(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Universe:
    if header["universe"] == Numbers.name:
        return Numbers(header["domain"])
    features = [Feature(name, tuple(values), ordered) for name, values, ordered in header["features"]]
    return Objects(Sequences.of_table(features, header["sequences"], arrays["objects"]))
