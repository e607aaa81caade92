"""Observations as the bytes that a computation is given.

Equal content gives equal bytes on every machine, because a spec names its data by their hash.
"""

import numpy as np

from lotfit.model.observations import COLUMNS, Observations
from lotfit.model.universe.numbers import Numbers

# The domain, the example sets and the participants' names come before the columns.
_PARTS = 3 + len(COLUMNS)


def pack_observations(data: Observations) -> bytes:
    examples = [number for examples in data.stimuli for number in (len(examples), *examples)]
    names = np.frombuffer("\0".join(data.participants).encode(), np.uint8)
    parts = [np.array([data.universe.size]), np.array(examples), names]
    parts += [getattr(data, column) for column in COLUMNS]
    sizes = np.array([len(part) for part in parts])
    return np.concatenate([sizes, *parts]).astype("<i4").tobytes()


def unpack_observations(packed: bytes) -> Observations:
    flat = np.frombuffer(packed, "<i4")
    domain, examples, names, *columns = np.split(flat[_PARTS:], np.cumsum(flat[: _PARTS - 1]))
    numbers = iter(examples.tolist())
    stimuli = tuple(tuple(next(numbers) for _ in range(length)) for length in numbers)
    participants = tuple(names.astype(np.uint8).tobytes().decode().split("\0")) if len(names) else ()
    return Observations(Numbers(int(domain[0])), stimuli, participants, *columns)
