"""The likelihood when each participant belongs to one of a few classes, which is summed out."""

import numpy as np

from lotfit.model.population.classes import Classes
from lotfit_workers.inference.likelihood.base import LearnerLikelihood, Likelihood


class ClassesLikelihood(Likelihood):
    def __init__(self, population: Classes, one: LearnerLikelihood) -> None:
        self._split, self._one = population.split, one
        self.is_exact, self.is_abridged = one.is_exact, one.is_abridged

    def value(self, estimates: np.ndarray) -> float:
        return self.by_participant(estimates).sum()

    def gradient(self, estimates: np.ndarray) -> tuple[float, np.ndarray]:
        values, memberships = self._sum_out(estimates)
        weighted = zip(self._split(estimates)[1], memberships, strict=True)
        slopes = [self._one.gradient(vector, weights)[1] for vector, weights in weighted]
        return values.sum(), np.concatenate([*slopes, memberships.sum(axis=1)])

    def by_participant(self, estimates: np.ndarray) -> np.ndarray:
        return self._sum_out(estimates)[0]

    def memberships(self, estimates: np.ndarray) -> np.ndarray:
        """Return the probability of each class for each participant, with shape (classes, participants)."""
        return self._sum_out(estimates)[1]

    def predict(self, estimates: np.ndarray) -> np.ndarray:
        shares, vectors = self._split(estimates)
        return np.tensordot(shares, list(map(self._one.predict, vectors)), 1)

    def check(self, estimates: np.ndarray) -> None:
        for vector in self._split(estimates)[1]:
            self._one.check(vector)

    def focus(self, points: np.ndarray) -> None:
        self._one.focus(np.concatenate(self._split(points)[1]))

    def unabridged(self, points: np.ndarray) -> np.ndarray:
        shares, vectors = self._split(points)
        given_each = self._one.unabridged(np.concatenate(vectors)).reshape(*shares.shape, -1)
        return np.logaddexp.reduce(np.log(shares)[..., None] + given_each, axis=1)

    def _sum_out(self, estimates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shares, vectors = self._split(estimates)
        joint = np.log(shares)[:, None] + list(map(self._one.by_participant, vectors))
        values = np.logaddexp.reduce(joint, axis=0)
        return values, np.exp(joint - values)
