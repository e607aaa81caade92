"""A simulated experiment of Piantadosi, Tenenbaum and Goodman's design."""

from functools import cache

import numpy as np

from lotfit.model.sequences import Feature, Sequences

USUAL_FEATURES = (
    Feature("shape", ("circle", "rectangle", "triangle"), False),
    Feature("color", ("blue", "green", "yellow"), False),
    Feature("size", ("1", "2", "3"), True),
)
_TRIALS = 20
_LARGEST_SCENE = 5
# Each concept is a function of three tests of features.
_CONCEPTS = 2 * (
    lambda a, b, c: a,
    lambda a, b, c: ~a,
    lambda a, b, c: a | b,
    lambda a, b, c: a & ~b,
    lambda a, b, c: a & b | c,
    lambda a, b, c: a != b,
)


@cache
def made_up_sequences(features: tuple[Feature, ...]) -> Sequences:
    """Return a dozen sequences of random scenes, each labelled by a Boolean concept. They never vary."""
    rng = np.random.default_rng(0)
    tables = []
    every_code = []
    for sequence, concept in enumerate(_CONCEPTS):
        trial = np.repeat(np.arange(1, _TRIALS + 1), rng.integers(1, _LARGEST_SCENE + 1, _TRIALS))
        position = np.arange(len(trial)) - np.searchsorted(trial, trial) + 1
        codes = [rng.integers(len(feature.values), size=len(trial)) for feature in features]
        tested = np.resize(rng.permutation(len(features)), 3)
        label = concept(*(codes[at] == rng.choice(codes[at]) for at in tested))
        tables.append(np.column_stack(np.broadcast_arrays(sequence, trial, position, 0, label)))
        every_code.append(np.column_stack(codes))
    names = [f"concept{number}" for number in range(1, len(tables) + 1)]
    return Sequences.of(features, names, np.vstack(tables), np.vstack(every_code))
