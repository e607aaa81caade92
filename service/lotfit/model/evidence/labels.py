"""The labels of a sequence's earlier inputs, which fade."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lotfit.errors import InputError
from lotfit.model.choices import UNLABELLED, Choices
from lotfit.model.evidence.base import Evidence, Extensions, OnTargets, Weighed
from lotfit.model.extensions import words_from_members
from lotfit.model.parameters import ALPHA, DECAY, Values
from lotfit.model.sequences import NOTHING, Sequences
from lotfit.model.stimuli import Scene
from lotfit.text import quoted

# Likelihoods are measured against a scale this far below that of a flawless rule, in logs. A float then holds
# those of rules with hundreds of errors.
HEADROOM = 300.0
_FEW_CHOICES = 3


def fading(ages: np.ndarray, decay: float) -> np.ndarray:
    """Return the weight of a label that was seen so many trials ago. One that is yet to come has none."""
    return np.maximum(ages, 1.0) ** -decay * (ages > 0)


class _Outputs(OnTargets):
    """It holds each extension's choice for each target, as `Terms.outputs` does."""

    def __init__(self, outputs: np.ndarray, choices: int) -> None:
        self._outputs = outputs
        self._choices = choices

    @cached_property
    def members(self) -> np.ndarray:  # type: ignore[override]
        return (self._outputs.T[..., None] == np.arange(self._choices)).reshape(self._outputs.shape[1], -1)

    def summed(self, mass: np.ndarray) -> np.ndarray:
        sums = [[np.bincount(given, own, self._choices + 1)[:-1] for given in self._outputs] for own in mass]
        return np.reshape(sums, (len(mass), -1))


@dataclass(frozen=True, eq=False)
class Labels(Evidence):
    """A label is the hypothesis's own output with probability alpha, and otherwise a random choice.

    `distinct_input` says which of an extension's inputs each input of the sequences is.
    """

    sequences: Sequences
    choices: Choices
    distinct_input: np.ndarray

    parameters = (ALPHA, DECAY)
    stimulus = Scene
    name = "labels"
    stimulus_noun = "trial"
    unit = "sequence"
    holdout = "sequences"

    @property
    def has_many_choices(self) -> bool:
        """Whether it is quicker to look up a hypothesis's choice than to go through its bits."""
        return self.choices.bits > _FEW_CHOICES

    @cached_property
    def bits(self) -> np.ndarray:
        """The bits of an extension that belong to each input of the sequences, with shape (inputs, bits)."""
        return self.distinct_input[:, None] * self.choices.bits + np.arange(self.choices.bits)

    @cached_property
    def demands(self) -> np.ndarray:
        """What the labels demand of those bits."""
        return self.choices.demands(self.sequences.shown.label)

    def log_error_ratio(self, alpha: float) -> float:
        """Return what a label that goes against a hypothesis adds to its log likelihood. It is finite."""
        return float(np.log((1 - alpha) / (1 + (len(self.choices) - 1) * alpha))) if alpha < 1 else -1e290

    def errors(self, extensions: Extensions, span: slice) -> np.ndarray:
        """Say whether each extension goes against each of these labels, with shape (inputs, extensions)."""
        demands = self.demands[span]
        row, column = np.nonzero(demands != UNLABELLED)
        is_wrong = np.zeros((len(demands), len(extensions.answers(np.zeros(1, int))[0])), bool)
        is_wrong[row] = extensions.answers(self.bits[span][row, column]) != demands[row, column, None]
        return is_wrong

    def weigh(self, extensions: Extensions, stimuli: Sequence[Scene], values: Values) -> Iterator[Weighed]:
        sequences = self.sequences
        scenes = sequences.inputs_of(stimuli)
        for sequence, rows in sequences.by_sequence(stimuli):
            steps = sequences.step[scenes[rows, 0]]
            for row, own in zip(rows, self.log_likelihoods(extensions, sequence, steps, values), strict=True):
                yield Weighed(np.array([row]), self._on_targets(extensions, scenes[row]), own[None])

    def _on_targets(self, extensions: Extensions, scene: np.ndarray) -> OnTargets:
        if self.has_many_choices:
            outputs = extensions.outputs(len(self.choices))[self.distinct_input[scene]]
            outputs[scene == NOTHING] = len(self.choices)
            return _Outputs(outputs, len(self.choices))
        answers = extensions.answers(self.bits[scene].ravel())
        return OnTargets((answers & (scene != NOTHING).repeat(self.choices.bits)[:, None]).T)

    def log_likelihoods(
        self, extensions: Extensions, sequence: int, steps: np.ndarray, values: Values
    ) -> np.ndarray:
        """Return log P(labels | h) after so many trials of a sequence, with shape (steps, extensions)."""
        span = self.sequences.span(sequence)
        starts = np.flatnonzero(self.sequences.target[span] == 1)
        trials = np.split(self.errors(extensions, span), starts[1:])
        errors = np.array([trial.sum(axis=0, dtype=np.uint8) for trial in trials])
        faded = fading(steps[:, None] - np.arange(len(starts)), values["decay"]) @ errors
        lost = (
            faded * self.log_error_ratio(values["alpha"])
            if values["alpha"] < 1
            else np.where(faded, -np.inf, 0)
        )
        return self._flawless(sequence, steps, values)[:, None] + lost

    def log_scale(self, stimuli: Sequence[Scene], inputs: int, values: Values) -> np.ndarray:
        steps = self.sequences.step[self.sequences.inputs_of(stimuli)[:, 0]]
        scale = np.empty(len(stimuli))
        for sequence, rows in self.sequences.by_sequence(stimuli):
            scale[rows] = self._flawless(sequence, steps[rows], values) - HEADROOM
        return scale

    def reach(self, words: np.ndarray, masses: np.ndarray) -> np.ndarray:
        """It is the root of the summed squared posteriors, before any label and after 1, 2, 4, … and all."""
        squares = np.broadcast_to(masses.sum(axis=1, keepdims=True) ** -2.0, masses.shape).copy()
        for sequence in range(len(self.sequences.names)):
            span = self.sequences.span(sequence)
            is_demanded = self.demands[span] != UNLABELLED
            bits = self.bits[span][is_demanded]
            demands = self.demands[span][is_demanded]
            for seen in np.unique(np.minimum(2 ** np.arange(12), len(bits))):
                marks = np.zeros((2, 64 * words.shape[1]), bool)
                marks[0, bits[:seen]] = True
                marks[1, bits[:seen]] = demands[:seen]
                mask, wanted = words_from_members(marks)
                used = np.flatnonzero(mask)
                errors = np.bitwise_count((words[:, used] ^ wanted[used]) & mask[used]).sum(
                    axis=1, dtype=np.int32
                )
                likelihood = np.exp(self.log_error_ratio(ALPHA.default) * np.arange(seen + 1))[
                    errors - errors.min()
                ]
                squares += (likelihood / (masses @ likelihood)[:, None]) ** 2
        return np.sqrt(squares)

    def told(self, stimuli: Sequence[Scene], targets: int) -> np.ndarray:
        return np.append(self.sequences.shown.label, UNLABELLED)[self.sequences.inputs_of(stimuli)]

    def unexplained(self, stimulus: Scene) -> InputError:
        shown = self.sequences.shown
        first = self.sequences.in_scenes[stimulus.index, 0]
        return InputError(
            f"Every hypothesis goes against too many of the labels before trial {shown.trial[first]} of the "
            f"sequence {quoted(self.sequences.names[shown.sequence[first]])}. Use a lower alpha."
        )

    def _flawless(self, sequence: int, steps: np.ndarray, values: Values) -> np.ndarray:
        """Return the log likelihood of a hypothesis that agrees with every label."""
        span = self.sequences.span(sequence)
        seen = self.sequences.step[span][self.sequences.shown.label[span] != UNLABELLED]
        agreeing = values["alpha"] + (1 - values["alpha"]) / len(self.choices)
        return fading(steps[:, None] - seen, values["decay"]).sum(axis=1) * np.log(agreeing)
