"""The labels of a sequence's earlier objects, which fade."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lotfit.errors import InputError
from lotfit.model.evidence.base import Evidence, Extensions, Weighed
from lotfit.model.parameters import ALPHA, DECAY, Values
from lotfit.model.sequences import NO_OBJECT, UNLABELLED, Sequences
from lotfit.model.trials import Stimulus
from lotfit.text import quoted

# Likelihoods are measured against a scale this far below that of a flawless rule, in logs. A float then holds
# those of rules with hundreds of errors.
HEADROOM = 300.0


def fading(ages: np.ndarray, decay: float) -> np.ndarray:
    """Return the weight of a label that was seen so many trials ago. One that is yet to come has none."""
    return np.maximum(ages, 1.0) ** -decay * (ages > 0)


def log_error_ratio(alpha: float) -> float:
    """Return what a label that goes against a hypothesis adds to its log likelihood. It is always finite."""
    return float(np.log((1 - alpha) / (1 + alpha))) if alpha < 1 else -1e290


@dataclass(frozen=True, eq=False)
class Labels(Evidence):
    """A label is the concept's own with probability alpha, and otherwise random.

    `thing` has the bit of an extension that stands for each object of the sequences.
    """

    sequences: Sequences
    thing: np.ndarray

    parameters = (ALPHA, DECAY)

    def weigh(self, extensions: Extensions, stimuli: Sequence[Stimulus], values: Values) -> Iterator[Weighed]:
        sequences, flawless = self.sequences, self._flawless(stimuli, values)
        scenes = sequences.objects_of(stimuli)
        for sequence, rows in sequences.by_sequence(stimuli):
            span = sequences.span(sequence)
            answers, label = extensions.answers(self.thing[span]), sequences.shown.label[span, None]
            starts = np.flatnonzero(sequences.target[span] == 1)
            is_wrong = np.where(label == 1, ~answers, answers) & (label != UNLABELLED)
            errors = np.array([each.sum(axis=0, dtype=np.uint8) for each in np.split(is_wrong, starts[1:])])
            ages = sequences.step[scenes[rows, :1]] - np.arange(len(starts))
            faded = fading(ages, values["decay"]) @ errors
            for row, own in zip(rows, faded, strict=True):
                objects = scenes[row][scenes[row] != NO_OBJECT]
                members = np.zeros((scenes.shape[1], len(own)), bool)
                members[: len(objects)] = answers[objects - span.start]
                lost = (
                    own * log_error_ratio(values["alpha"])
                    if values["alpha"] < 1
                    else np.where(own, -np.inf, 0)
                )
                yield Weighed(np.array([row]), members.T, (flawless[row] + lost)[None])

    def log_scale(self, stimuli: Sequence[Stimulus], things: int, values: Values) -> np.ndarray:
        return self._flawless(stimuli, values) - HEADROOM

    def unexplained(self, stimulus: Stimulus) -> InputError:
        shown, first = self.sequences.shown, self.sequences.objects_of([stimulus])[0, 0]
        return InputError(
            f"Every hypothesis goes against too many of the labels before trial {shown.trial[first]} of the "
            f"sequence {quoted(self.sequences.names[shown.sequence[first]])}. Use a lower alpha."
        )

    def _flawless(self, stimuli: Sequence[Stimulus], values: Values) -> np.ndarray:
        """Return the log likelihood of a hypothesis that agrees with every label."""
        sequences, weights = self.sequences, np.empty(len(stimuli))
        steps = sequences.step[sequences.objects_of(stimuli)[:, :1]]
        for sequence, rows in sequences.by_sequence(stimuli):
            span = sequences.span(sequence)
            seen = sequences.step[span][sequences.shown.label[span] != UNLABELLED]
            weights[rows] = fading(steps[rows] - seen, values["decay"]).sum(axis=1)
        return weights * np.log((1 + values["alpha"]) / 2)
