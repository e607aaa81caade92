"""Observations as the bytes that a computation is given.

Equal content gives equal bytes on every machine, because a spec names its data by their hash.

The bytes are little-endian 32-bit integers, and the first is the version of the format. Version 1 goes on
with the lengths of the parts that follow the domain, then the domain, and then those parts: the example sets,
each after its length; the participants' names in UTF-8, with NULs between them; and the columns.
Version 2 is for ratings, and differs only in the column `yes`, where each pair of integers is a 64-bit float.

Version 3 is for objects. It has the length of their packed sequences, those, and then data of version 1 or 2.
Data that a version can hold must stay in that version, or their stored computations would not be found.
"""

import json

import numpy as np

from lotfit.errors import InputError
from lotfit.model.observations import COLUMNS, Observations
from lotfit.model.sequences import Feature, Sequences
from lotfit.model.universe.base import Universe
from lotfit.model.universe.numbers import Numbers
from lotfit.model.universe.objects import Objects

_YES_OR_NO, _RATINGS, _OBJECTS = 1, 2, 3
_PARTS = 2 + len(COLUMNS)


def pack_universe(objects: Objects) -> bytes:
    """The sequences are a line of JSON, and then their table. This is version 3 without any responses."""
    sequences = objects.sequences
    packed = json.dumps([sequences.features, sequences.names]).encode() + b"\n" + sequences.table.tobytes()
    return np.array([_OBJECTS, len(packed)], "<i4").tobytes() + packed


def unpack_universe(packed: bytes) -> tuple[Universe | None, bytes]:
    """Return any objects, and the rest."""
    version, length = np.frombuffer(packed[:8], "<i4").tolist()
    if version != _OBJECTS:
        return None, packed
    described, _, table = packed[8 : 8 + length].partition(b"\n")
    features, names = json.loads(described)
    known = [Feature(name, tuple(values), ordered) for name, values, ordered in features]
    return Objects(Sequences.of_table(known, names, np.frombuffer(table, "<i4"))), packed[8 + length :]


def pack_observations(data: Observations) -> bytes:
    examples = [number for examples in data.stimuli for number in (len(examples), *examples)]
    names = np.frombuffer("\0".join(data.participants).encode(), np.uint8)
    columns = {column: getattr(data, column) for column in COLUMNS}
    if data.are_ratings:
        columns["yes"] = data.yes.astype("<f8").view("<i4")
    parts = [np.array(examples), names, *columns.values()]
    header = np.array([_RATINGS if data.are_ratings else _YES_OR_NO, *map(len, parts), data.universe.targets])
    objects = pack_universe(data.universe) if isinstance(data.universe, Objects) else b""
    return objects + np.concatenate([header, *parts]).astype("<i4").tobytes()


def unpack_observations(packed: bytes) -> Observations:
    objects, packed = unpack_universe(packed)
    if (version := int.from_bytes(packed[:4], "little")) not in (_YES_OR_NO, _RATINGS):
        raise InputError(
            f"The job's data are stored in format {version}, and this lotfit reads only formats "
            f"{_YES_OR_NO} to {_OBJECTS}. Upgrade lotfit."
        )
    lengths, domain, body = np.split(np.frombuffer(packed, "<i4")[1:], [_PARTS, _PARTS + 1])
    examples, names, *columns = np.split(body, np.cumsum(lengths[:-1]))
    if version == _RATINGS:
        at = COLUMNS.index("yes")
        # A copy, since the floats may not be aligned where they lie.
        columns[at] = np.frombuffer(columns[at].tobytes(), "<f8")
    numbers = iter(examples.tolist())
    stimuli = tuple(tuple(next(numbers) for _ in range(length)) for length in numbers)
    participants = tuple(names.astype(np.uint8).tobytes().decode().split("\0")) if len(names) else ()
    return Observations(objects or Numbers(int(domain[0])), stimuli, participants, *columns)
