"""The part of one stimulus's posterior that a searched space lacks, as measured by chains over all trees."""

from typing import NamedTuple

import numpy as np


class Remainder(NamedTuple):
    """Each of several independent chains gives a row.

    `inside` is the share of its steps that lay in the space. `outside`, with shape (chains, things), is the
    share that lay outside the space, on a hypothesis that holds the thing.
    """

    inside: np.ndarray
    outside: np.ndarray

    @property
    def coverage(self) -> float:
        return float(self.inside.mean())

    @property
    def coverage_error(self) -> float:
        return _largest_error(self.inside)

    def whole_q(self, q_in_space: np.ndarray) -> tuple[np.ndarray, float]:
        """Return q under the whole grammar, and its largest standard error.

        The space's part is exact, so the chains need not share their time fairly among its hypotheses.
        """
        by_chain = self.inside[:, None] * q_in_space + self.outside
        return np.minimum(by_chain.mean(axis=0), 1.0), _largest_error(by_chain)


def _largest_error(by_chain: np.ndarray) -> float:
    """Return the largest standard error among the means of the columns."""
    return float(by_chain.std(axis=0, ddof=1).max() / np.sqrt(len(by_chain)))
