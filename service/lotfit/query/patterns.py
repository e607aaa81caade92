"""How strongly one person's answers to a set hang together, whichever way each pair of targets goes.

Someone who holds one hypothesis errs upwards on its members and downwards on its rivals' members. If the
hypotheses are of like size, these correlations cancel in their mean, but not in their mean square.
"""

from itertools import pairwise

import numpy as np

from lotfit.model.observations import Observations
from lotfit.model.sittings import Sittings


class Patterns:
    """Each set has a table of people by targets. A *slot* is a place in one that holds an answer."""

    def __init__(self, data: Observations) -> None:
        sitting = Sittings.of(data.stimulus, data.participant.clip(min=0)).of_row
        cell = np.unique(data.cell, return_inverse=True)[1]
        # Sittings are in the order of their sets, so each set's slots lie together.
        _, first, self._slot = np.unique(sitting * (data.target.max() + 1) + data.target, True, True)
        self._sitting = sitting[first]
        self._cell = cell[first]
        self._tables = []
        for start, end in pairwise([0, *np.flatnonzero(np.diff(data.stimulus[first])) + 1, len(first)]):
            person, target = (
                np.unique(groups[start:end], return_inverse=True)[1] for groups in (self._sitting, self._cell)
            )
            shape = person.max() + 1, target.max() + 1
            self._tables.append((slice(start, end), person * shape[1] + target, shape))
        # How often two people both answered two targets of a set.
        self.count = self._products(np.ones(len(cell)))

    def __call__(self, errors: np.ndarray) -> float:
        """Estimate the mean squared correlation between the errors on two targets. It may be below 0."""
        return self._products(errors) / self.count / max(errors @ errors / len(errors), 1e-12) ** 2

    def _products(self, errors: np.ndarray) -> float:
        """Sum the product of the four errors, over pairs of people and pairs of targets of one set."""
        errors = np.bincount(self._slot, errors)
        total = 0.0
        for slots, places, shape in self._tables:
            table = np.bincount(places, errors[slots], shape[0] * shape[1]).reshape(shape)
            gram = table @ table.T if shape[0] < shape[1] else table.T @ table
            total += np.vdot(gram, gram)
        # Take out the terms with one person twice or one target twice.
        squares = errors * errors
        twice = sum(np.square(np.bincount(groups, squares)).sum() for groups in (self._sitting, self._cell))
        return float(total - twice + squares @ squares)
