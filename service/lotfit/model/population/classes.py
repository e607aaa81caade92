"""Each participant belongs to one of a few classes, and each class has its own copy of all that is fitted."""

from collections.abc import Sequence

import numpy as np
import scipy

from lotfit.errors import InputError
from lotfit.model.observations import Observations
from lotfit.model.parameters import Block, Dirichlet, Label
from lotfit.model.population.base import Experiment, Population
from lotfit.model.population.mixture import Mixture
from lotfit.model.responding.base import Responding


class Classes(Population):
    """The estimates are each class's vector in turn, and then the classes' shares."""

    patience = 12

    def __init__(self, own: Sequence[Block], count: int) -> None:
        super().__init__(own)
        self.count, self.scattered_starts = count, 2 + 2 * count

    @property
    def declared(self) -> Sequence[Block]:
        numbers = range(1, self.count + 1)
        copies = [
            block._replace(labels=tuple(label._replace(class_=number) for label in block.labels))
            for number in numbers
            for block in self.own
        ]
        shares = tuple(Label(None, "share", number) for number in numbers)
        return [*copies, Block("share", shares, (1 / self.count,) * self.count, Dirichlet(2.0))]

    def split(self, estimates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the shares, and the vectors with shape (classes, size)."""
        vectors = estimates[..., : -self.count].reshape(*estimates.shape[:-1], self.count, self.size)
        return estimates[..., -self.count :], vectors

    def people(self, experiment: Experiment, estimates: np.ndarray) -> Mixture:
        return Mixture(experiment, *self.split(estimates))

    def check(self, responding: Responding) -> None:
        if not self.size:
            raise InputError(
                "Nothing is fitted, so classes could not differ. Fit a nonterminal or a parameter."
            )

    def check_data(self, data: Observations) -> None:
        if len(data.participants) < self.count:
            raise InputError(
                f"{self.count} classes need at least {self.count} participants, but the data have "
                f"{len(data.participants)}."
            )

    def centre(self, estimates: np.ndarray) -> np.ndarray:
        return np.einsum("...k,...kv->...v", *self.split(estimates))

    def typical(self, estimates: np.ndarray) -> np.ndarray:
        return self.split(estimates)[1]

    def limited(self, rules: int) -> list[slice]:
        return [slice(number * self.size, number * self.size + rules) for number in range(self.count)]

    @property
    def derived(self) -> Sequence[Label]:
        return self.own_labels

    def aligned(self, estimates: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Match each class to one of the reference's, by the distance between their square roots."""
        rows = np.atleast_2d(estimates)
        own, wanted = (
            np.concatenate([each[1], each[0][..., None]], -1) for each in map(self.split, (rows, reference))
        )
        likeness = np.sqrt(wanted) @ np.sqrt(own).swapaxes(1, 2)
        orders = np.array([scipy.optimize.linear_sum_assignment(-each)[1] for each in likeness])
        own = np.take_along_axis(own, orders[..., None], axis=1)
        return np.hstack([own[..., :-1].reshape(len(rows), -1), own[..., -1]]).reshape(estimates.shape)

    def class_numbers(self, estimates: np.ndarray) -> dict[int | None, int]:
        largest_first = np.argsort(-self.split(estimates)[0], kind="stable").tolist()
        return {at + 1: rank for rank, at in enumerate(largest_first, 1)}
