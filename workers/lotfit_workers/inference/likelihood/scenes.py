"""One learner's likelihood when the answers to each scene come from one sampled hypothesis."""

import numpy as np

from lotfit.model.beliefs import Learner
from lotfit.model.sittings import Sittings
from lotfit_workers.inference.likelihood.base import Inputs, LearnerLikelihood, add_named_slopes
from lotfit_workers.inference.likelihood.labels import FastLabels


class SceneLikelihood(LearnerLikelihood):
    """A scene has few patterns of answers, so each is one question for the kernel, however many gave it.

    Each scene's first question has no answers, and so gives the total mass.
    """

    _evidence: FastLabels

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        data = inputs.data
        sittings, stimuli = Sittings.of(data.stimulus, data.participant), np.arange(len(data.stimuli))
        given = np.column_stack([sittings.stimulus, *(each.toarray() for each in sittings.counts(data))])
        unanswered = np.pad(stimuli[:, None], [(0, 0), (0, given.shape[1] - 1)])
        patterns, pattern = np.unique(np.vstack([unanswered, given]), axis=0, return_inverse=True)
        self._stimulus, (self._yeses, self._noes) = patterns[:, 0], np.hsplit(patterns[:, 1:], 2)
        self._total, self._pattern = pattern[self._stimulus], pattern[len(stimuli) :]
        self._person, self._questions = (
            sittings.person,
            self._evidence.questions(self._stimulus, is_weighted=True),
        )

    def value(self, estimates: np.ndarray) -> float:
        return self.by_participant(estimates).sum()

    def by_participant(self, estimates: np.ndarray) -> np.ndarray:
        return np.bincount(self._person, self._by_pattern(self._model.learner(estimates))[0][self._pattern])

    def gradient(self, estimates: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        learner, slopes, mass = self._model.learner(estimates), np.zeros(len(estimates)), self._questions.mass
        (by_pattern, p_yes, guess), lapse = self._by_pattern(learner), learner.values["lapse"]
        counted = np.bincount(self._pattern, None if weights is None else weights[self._person], len(mass))
        held = mass[:, :-1] / mass[:, -1:]
        outside, inside = (
            np.array([1 - held, held]) * counted[:, None] * (self._yeses / p_yes - self._noes / (1 - p_yes))
        )
        in_guess = np.zeros((len(self._data.stimuli), held.shape[1]))
        np.add.at(in_guess, self._stimulus, lapse * (outside + inside))
        mass[:, :-1], mass[:, -1] = 0, (counted - np.bincount(self._total, counted, len(mass))) / mass[:, -1]
        named = [
            {
                "lapse": (outside * guess + inside * (guess - 1)).sum(),
                **self._guess_slopes(learner, in_guess),
            },
            self._evidence.pull_back_answers(self._questions, learner, slopes),
        ]
        add_named_slopes(self._model, learner, slopes, *named)
        return counted @ by_pattern, slopes

    def _by_pattern(self, learner: Learner) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each pattern's log probability, P(yes) outside and inside a hypothesis, and the guess."""
        values, asked = (
            self._guessing.leaning(learner.values).at(self._stimulus).applied(learner.values),
            self._questions,
        )
        p_yes = self._model.responding.p_yes(np.array([0.0, 1.0])[:, None, None], values)
        asked.if_outside[:], asked.if_inside[:] = p_yes**self._yeses * (1 - p_yes) ** self._noes
        totals = self._evidence.answer(asked, learner)[:, -1]
        return np.log(totals / totals[self._total]), p_yes, values["guess"]
