"""The likelihood when each participant belongs to one of a few classes, which is summed out."""

from collections.abc import Callable, Sequence

import numpy as np

from lotfit.model.population.classes import Classes
from lotfit_workers.inference.likelihood.base import Candidates, GivenIndividuals, Likelihood, choose_rows


def _sum_out(shares: np.ndarray, given_class: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return each person's log likelihood, and their probability of each class."""
    joint = np.log(shares)[..., None] + given_class
    values = np.logaddexp.reduce(joint, axis=0)
    return values, np.exp(joint - values)


class ClassesLikelihood(Likelihood):
    """`classes` has the likelihood of each class's estimates. They may all be one object."""

    def __init__(self, population: Classes, classes: Sequence[Likelihood]) -> None:
        self._split = population.split
        self._classes = classes
        self.is_exact = classes[0].is_exact
        self.is_abridged = classes[0].is_abridged

    def value(self, estimates: np.ndarray) -> float:
        return self.by_participant(estimates).sum()

    def gradient(self, estimates: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        assert weights is None, "classes lie within no other population"
        values, memberships = self._sum_out(estimates)
        slopes = [
            within.gradient(own, members)[1]
            for (within, own), members in zip(self._paired(estimates), memberships, strict=True)
        ]
        return values.sum(), np.concatenate([*slopes, memberships.sum(axis=1)])

    def by_participant(self, estimates: np.ndarray) -> np.ndarray:
        return self._sum_out(estimates)[0]

    def memberships(self, estimates: np.ndarray) -> np.ndarray:
        return self._sum_out(estimates)[1]

    def predict(self, estimates: np.ndarray) -> np.ndarray:
        return np.tensordot(
            self._split(estimates)[0], [within.predict(own) for within, own in self._paired(estimates)], 1
        )

    def check(self, estimates: np.ndarray) -> None:
        for within, own in self._paired(estimates):
            within.check(own)

    def _refocus(self, points: np.ndarray) -> None:
        classes = self._split(points)[1]
        if self._classes[0] is self._classes[1]:
            self._classes[0].focus(np.concatenate(classes))
            return
        for number, within in enumerate(self._classes):
            within.focus(classes[:, number])

    def unabridged(self, points: np.ndarray) -> np.ndarray:
        shares, classes = self._split(points)
        given_class = np.stack(
            [within.unabridged(classes[:, number]) for number, within in enumerate(self._classes)], axis=1
        )
        return np.logaddexp.reduce(np.log(shares)[..., None] + given_class, axis=1)

    def given_individuals(self) -> GivenIndividuals | None:
        given = [individuals for within in self._classes if (individuals := within.given_individuals())]
        return _GivenInClasses(self._split, given) if given else None

    def _paired(self, estimates: np.ndarray) -> list[tuple[Likelihood, np.ndarray]]:
        return list(zip(self._classes, self._split(estimates)[1], strict=True))

    def _sum_out(self, estimates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _sum_out(
            self._split(estimates)[0], [within.by_participant(own) for within, own in self._paired(estimates)]
        )


class _GivenInClasses(GivenIndividuals):
    """A person has one position, which each class turns into values in its own way."""

    def __init__(self, split: Callable, classes: Sequence[GivenIndividuals]) -> None:
        self._split = split
        self._classes = classes
        self.shape = classes[0].shape

    def joint(self, estimates: np.ndarray, positions: np.ndarray) -> np.ndarray:
        return self._sum_out(estimates, positions)[0]

    def joint_gradient(
        self, estimates: np.ndarray, positions: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        values, memberships = self._sum_out(estimates, positions)
        counted = memberships * weights
        by_class = zip(self._paired(estimates), counted, strict=True)
        _, slopes, in_positions = zip(
            *(within.joint_gradient(own, positions, members) for (within, own), members in by_class),
            strict=True,
        )
        return values, np.concatenate([*slopes, counted.sum(axis=(1, 2))]), np.sum(in_positions, axis=0)

    def candidates(self, position: np.ndarray, rng: np.random.Generator) -> Candidates:
        return self._classes[int(rng.integers(len(self._classes)))].candidates(position, rng)

    def own_values(self, estimates: np.ndarray, position: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw each person's class from its posterior, and return their values in that class."""
        with np.errstate(divide="ignore"):
            drawn = choose_rows(np.log(self._sum_out(estimates, position[None])[1][:, 0]), rng)
        results = np.array([within.own_values(own, position, rng) for within, own in self._paired(estimates)])
        return results[drawn, np.arange(len(position))]

    def _paired(self, estimates: np.ndarray) -> list[tuple[GivenIndividuals, np.ndarray]]:
        return list(zip(self._classes, self._split(estimates)[1], strict=True))

    def _sum_out(self, estimates: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _sum_out(
            self._split(estimates)[0][:, None],
            [within.joint(own, positions) for within, own in self._paired(estimates)],
        )
