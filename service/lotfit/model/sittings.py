"""Responses grouped by who gave them, and to which stimulus."""

from typing import NamedTuple, Self

import numpy as np
import scipy

from lotfit.model.observations import Observations


class Sittings(NamedTuple):
    """A *sitting* is all of one person's answers to one stimulus. They are in the order of their stimuli."""

    stimulus: np.ndarray
    person: np.ndarray
    of_row: np.ndarray

    @classmethod
    def of(cls, stimulus: np.ndarray, person: np.ndarray) -> Self:
        """Take the stimulus and the person of each row."""
        people = int(person.max()) + 1
        keys, of_row = np.unique(stimulus.astype(np.int64) * people + person, return_inverse=True)
        return cls(keys // people, keys % people, of_row)

    def of_stimulus(self, stimulus: int, at_once: int) -> list[slice]:
        first, end = np.searchsorted(self.stimulus, [stimulus, stimulus + 1]).tolist()
        return [slice(at, min(at + at_once, end)) for at in range(first, end, max(at_once, 1))]

    def by_target(self, data: Observations, by_row: np.ndarray) -> "scipy.sparse.csr_array":
        """Sum an array of shape (rows, width) into one of shape (sittings, targets * width)."""
        width = by_row.shape[1]
        columns = (data.target[:, None] - 1) * width + np.arange(width)
        places = self.of_row.repeat(width), columns.ravel()
        return scipy.sparse.csr_array(
            (by_row.ravel(), places), (len(self.person), data.universe.targets * width)
        )
