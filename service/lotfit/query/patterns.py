"""How strongly one person's answers to a set hang together, whichever way each pair of targets goes.

Someone who holds one hypothesis errs upwards on its members and downwards on its rivals' members. If the
hypotheses are of like size, these correlations cancel in their mean, but not in their mean square.
"""

import numpy as np

from lotfit.model.observations import Observations


class Patterns:
    def __init__(self, data: Observations) -> None:
        order = np.argsort(data.stimulus, kind="stable")
        self._tables = []
        for rows in np.split(order, np.flatnonzero(np.diff(data.stimulus[order])) + 1):
            person, target = (
                np.unique(each[rows], return_inverse=True)[1] for each in (data.participant, data.target)
            )
            shape = person.max() + 1, target.max() + 1
            self._tables.append((rows, person * shape[1] + target, shape))
        # How often two people both answered two targets of a set.
        self.count = self._products(np.ones(len(order)))

    def __call__(self, errors: np.ndarray) -> float:
        """Estimate the mean squared correlation between the errors on two targets. It may be below 0."""
        return self._products(errors) / self.count / max(errors @ errors / len(errors), 1e-12) ** 2

    def _products(self, errors: np.ndarray) -> float:
        """Sum the product of the four errors, over pairs of people and pairs of targets of one set."""
        total = 0.0
        for rows, places, shape in self._tables:
            table = np.bincount(places, errors[rows], shape[0] * shape[1]).reshape(shape)
            gram, squares = table @ table.T if shape[0] < shape[1] else table.T @ table, table * table
            # Take out the terms with one person twice or one target twice.
            twice = sum((squares.sum(axis=axis) ** 2).sum() for axis in (0, 1)) - (squares * squares).sum()
            total += (gram * gram).sum() - twice
        return total
