"""One learner's likelihood when answers are independent, so that it can be summed cell by cell."""

from functools import cached_property

import numpy as np
from scipy import sparse

from lotfit.model.beliefs import Learner
from lotfit.model.choices import Leaning
from lotfit_workers.inference.likelihood.base import (
    Inputs,
    LearnerLikelihood,
    add_named_slopes,
    by_stimulus,
    q_from,
)
from lotfit_workers.inference.likelihood.scoring import Scores, scoring_of
from lotfit_workers.kernels.lanes import LANES, aligned_zeros, in_lanes


class CellLikelihood(LearnerLikelihood):
    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        data = inputs.data
        self._scoring = scoring_of(inputs.model)
        by_row = self._scoring.statistics(data).T
        block, lane = np.divmod(data.stimulus.astype(np.int64), LANES)
        # Where each row's cell lies in a flattened array of shape (blocks, targets, lanes).
        self._places = (block * data.universe.targets + data.target - 1) * LANES + lane
        self._statistics = aligned_zeros(len(by_row), -(-len(data.stimuli) // LANES), data.universe.targets)
        for by_cell, own in zip(self._statistics, by_row, strict=True):
            by_cell.flat = np.bincount(self._places, own, by_cell.size)

    def value(self, estimates: np.ndarray) -> float:
        learner = self._model.learner(estimates)
        mass = self._evidence.on_targets(learner)
        return self._score(learner, mass, self._statistics).value

    def gradient(self, estimates: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        learner = self._model.learner(estimates)
        statistics = self._statistics
        if weights is not None:
            statistics = (self._personal.T @ weights).reshape(statistics.shape)
        mass = self._evidence.on_targets(learner)
        value, named, in_guesses = self._score(learner, mass, statistics)
        if in_guesses is not None:
            named |= self._guess_slopes(learner, by_stimulus(in_guesses, len(self._data.stimuli)))
        slopes = np.zeros(len(estimates))
        add_named_slopes(self._model, learner, slopes, named, self._evidence.pull_back(learner, mass, slopes))
        return value, slopes

    def by_participant(self, estimates: np.ndarray) -> np.ndarray:
        learner = self._model.learner(estimates)
        q = q_from(self._evidence.on_targets(learner), self._choices.bits)
        p = self._choices.probabilities(q, learner.values, self._leaning(learner))
        return self._personal @ np.moveaxis(self._scoring.features(p, learner.values), -1, 0).ravel()

    def check(self, estimates: np.ndarray) -> None:
        super().check(estimates)
        self._scoring.check(self.predict(estimates), self._data)

    def _score(self, learner: Learner, mass: np.ndarray, statistics: np.ndarray) -> Scores:
        return self._scoring.score(mass, statistics, learner.values, self._leaning(learner), by_lane=False)

    def _leaning(self, learner: Learner) -> Leaning:
        leaning = self._guessing.leaning(learner.values)
        if not np.ndim(leaning.offset):
            return leaning
        return Leaning(*(in_lanes(grid).swapaxes(2, 3) for grid in leaning))

    @cached_property
    def _personal(self) -> sparse.csr_array:
        """Each participant's share of the statistics."""
        statistics = self._scoring.statistics(self._data)
        row, statistic = np.nonzero(statistics)
        places = self._data.participant[row], statistic * self._statistics[0].size + self._places[row]
        shape = len(self._data.participants), self._statistics.size
        return sparse.csr_array((statistics[row, statistic].astype(float), places), shape)
