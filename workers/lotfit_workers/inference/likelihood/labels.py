"""The posterior given the labels of a sequence, laid out for its kernels."""

from collections.abc import Sequence

import numpy as np

from lotfit.model.beliefs import Learner
from lotfit.model.evidence.labels import HEADROOM, Labels, fading
from lotfit.model.extensions import words_from_members
from lotfit.model.parameters import FITTED, Named, Values
from lotfit.model.sequences import NOTHING
from lotfit.model.space.hypotheses import Terms
from lotfit.model.space.thinning import chances, systematic_sample
from lotfit.model.stimuli import Scene
from lotfit_workers.inference.likelihood.base import FastEvidence
from lotfit_workers.inference.likelihood.prior import FastPrior
from lotfit_workers.kernels import labels
from lotfit_workers.kernels.labels import Hypotheses, Questions
from lotfit_workers.kernels.lanes import LANES, aligned_zeros, from_lanes, in_lanes

_BITS_AT_ONCE = 256
# A total mass below this is too near to the least that the kernel gives.
_LEAST_MASS = 1e-200
# A hypothesis matters more if few others give its answer, down to about this share.
_RARE = 0.003
_LEAST_SWING = 0.3
# In logs. A weight that only its prior bounds must not take the whole sample.
_MOST_SWING = 6.0


class FastLabels(FastEvidence):
    """It sums over every hypothesis, or while it `is_abridged` over a weighted sample for each sequence."""

    is_abridged = False

    def __init__(
        self, evidence: Labels, named: Named, terms: Terms, stimuli: Sequence[Scene], prior: FastPrior | None
    ) -> None:
        self._labels = evidence
        self._named = named
        self._stimuli = stimuli
        self._terms = terms
        self._count = len(terms.words)
        self._shares_prior = prior is not None
        self._whole_prior = self._sampled_prior = prior or FastPrior.over_all(named, terms)
        sequences = evidence.sequences
        spans = [sequences.span(sequence) for sequence, _ in sequences.by_sequence(stimuli)]
        shown = np.concatenate([np.arange(span.start, span.stop) for span in spans])
        bits = evidence.bits[shown]
        demands = evidence.demands[shown]
        self._choices = len(evidence.choices) * evidence.has_many_choices
        outputs = np.empty((0, self._count), np.uint16)
        given = np.empty(0, np.intp)
        if self._choices:
            label = sequences.shown.label[shown, None].clip(min=0)
            bits, demands = (np.take_along_axis(own, label, axis=1) for own in (bits, demands))
            inputs, given = np.unique(evidence.distinct_input[shown], return_inverse=True)
            outputs = terms.outputs(self._choices)[inputs]
        # The kernel's objects are these bits of the sequences' inputs.
        width = bits.shape[1]
        edges = width * np.cumsum([0, *(span.stop - span.start for span in spans)])
        scenes = sequences.inputs_of(stimuli)
        assert (np.diff(scenes[:, 0]) > 0).all(), "stimuli are in order"
        self._spans = list(map(slice, edges, edges[1:]))
        self._first = np.searchsorted(shown, scenes[:, 0]) * width
        self._size = np.count_nonzero(scenes != NOTHING, axis=1) * width
        self._is_shown = (scenes != NOTHING).repeat(evidence.choices.bits, axis=1)
        self._step = sequences.step[shown].repeat(width)
        self._demands = demands.ravel().astype(np.int64)
        distinct, row = np.unique(bits.ravel(), return_inverse=True)
        parts = np.array_split(distinct, len(distinct) // _BITS_AT_ONCE + 1)
        answers = np.vstack([_in_blocks(terms.answers(part)) for part in parts])
        self._whole = _hypotheses(answers, row, outputs, given, None)
        self._sampled = self._whole
        self._kept = np.empty(0, np.intp)
        self._boost = np.empty(0)
        self._plain = self.questions(np.arange(len(stimuli)), is_weighted=False)

    def questions(self, stimulus: np.ndarray, is_weighted: bool) -> Questions:
        """Lay out a question for each of these positions among the stimuli, which are in order."""
        is_shown = self._is_shown[stimulus]
        starts = np.array([span.start for span in self._spans])
        edges = np.append(np.searchsorted(self._first[stimulus], starts), len(stimulus))
        steps = int(self._step.max()) + 1
        columns = is_shown.shape[1]
        return Questions(
            edges=edges,
            start=starts,
            step=self._step,
            label=self._demands,
            first=self._first[stimulus],
            size=self._size[stimulus],
            if_inside=np.ones(is_shown.shape),
            if_outside=np.ones(is_shown.shape),
            mass=np.zeros((len(stimulus), columns + 1)),
            fading=np.zeros(steps),
            fading_slope=np.zeros(steps),
            errors=aligned_zeros(steps),
            sums=aligned_zeros(*(1, 1) if self._choices else (np.diff(edges).max(), columns + 1)),
            targets=columns,
            choices=self._choices,
            fades=self._named["decay"] != 0,
            is_weighted=is_weighted,
            headroom=HEADROOM,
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
        mass = self._prior.weigh(learner)
        ages = np.arange(len(questions.fading))
        if self._hypotheses is self._whole:
            self._whole.prior.ravel()[: self._count] = mass
        else:
            np.multiply(mass[self._kept], self._boost, out=self._sampled.prior.ravel())
        questions.fading[:] = fading(ages, learner.values["decay"])
        questions.fading_slope[:] = -questions.fading * np.log(np.maximum(ages, 1))
        log_ratio = self._labels.log_error_ratio(learner.values["alpha"])
        labels.sum_mass(self._hypotheses, questions, 0, len(self._spans), log_ratio)
        return questions.mass

    def pull_back_answers(self, questions: Questions, learner: Learner, theta_slopes: np.ndarray) -> Values:
        """Do as `pull_back` does, for questions that were just answered and now hold their slopes."""
        some = self._hypotheses
        prior = self._prior.arrays
        alpha = learner.values["alpha"]
        some.log_prior_slope[:] = 0
        in_ratio, in_decay = labels.pull_back(
            some, questions, 0, len(self._spans), self._labels.log_error_ratio(alpha)
        )
        in_logs = some.log_prior_slope.ravel()
        in_logs = (
            in_logs[: self._count]
            if some is self._whole
            else np.bincount(self._kept, in_logs, len(prior.mass))
        )
        np.divide(in_logs, prior.mass, out=prior.mass_slope, where=prior.mass > 0)
        named = {}
        if self._named["alpha"] == FITTED:
            choices = len(self._labels.choices)
            named["alpha"] = -choices * in_ratio / ((1 - alpha) * (1 + (choices - 1) * alpha))
        return {**named, "decay": in_decay, **self._prior.pull_back(learner, theta_slopes)}

    def abridge_for(self, learners: Sequence[Learner], nearby: Sequence[Learner], size: int) -> None:
        """Choose each sequence's sample: all that matters much to these learners, and some of the rest.

        It favours those whose prior differs most among `nearby` learners. Its `size` is in whole blocks.
        """
        if self._count <= size:
            self._sampled = self._whole
            self._sampled_prior = self._whole_prior
            return
        rng = np.random.default_rng(0)
        row = np.zeros(len(self._whole.row), np.intp)
        kept = np.zeros((len(self._spans), size), np.intp)
        boost = np.zeros((len(self._spans), size))
        guides = list(map(self._guide, learners))
        swing = self._swing(nearby)
        answers = []
        outputs = [np.empty((0, size), np.uint16)]
        rows = 0
        for at, span in enumerate(self._spans):
            chance = chances(np.sum([self._importance(at, *guide) for guide in guides], axis=0) * swing, size)
            chosen = systematic_sample(chance, rng)[:size]
            kept[at, : len(chosen)] = chosen
            boost[at, : len(chosen)] = 1 / chance[chosen]
            blocks = self._whole.answers[self._whole.row[span, None], kept[at] // LANES]
            answers.append(_in_blocks((blocks >> kept[at] % LANES & 1).astype(bool)))
            if self._choices:
                outputs.append(self._whole.outputs[self._whole.given[span, None], kept[at]])
            row[span] = rows + np.arange(len(blocks))
            rows += len(blocks)
        self._sampled = _hypotheses(np.vstack(answers), row, np.vstack(outputs), row, len(self._spans))
        self._kept = kept.ravel()
        self._boost = boost.ravel()
        self._sampled_prior = self._whole_prior
        needed, among_needed = np.unique(self._kept, return_inverse=True)
        if len(needed) < self._count / 2 and not self._shares_prior:
            fewer = self._terms.subset(np.isin(self._terms.extension, needed))
            self._sampled_prior = FastPrior.over_all(self._named, fewer)
            self._kept = among_needed

    @property
    def _prior(self) -> FastPrior:
        return self._sampled_prior if self.is_abridged else self._whole_prior

    @property
    def _hypotheses(self) -> Hypotheses:
        return self._sampled if self.is_abridged else self._whole

    def _swing(self, learners: Sequence[Learner]) -> np.ndarray:
        """Return how far each hypothesis's share of the prior moves from that under the first learner."""
        masses = np.array([self._whole_prior.weigh(learner).clip(min=_LEAST_MASS) for learner in learners])
        moves = np.log(masses / masses[0])
        moves -= moves @ masses[0][:, None] / masses[0].sum()
        return _LEAST_SWING + np.sqrt((np.expm1(moves.clip(max=_MOST_SWING)) ** 2).mean(axis=0))

    def _guide(self, learner: Learner) -> tuple[Hypotheses, Questions, float]:
        """Return arguments for the kernel, with slopes that say how much a unit of each mass matters."""
        asked = self.questions(np.arange(len(self._stimuli)), is_weighted=False)
        mass = self.answer(asked, learner)
        whole = mass[:, -1:].copy()
        q = np.minimum(mass[:, :-1] / whole, 1)
        inside, outside = (self._is_shown / np.sqrt(share + _RARE) / whole for share in (q, 1 - q))
        if self._choices:
            # A hypothesis gives only one of an input's choices, so the others count as one.
            outside = self._is_shown / whole
        mass[:, :-1] = inside - outside
        mass[:, -1] = outside.sum(axis=1) / max(self._choices, 1)
        return (
            self._whole._replace(prior=self._whole.prior.copy()),
            asked,
            self._labels.log_error_ratio(learner.values["alpha"]),
        )

    def _importance(self, sequence: int, whole: Hypotheses, asked: Questions, log_ratio: float) -> np.ndarray:
        whole.log_prior_slope[:] = 0
        labels.pull_back(whole, asked, sequence, sequence + 1, log_ratio)
        return np.nan_to_num(whole.log_prior_slope.ravel()[: self._count]).clip(min=0)


def _in_blocks(answers: np.ndarray) -> np.ndarray:
    return words_from_members(answers).view("<u4")[:, : -(-answers.shape[1] // LANES)]


def _hypotheses(
    answers: np.ndarray, row: np.ndarray, outputs: np.ndarray, given: np.ndarray, sequences: int | None
) -> Hypotheses:
    """Without a number of `sequences`, they all share the same hypotheses."""
    blocks = answers.shape[1]
    prior, slope = (aligned_zeros(sequences or 1, blocks) for _ in range(2))
    outputs = np.pad(outputs, [(0, 0), (0, blocks * LANES - outputs.shape[1])])
    return Hypotheses(
        np.ascontiguousarray(answers),
        row,
        np.ascontiguousarray(outputs),
        given,
        prior,
        slope,
        blocks,
        blocks if sequences else 0,
    )
