"""Each participant belongs to one of a few classes, and each class has its own copy of all that is fitted."""

from collections.abc import Sequence

import numpy as np
import scipy

from lotfit.errors import InputError
from lotfit.model.observations import Observations
from lotfit.model.parameters import Block, Dirichlet, Label
from lotfit.model.population.base import Experiment, Population
from lotfit.model.population.mixture import Mixture


class Classes(Population):
    """The estimates are those of the population `within` each class in turn, and then the classes' shares."""

    name = "classes"
    option = "--classes"
    views = "class_estimates", "participant_classes"

    def __init__(self, within: Population, count: int) -> None:
        super().__init__(within.own)
        if not self.size:
            raise InputError(
                "Nothing is fitted, so classes could not differ. Fit a nonterminal or a parameter."
            )
        self.within = within
        self.count = count
        self.own_values = within.own_values
        self.varying_labels = within.varying_labels
        self.effort = count * within.effort
        # Climbs are slow if people also vary within their classes.
        self.scattered_starts = 2 if within.own_values else 2 + 2 * count
        self.leaders = 1 if within.own_values else 2

    @property
    def declared(self) -> Sequence[Block]:
        numbers = range(1, self.count + 1)
        copies = [
            block._replace(labels=tuple(label._replace(class_=number) for label in block.labels))
            for number in numbers
            for block in self.within.declared
        ]
        shares = tuple(Label(None, "share", number) for number in numbers)
        return [*copies, Block("share", shares, (1 / self.count,) * self.count, Dirichlet(2.0))]

    def split(self, estimates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the shares, and each class's estimates along the last axis but one."""
        classes = estimates[..., : -self.count].reshape(*estimates.shape[:-1], self.count, -1)
        return estimates[..., -self.count :], classes

    def people(self, experiment: Experiment, estimates: np.ndarray) -> Mixture:
        shares, classes = self.split(estimates)
        return Mixture(shares, [self.within.people(experiment, own) for own in classes])

    def departures(self) -> list[str]:
        return [f"{self.count} classes of people", *self.within.departures()]

    def notes(self) -> list[str]:
        own = "Class 1 is the largest. The estimates for everyone are means over the classes, by share."
        return [own, *self.within.notes()]

    def check_data(self, data: Observations) -> None:
        if len(data.participants) < self.count:
            raise InputError(
                f"{self.count} classes need at least {self.count} participants, but the data have "
                f"{len(data.participants)}."
            )

    def centre(self, estimates: np.ndarray) -> np.ndarray:
        return np.einsum("...k,...kv->...v", self.split(estimates)[0], self.typical(estimates))

    def typical(self, estimates: np.ndarray) -> np.ndarray:
        return self.within.centre(self.split(estimates)[1])

    def limited(self, rules: int) -> list[slice]:
        length = sum(len(block.labels) for block in self.within.declared)
        return [slice(number * length, number * length + rules) for number in range(self.count)]

    @property
    def derived(self) -> Sequence[Label]:
        return self.own_labels

    def aligned(self, estimates: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Match each class to one of the reference's, by the distance between their square roots."""
        rows = np.atleast_2d(estimates)
        likeness = self._roots(reference) @ self._roots(rows).swapaxes(1, 2)
        orders = np.array([scipy.optimize.linear_sum_assignment(-matrix)[1] for matrix in likeness])
        shares, classes = self.split(rows)
        classes = np.take_along_axis(classes, orders[..., None], axis=1).reshape(len(rows), -1)
        return np.hstack([classes, np.take_along_axis(shares, orders, axis=1)]).reshape(estimates.shape)

    def _roots(self, estimates: np.ndarray) -> np.ndarray:
        return np.sqrt(
            np.concatenate([self.typical(estimates), self.split(estimates)[0][..., None]], axis=-1)
        )

    def class_numbers(self, estimates: np.ndarray) -> dict[int | None, int]:
        largest_first = np.argsort(-self.split(estimates)[0], kind="stable").tolist()
        return {at + 1: rank for rank, at in enumerate(largest_first, 1)}
