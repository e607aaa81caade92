"""The posterior given the labels of objects, laid out for its kernels."""

from collections.abc import Sequence

import numpy as np

from lotfit.model.beliefs import Learner
from lotfit.model.evidence.labels import Labels, fading, log_error_ratio
from lotfit.model.extensions import words_from_members
from lotfit.model.parameters import FITTED, Choices, Values
from lotfit.model.sequences import NO_OBJECT
from lotfit.model.space.hypotheses import Terms
from lotfit.model.space.thinning import chances, systematic_sample
from lotfit.model.trials import Stimulus
from lotfit_workers.inference.likelihood.base import FastEvidence
from lotfit_workers.inference.likelihood.prior import FastPrior
from lotfit_workers.kernels import labels
from lotfit_workers.kernels.labels import Hypotheses, Questions
from lotfit_workers.kernels.lanes import LANES, aligned_zeros, from_lanes, in_lanes

_THINGS_AT_ONCE = 256
# A total mass below this is too near to the least that the kernel gives.
_LEAST_MASS = 1e-200
# A hypothesis matters more if few others give its answer, down to about this share.
_RARE = 0.003


class FastLabels(FastEvidence):
    """It sums over every hypothesis, or while it `is_abridged` over a weighted sample for each sequence."""

    is_abridged = False

    def __init__(self, evidence: Labels, choices: Choices, terms: Terms, stimuli: Sequence[Stimulus]) -> None:
        self._labels, self._terms, self._choices, self._stimuli = evidence, terms, choices, stimuli
        sequences, self._count = evidence.sequences, len(terms.words)
        self._objects = sequences.objects_of(stimuli)
        assert (np.diff(self._objects[:, 0]) > 0).all(), "stimuli are in order"
        self._spans = [sequences.span(sequence) for sequence, _ in sequences.by_sequence(stimuli)]
        self._prior = FastPrior(choices, terms, np.ones(len(terms.weight), bool), np.arange(self._count))
        things, row = np.unique(evidence.thing, return_inverse=True)
        parts = np.array_split(things, len(things) // _THINGS_AT_ONCE + 1)
        self._whole = _hypotheses(np.vstack([_in_blocks(terms.answers(each)) for each in parts]), row, None)
        self._sampled, self._kept, self._boost = self._whole, np.empty(0, np.intp), np.empty(0)
        self._plain = self.questions(np.arange(len(stimuli)), is_weighted=False)

    def questions(self, stimulus: np.ndarray, is_weighted: bool) -> Questions:
        """Lay out a question for each of these positions among the stimuli, which are in order."""
        sequences, objects = self._labels.sequences, self._objects[stimulus]
        starts, steps = np.array([span.start for span in self._spans]), int(sequences.step.max()) + 1
        edges, targets = np.append(np.searchsorted(objects[:, 0], starts), len(objects)), objects.shape[1]
        return Questions(
            edges=edges,
            start=starts,
            step=sequences.step,
            label=sequences.shown.label.astype(np.int64),
            first=objects[:, 0].copy(),
            size=np.count_nonzero(objects != NO_OBJECT, axis=1),
            if_inside=np.ones(objects.shape),
            if_outside=np.ones(objects.shape),
            mass=np.zeros((len(objects), targets + 1)),
            fading=np.zeros(steps),
            fading_slope=np.zeros(steps),
            errors=aligned_zeros(steps),
            sums=aligned_zeros(np.diff(edges).max(), targets + 1),
            targets=targets,
            fades=self._choices["decay"] != 0,
            is_weighted=is_weighted,
        )

    def on_targets(self, learner: Learner) -> np.ndarray:
        mass = in_lanes(self.answer(self._plain, learner))
        # Spare lanes must not divide by zero.
        mass[-1, -1, (len(self._stimuli) - 1) % LANES + 1 :] = 1
        return mass

    def pull_back(self, learner: Learner, slopes: np.ndarray, theta_slopes: np.ndarray) -> Values:
        self._plain.mass[:] = from_lanes(slopes, len(self._stimuli))
        return self.pull_back_answers(self._plain, learner, theta_slopes)

    def check(self, learner: Learner) -> None:
        for row in np.flatnonzero(self.answer(self._plain, learner)[:, -1] < _LEAST_MASS)[:1]:
            raise self._labels.unexplained(self._stimuli[row])

    def answer(self, questions: Questions, learner: Learner) -> np.ndarray:
        """Fill in the questions' mass, and return it."""
        mass, ages = self._prior.weigh(learner), np.arange(len(questions.fading))
        if self._hypotheses is self._whole:
            self._whole.prior.ravel()[: self._count] = mass
        else:
            np.multiply(mass[self._kept], self._boost, out=self._sampled.prior.ravel())
        questions.fading[:] = fading(ages, learner.values["decay"])
        questions.fading_slope[:] = -questions.fading * np.log(np.maximum(ages, 1))
        labels.sum_mass(
            self._hypotheses, questions, 0, len(self._spans), log_error_ratio(learner.values["alpha"])
        )
        return questions.mass

    def pull_back_answers(self, questions: Questions, learner: Learner, theta_slopes: np.ndarray) -> Values:
        """Do as `pull_back` does, for questions that were just answered and now hold their slopes."""
        some, prior, alpha = self._hypotheses, self._prior.arrays, learner.values["alpha"]
        some.log_prior_slope[:] = 0
        in_ratio, in_decay = labels.pull_back(some, questions, 0, len(self._spans), log_error_ratio(alpha))
        in_logs = some.log_prior_slope.ravel()
        in_logs = (
            in_logs[: self._count] if some is self._whole else np.bincount(self._kept, in_logs, self._count)
        )
        np.divide(in_logs, prior.mass, out=prior.mass_slope, where=prior.mass > 0)
        named = {"alpha": -2 * in_ratio / (1 - alpha**2)} if self._choices["alpha"] == FITTED else {}
        return {**named, "decay": in_decay, **self._prior.pull_back(learner, theta_slopes)}

    def abridge_for(self, learners: Sequence[Learner], size: int) -> None:
        """Choose each sequence's sample: all that matters much to these learners, and some of the rest.

        Its `size` is a whole number of blocks.
        """
        if self._count <= size:
            self._sampled = self._whole
            return
        rng, row = np.random.default_rng(0), np.zeros(len(self._whole.row), np.intp)
        kept, boost = np.zeros((len(self._spans), size), np.intp), np.zeros((len(self._spans), size))
        guides, answers, rows = list(map(self._guide, learners)), [], 0
        for at, span in enumerate(self._spans):
            chance = chances(np.sum([self._importance(at, *each) for each in guides], axis=0), size)
            chosen = systematic_sample(chance, rng)[:size]
            kept[at, : len(chosen)], boost[at, : len(chosen)] = chosen, 1 / chance[chosen]
            blocks = self._whole.answers[self._whole.row[span, None], kept[at] // LANES]
            answers.append(_in_blocks((blocks >> kept[at] % LANES & 1).astype(bool)))
            row[span], rows = rows + np.arange(len(blocks)), rows + len(blocks)
        self._sampled = _hypotheses(np.vstack(answers), row, len(self._spans))
        self._kept, self._boost = kept.ravel(), boost.ravel()

    @property
    def _hypotheses(self) -> Hypotheses:
        return self._sampled if self.is_abridged else self._whole

    def _guide(self, learner: Learner) -> tuple[Hypotheses, Questions, float]:
        """Return arguments for the kernel, with slopes that say how much a unit of each mass matters."""
        asked = self.questions(np.arange(len(self._stimuli)), is_weighted=False)
        mass = self.answer(asked, learner)
        whole, is_shown = mass[:, -1:].copy(), self._objects != NO_OBJECT
        q = np.minimum(mass[:, :-1] / whole, 1)
        inside, outside = (is_shown / np.sqrt(share + _RARE) / whole for share in (q, 1 - q))
        mass[:, :-1], mass[:, -1] = inside - outside, outside.sum(axis=1)
        return (
            self._whole._replace(prior=self._whole.prior.copy()),
            asked,
            log_error_ratio(learner.values["alpha"]),
        )

    def _importance(self, sequence: int, whole: Hypotheses, asked: Questions, log_ratio: float) -> np.ndarray:
        whole.log_prior_slope[:] = 0
        labels.pull_back(whole, asked, sequence, sequence + 1, log_ratio)
        return np.nan_to_num(whole.log_prior_slope.ravel()[: self._count]).clip(min=0)


def _in_blocks(answers: np.ndarray) -> np.ndarray:
    return words_from_members(answers).view("<u4")[:, : -(-answers.shape[1] // LANES)]


def _hypotheses(answers: np.ndarray, row: np.ndarray, sequences: int | None) -> Hypotheses:
    """Without a number of `sequences`, they all share the same hypotheses."""
    blocks = answers.shape[1]
    prior, slope = (aligned_zeros(sequences or 1, blocks) for _ in range(2))
    return Hypotheses(np.ascontiguousarray(answers), row, prior, slope, blocks, blocks if sequences else 0)
