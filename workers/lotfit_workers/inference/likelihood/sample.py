"""One learner's likelihood when each sitting's answers come from one sampled hypothesis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lotfit.errors import InputError
from lotfit.model.beliefs import Learner
from lotfit.model.sittings import Sittings
from lotfit_workers.inference.likelihood.base import Inputs, LearnerLikelihood, add_named_slopes
from lotfit_workers.inference.likelihood.examples import FastExamples
from lotfit_workers.inference.likelihood.prior import FastPrior
from lotfit_workers.inference.likelihood.shortlists import Shortlist, Shortlister
from lotfit_workers.kernels.lanes import LANES
from lotfit_workers.kernels.shortlist import LEAST_SUM, sum_entries


class _Sums(NamedTuple):
    """What `sum_entries` gives, and the slopes of the log likelihoods of the tallies."""

    sums: np.ndarray
    by_kind: np.ndarray
    misses: float
    alarms: float
    tally_slopes: dict[str, np.ndarray]


class SampleLikelihood(LearnerLikelihood):
    """Each sitting is summed over a shortlist of hypotheses, but the posterior is normalised over them all.

    The value is thus a lower bound, which is tight at the focus. Climbing it and refocusing in turn
    therefore climbs the exact likelihood.
    """

    is_exact = False
    is_abridged = True
    _evidence: FastExamples
    _list: Shortlist

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        terms = inputs.terms
        data = inputs.data
        self._prior = FastPrior.over_all(inputs.model.named, terms)
        self._sittings = Sittings.of(data.stimulus, data.participant)
        self._lister = Shortlister(terms, data, self._sittings, self._evidence, self._prior)
        self._yeses = np.bincount(self._sittings.of_row, data.yes)
        self._noes = np.bincount(self._sittings.of_row, data.total - data.yes)

    def _refocus(self, points: np.ndarray) -> None:
        self._list = self._lister.shortlist(list(map(self._model.learner, points[:LANES])))
        self._terms = np.empty(np.diff(self._list.entries.edges).max())

    def unabridged(self, points: np.ndarray) -> np.ndarray:
        learners = list(map(self._model.learner, points))
        results = []
        for first in range(0, len(points), LANES):
            some: Sequence[Learner] = learners[first : first + LANES]
            for learner, sums in zip(some, self._lister.shortlist(some).whole_sums.T, strict=False):
                by_sitting = self._by_sitting(learner, sums, self._evidence.on_targets(learner))
                results.append(np.bincount(self._sittings.person, by_sitting))
        return np.array(results)

    def value(self, estimates: np.ndarray) -> float:
        return self.by_participant(estimates).sum()

    def by_participant(self, estimates: np.ndarray) -> np.ndarray:
        learner = self._model.learner(estimates)
        by_sitting = self._by_sitting(learner, self._listed_sums(learner), self._evidence.on_targets(learner))
        return np.bincount(self._sittings.person, by_sitting)

    def gradient(self, estimates: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        learner = self._model.learner(estimates)
        slopes = np.zeros(len(estimates))
        listed = self._list
        counted = np.ones(len(self._yeses)) if weights is None else weights[self._sittings.person]
        sums, by_kind, misses, alarms, tally_slopes = self._sum(learner, counted)
        mass = self._evidence.on_targets(learner)
        value = counted @ self._by_sitting(learner, sums, mass)
        by_tally = np.bincount(listed.tally, by_kind)
        prior = self._prior.arrays
        by_extension = np.bincount(listed.extension, by_kind, len(prior.mass))
        np.divide(by_extension, prior.mass, out=prior.mass_slope, where=by_extension > 0)
        seen = np.bincount(self._sittings.stimulus, counted, len(mass) * LANES).reshape(-1, LANES)
        mass[:, :-1] = 0
        mass[:, -1] = -seen / mass[:, -1]
        named = [
            {name: by_tally @ own for name, own in tally_slopes.items()},
            self._noise_slopes(
                learner, float(counted @ self._yeses), float(counted @ self._noes), misses, alarms
            ),
            self._prior.pull_back(learner, slopes),
            self._evidence.pull_back(learner, mass, slopes),
        ]
        add_named_slopes(self._model, learner, slopes, *named)
        return value, slopes

    def check(self, estimates: np.ndarray) -> None:
        super().check(estimates)
        learner = self._model.learner(estimates)
        if self._focused_on is None:
            self.focus(estimates[None])
        # The shortlists' sums are lower bounds, and take a hundredth of the time.
        is_doubtful = self._listed_sums(learner).min() <= LEAST_SUM
        if is_doubtful and self._lister.shortlist([learner]).whole_sums.min() < LEAST_SUM:
            raise InputError(
                "Someone's answers to a set are all but impossible under every hypothesis. Raise the lapse."
            )

    def _listed_sums(self, learner: Learner) -> np.ndarray:
        return self._sum(learner, np.zeros(len(self._yeses))).sums

    def _sum(self, learner: Learner, counted: np.ndarray) -> _Sums:
        listed = self._list
        sums, by_kind = np.empty(len(counted)), np.zeros(len(listed.tally))
        likelihoods, slopes = self._evidence.weigh_tallies(listed.tallies, learner.values)
        weight = self._prior.weigh(learner)[listed.extension] * likelihoods[listed.tally]
        factors = self._lister.error_factors(learner)
        misses, alarms = sum_entries(listed.entries, weight, *factors, counted, self._terms, sums, by_kind)
        return _Sums(sums, by_kind, misses, alarms, slopes)

    def _by_sitting(self, learner: Learner, sums: np.ndarray, mass: np.ndarray) -> np.ndarray:
        outside, inside = self._choices.probabilities(np.array([[0.0], [1.0]]), learner.values)[:, 0]
        flawless = self._yeses * np.log(inside) + self._noes * np.log1p(-outside)
        return flawless + np.log(sums / mass[:, -1].ravel()[self._sittings.stimulus])

    def _noise_slopes(
        self, learner: Learner, yeses: float, noes: float, misses: float, alarms: float
    ) -> dict[str, float]:
        lapse = np.float64(learner.values["lapse"])
        guess = learner.values["guess"]
        inside = (yeses - misses) / (1 - lapse * (1 - guess)) - alarms / (lapse * (1 - guess))
        outside = misses / (lapse * guess) - (noes - alarms) / (1 - lapse * guess)
        return {"lapse": inside * (guess - 1) + outside * guess, "guess": (inside + outside) * lapse}
