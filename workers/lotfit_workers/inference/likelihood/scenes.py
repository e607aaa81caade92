"""One learner's likelihood when the answers to each scene come from one sampled hypothesis."""

import numpy as np

from lotfit.model.beliefs import Learner
from lotfit.model.sittings import Sittings
from lotfit_workers.inference.likelihood.base import Inputs, LearnerLikelihood, add_named_slopes
from lotfit_workers.inference.likelihood.labels import FastLabels


class SceneLikelihood(LearnerLikelihood):
    """Each distinct *pattern* of answers to a scene is one question for the kernel, however many gave it.

    Each scene's first pattern has no answers, and so gives the total mass. Arrays have the shape
    (patterns, targets, choices).
    """

    _evidence: FastLabels

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        data = inputs.data
        sittings = Sittings.of(data.stimulus, data.participant)
        counts = sittings.by_target(data, self._choices.completed(data.hits, data.total)).toarray()
        unanswered = np.pad(np.arange(len(data.stimuli))[:, None], [(0, 0), (0, counts.shape[1])])
        given = np.column_stack([sittings.stimulus, counts])
        patterns, pattern = np.unique(np.vstack([unanswered, given]), axis=0, return_inverse=True)
        self._stimulus = patterns[:, 0]
        self._counts = patterns[:, 1:].reshape(len(patterns), -1, len(self._choices))
        self._total = pattern[self._stimulus]
        self._pattern = pattern[len(data.stimuli) :]
        self._person = sittings.person
        self._questions = self._evidence.questions(self._stimulus, is_weighted=True)

    def value(self, estimates: np.ndarray) -> float:
        return self.by_participant(estimates).sum()

    def by_participant(self, estimates: np.ndarray) -> np.ndarray:
        return np.bincount(self._person, self._by_pattern(self._model.learner(estimates))[self._pattern])

    def gradient(self, estimates: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        learner = self._model.learner(estimates)
        by_pattern = self._by_pattern(learner)
        mass = self._questions.mass
        counted = np.bincount(self._pattern, None if weights is None else weights[self._person], len(mass))
        held = self._choices.completed(
            (mass[:, :-1] / mass[:, -1:]).reshape(len(mass), -1, self._choices.bits)
        )
        # How many answers are expected to agree with the hypothesis held, and how many to go against it.
        counts = self._counts * counted[:, None, None]
        agreeing = counts * held
        against = counts * held.sum(axis=2, keepdims=True) - agreeing
        lapse = learner.values["lapse"]
        guesses = self._guesses(learner)
        in_agreement = agreeing / (1 - lapse + lapse * guesses)
        in_guesses = np.zeros((len(self._data.stimuli), held.shape[1], self._choices.bits))
        np.add.at(
            in_guesses,
            self._stimulus,
            self._choices.of_completed(lapse * in_agreement + (counts - agreeing) / guesses),
        )
        named = {
            "lapse": (in_agreement * (guesses - 1)).sum() + against.sum() / lapse,
            **self._guess_slopes(learner, in_guesses),
        }
        mass[:, :-1] = 0
        mass[:, -1] = (counted - np.bincount(self._total, counted, len(mass))) / mass[:, -1]
        slopes = np.zeros(len(estimates))
        of_evidence = self._evidence.pull_back_answers(self._questions, learner, slopes)
        add_named_slopes(self._model, learner, slopes, named, of_evidence)
        return counted @ by_pattern, slopes

    def _guesses(self, learner: Learner) -> np.ndarray:
        leaning = self._guessing.leaning(learner.values).at(self._stimulus)
        return self._choices.completed(self._choices.guesses(learner.values, leaning))

    def _by_pattern(self, learner: Learner) -> np.ndarray:
        """Return each pattern's log probability."""
        choices = self._choices
        lapse = learner.values["lapse"]
        guesses = self._guesses(learner)
        # The log probability of a target's answers if the hypothesis is undefined, or gives each choice.
        if_undefined = (self._counts * np.log(guesses)).sum(axis=2, keepdims=True)
        if_given = if_undefined + self._counts.sum(axis=2, keepdims=True) * np.log(lapse)
        if_given = if_given + self._counts * np.log1p((1 - lapse) / (lapse * guesses))
        with_no_bit = if_undefined if choices.bits == len(choices) else if_given[..., :1]
        gains = if_given[..., -choices.bits :] - with_no_bit
        # Each target's factors are divided by their largest, so that their product cannot overflow.
        scale = np.where(np.arange(choices.bits) == gains.argmax(axis=2, keepdims=True), gains.clip(min=0), 0)
        asked = self._questions
        # With many choices the kernel takes one factor for a target, and else one for each of its bits.
        divisor = np.broadcast_to(scale.sum(axis=2, keepdims=True), scale.shape) if asked.choices else scale
        asked.if_inside[:] = np.exp(gains - divisor).reshape(len(gains), -1)
        asked.if_outside[:] = np.exp(-divisor).reshape(len(gains), -1)
        totals = self._evidence.answer(asked, learner)[:, -1]
        return np.log(totals / totals[self._total]) + with_no_bit.sum(axis=(1, 2)) + scale.sum(axis=(1, 2))
