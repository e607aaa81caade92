"""The stimuli of a planned experiment, and how they are dealt to its participants."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lotfit.model.sequences import Sequences
from lotfit.model.stimuli import Stimulus
from lotfit.model.trials import Trials
from lotfit.model.universe import Universe


class Question(NamedTuple):
    """An example set or a sequence's first trial, and the slots that are asked. Several are a design."""

    examples: Stimulus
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


def questions_of(sequences: Sequences, is_asked: np.ndarray) -> list[Question]:
    """Return a question for each sequence in which any input is asked."""
    slots = [np.flatnonzero(is_asked[sequences.span(at)]) + 1 for at in range(len(sequences.names))]
    pairs = zip(sequences.openings, slots, strict=True)
    return [Question(opening, tuple(own.tolist())) for opening, own in pairs if len(own)]


def trials_of(
    universe: Universe,
    design: Sequence[Question],
    sets_each: int,
    participants: int,
    rng: np.random.Generator,
) -> tuple[tuple[Stimulus, ...], Trials]:
    """Return the stimuli that anyone sees, in the design's order, and each participant's trials in turn."""
    slots = universe.slots([question.examples for question in design])
    dealt = deal(len(design), sets_each, participants, rng)
    lengths = np.array([len(question.targets) for question in design])[dealt]
    asked = dealt.repeat(lengths), np.concatenate([design[at].targets for at in dealt]) - 1
    shown, stimulus = np.unique(slots.stimulus[asked], return_inverse=True)
    participant = np.arange(participants).repeat(sets_each).repeat(lengths)
    trials = Trials(stimulus, slots.target[asked], participant, np.ones_like(stimulus))
    return tuple(slots.stimuli[at] for at in shown), trials


def in_universe(universe: Universe, stored: Sequence[Question]) -> list[Question]:
    """Give stored questions the universe's own kind of stimulus."""
    return [Question(universe.evidence.stimulus.of_code(shown.code), targets) for shown, targets in stored]
