"""The stimuli of a planned experiment, and how they are dealt to its participants."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lotfit.model.stimuli import ExampleSet
from lotfit.model.trials import Trials


class Question(NamedTuple):
    """An example set, and the targets that are asked about after it. A design is a list of these."""

    examples: ExampleSet
    targets: tuple[int, ...]


def allowed_targets(
    candidate: Question, domain: int, included: Sequence[int], omitted: Sequence[int]
) -> np.ndarray:
    """Mark what may be asked after a candidate: its own targets, or else any number that it does not show."""
    numbers = np.arange(1, domain + 1)
    own = (
        np.isin(numbers, candidate.targets)
        if candidate.targets
        else ~np.isin(numbers, np.abs(candidate.examples.code))
    )
    return (own | np.isin(numbers, included)) & ~np.isin(numbers, omitted)


def deal(sets: int, sets_each: int, participants: int, rng: np.random.Generator) -> np.ndarray:
    """Return the positions of each participant's sets in turn. Shuffled decks keep the sets balanced."""
    hands = sets // sets_each
    decks = [rng.permutation(sets)[: hands * sets_each] for _ in range(-(-participants // hands))]
    return np.concatenate(decks)[: participants * sets_each]


def trials_of(
    design: Sequence[Question], sets_each: int, participants: int, rng: np.random.Generator
) -> tuple[tuple[ExampleSet, ...], Trials]:
    """Return the stimuli that anyone sees, in the design's order, and each participant's trials in turn."""
    dealt = deal(len(design), sets_each, participants, rng)
    shown, stimulus = np.unique(dealt, return_inverse=True)
    lengths = np.array([len(question.targets) for question in design])[dealt]
    targets = np.concatenate([design[at].targets for at in dealt])
    participant = np.arange(participants).repeat(sets_each)
    trials = Trials(stimulus.repeat(lengths), targets, participant.repeat(lengths), np.ones_like(targets))
    return tuple(design[at].examples for at in shown), trials
