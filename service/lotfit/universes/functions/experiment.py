"""A simulated experiment on functions of small whole numbers."""

from functools import cache

import numpy as np

from lotfit.model.choices import UNLABELLED, Choices
from lotfit.model.sequences import Feature, Sequences

_LARGEST_INPUT = 3
_LARGEST_OUTPUT = 12
# Each round has a few labelled trials of one input each, and then a trial of several inputs without labels.
_ROUND = (1, 1, 4)
_ROUNDS = 2
_FUNCTIONS = (
    lambda a, b: a + b,
    lambda a, b: a * b,
    lambda a, b: a + 1,
    lambda a, b: a * 2,
    lambda a, b: a + 3 - b,
    lambda a, b: a * b + 1,
    lambda a, b: a * 2 + b,
    lambda a, b: a * a,
)


@cache
def made_up(names: tuple[str, ...]) -> tuple[Sequences, Choices]:
    """Return sequences of random inputs, each labelled by a function of two columns. They never vary."""
    rng = np.random.default_rng(0)
    sizes = np.tile(_ROUND, _ROUNDS)
    trial = np.repeat(np.arange(len(sizes)) + 1, sizes)
    position = np.arange(len(trial)) - np.searchsorted(trial, trial) + 1
    codes = rng.integers(_LARGEST_INPUT + 1, size=(len(_FUNCTIONS), len(trial), len(names)))
    tables = []
    for sequence, function in enumerate(_FUNCTIONS):
        output = function(*codes[sequence].T[np.resize(rng.permutation(len(names)), 2)])
        label = np.where(sizes[trial - 1] == 1, output, UNLABELLED)
        tables.append(np.column_stack(np.broadcast_arrays(sequence, trial, position, 0, label)))
    features = [Feature(name, tuple(map(str, range(_LARGEST_INPUT + 1))), True) for name in names]
    sequence_names = [f"function{number + 1}" for number in range(len(tables))]
    sequences = Sequences.of(features, sequence_names, np.vstack(tables), codes.reshape(-1, len(names)))
    return sequences, Choices(tuple(range(_LARGEST_OUTPUT + 1)))
