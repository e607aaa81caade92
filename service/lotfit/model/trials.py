"""What an experiment asks, without the answers."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

# What a participant is shown before they judge. In the number game it is an example set, in which a
# negative example n is the entry -n, after the positive ones.
Stimulus = tuple[int, ...]


def positives(stimulus: Stimulus) -> tuple[int, ...]:
    return tuple(entry for entry in stimulus if entry > 0)


def negatives(stimulus: Stimulus) -> tuple[int, ...]:
    """The numbers that were shown as lying outside the concept."""
    return tuple(-entry for entry in stimulus if entry < 0)


def describe_stimulus(stimulus: Stimulus) -> str:
    """Write it for a message, as in '[16, 8] without [10]'."""
    shown, denied = (list(map(int, each(stimulus))) for each in (positives, negatives))
    return f"{shown} without {denied}" if denied else str(shown)


def distinct_in_order(stimuli: Iterable[Stimulus]) -> tuple[Stimulus, ...]:
    """Sort by length and then by value. The hashes of stored datasets and searches depend on this order."""
    return tuple(sorted(set(stimuli), key=lambda stimulus: (len(stimulus), stimulus)))


class Trials(NamedTuple):
    """Parallel arrays with an entry for each row of a dataset.

    `stimulus` is a position in a list of stimuli, `target` counts from 1, and `participant` counts from 0
    and is -1 for counts. `total` is how often the question is asked.
    """

    stimulus: np.ndarray
    target: np.ndarray
    participant: np.ndarray
    total: np.ndarray
