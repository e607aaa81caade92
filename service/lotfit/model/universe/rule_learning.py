"""A simulated experiment of Piantadosi, Tenenbaum and Goodman's design."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from lotfit.model.sequences import NO_OBJECT, Feature, Sequences, kinds_of
from lotfit.model.trials import Stimulus, Trials

USUAL_FEATURES = (
    Feature("shape", ("circle", "rectangle", "triangle"), False),
    Feature("color", ("blue", "green", "yellow"), False),
    Feature("size", ("1", "2", "3"), True),
)
SEQUENCES_EACH = 3
_TRIALS, _LARGEST_SCENE = 20, 5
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
    rng, tables = np.random.default_rng(0), []
    for sequence, concept in enumerate(_CONCEPTS):
        trial = np.repeat(np.arange(1, _TRIALS + 1), rng.integers(1, _LARGEST_SCENE + 1, _TRIALS))
        position = np.arange(len(trial)) - np.searchsorted(trial, trial) + 1
        codes = [rng.integers(len(each.values), size=len(trial)) for each in features]
        tested = np.resize(rng.permutation(len(features)), 3)
        label = concept(*(codes[at] == rng.choice(codes[at]) for at in tested))
        tables.append(
            np.column_stack(
                [np.full(len(trial), sequence), trial, position, kinds_of(features, codes), label]
            )
        )
    names = [f"concept{number}" for number in range(1, len(tables) + 1)]
    return Sequences.of_table(features, names, np.vstack(tables))


def deal_sequences(
    sequences: Sequences, stimuli: Sequence[Stimulus], participants: int, rng: np.random.Generator
) -> tuple[tuple[Stimulus, ...], Trials]:
    """Each participant judges every object of these stimuli, in three of the sequences."""
    is_shown, groups = sequences.objects_of(stimuli) != NO_OBJECT, sequences.by_sequence(stimuli)
    each = min(SEQUENCES_EACH, len(groups))
    # Going round one shuffled list shows every sequence about equally often.
    dealt = np.resize(rng.permutation(len(groups)), participants * each)
    rows = np.concatenate([groups[at][1] for at in dealt])
    person = np.repeat(np.arange(len(dealt)) // each, [len(groups[at][1]) for at in dealt])
    sitting, column = np.nonzero(is_shown[rows])
    used, stimulus = np.unique(rows[sitting], return_inverse=True)
    return tuple(stimuli[at] for at in used), Trials(
        stimulus, column + 1, person[sitting], np.ones_like(column)
    )
