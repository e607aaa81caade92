"""One learner's likelihood when answers are independent, so that it can be summed cell by cell."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from lotfit.model.beliefs import Learner
from lotfit_workers.inference.likelihood.base import Inputs, LearnerLikelihood, add_named_slopes, q_from
from lotfit_workers.inference.likelihood.scoring import scoring_of
from lotfit_workers.kernels.lanes import LANES, aligned_zeros, from_lanes, in_lanes


class CellLikelihood(LearnerLikelihood):
    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        data, self._scoring = inputs.data, scoring_of(inputs.model)
        by_row = self._scoring.statistics(data)
        self._statistics = aligned_zeros(len(by_row), -(-len(data.stimuli) // LANES), data.universe.targets)
        places = self._places()
        for by_cell, own in zip(self._statistics, by_row, strict=True):
            by_cell.flat = np.bincount(places, own, by_cell.size)

    def value(self, estimates: np.ndarray) -> float:
        learner = self._model.learner(estimates)
        return self._scoring.score(
            self._evidence.on_targets(learner), self._statistics, self._values(learner), False
        )[0]

    def gradient(self, estimates: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        learner, slopes, statistics = (
            self._model.learner(estimates),
            np.zeros(len(estimates)),
            self._statistics,
        )
        if weights is not None:
            statistics = (self._personal.T @ weights).reshape(statistics.shape)
        mass = self._evidence.on_targets(learner)
        value, named = self._scoring.score(mass, statistics, self._values(learner), False)
        if self._scoring.guesses_by_cell:
            named |= self._guess_slopes(learner, from_lanes(named["guess"], len(self._data.stimuli)))
        add_named_slopes(self._model, learner, slopes, named, self._evidence.pull_back(learner, mass, slopes))
        return value, slopes

    def by_participant(self, estimates: np.ndarray) -> np.ndarray:
        learner = self._model.learner(estimates)
        p_yes = self._model.responding.p_yes(
            q_from(self._evidence.on_targets(learner)), self._values(learner)
        )
        return self._personal @ self._scoring.features(p_yes, learner.values).ravel()

    def check(self, estimates: np.ndarray) -> None:
        super().check(estimates)
        self._scoring.check(self.predict(estimates), self._data)

    def _values(self, learner: Learner) -> Mapping[str, Any]:
        if not self._scoring.guesses_by_cell:
            return learner.values
        guess = self._guessing.leaning(learner.values).applied(learner.values)["guess"]
        return {**learner.values, "guess": in_lanes(guess)}

    def _places(self) -> np.ndarray:
        """Return where each row's cell lies in a flattened array of shape (blocks, targets, lanes)."""
        block, lane = np.divmod(self._data.stimulus.astype(np.int64), LANES)
        return (block * self._data.universe.targets + self._data.target - 1) * LANES + lane

    @cached_property
    def _personal(self) -> sparse.csr_array:
        """Each participant's share of the statistics."""
        data, places = self._data, (self._data.participant, self._places())
        shape = len(data.participants), self._statistics[0].size
        parts = [
            sparse.csr_array((own.astype(float), places), shape) for own in self._scoring.statistics(data)
        ]
        whole = sparse.hstack(parts, format="csr")
        whole.eliminate_zeros()
        return whole
