"""Sum the terms of one signature beforehand, into a single matrix of example sets by targets.

Terms with the same signature keep their proportions whatever θ is. The 5,050 intervals of the paper's finite
grammars are such terms, and cost one matrix instead of 5,050 extensions.
Likelihoods are scaled as in the kernel.
"""

import numpy as np
from scipy.special import comb

from lotfit.model.space.hypotheses import Terms

_CHUNK = 4096
# A presummed matrix costs about as much in each gradient as this many extensions, per 100 targets.
_BREAK_EVEN = 60


def worth_presumming(terms: Terms, matrices_each: int) -> np.ndarray:
    """Return the signatures to presum. That pays only for extensions that no other term still needs."""
    cost = _BREAK_EVEN * matrices_each * terms.members.shape[1] / 100
    summed = np.bincount(terms.signature) > cost
    saved = len(terms.members) - len(np.unique(terms.extension[~summed[terms.signature]]))
    return np.flatnonzero(summed & (saved > cost * summed.sum()))


def presum(terms: Terms, signature: int, counts: np.ndarray, degree: int, exponent: float) -> np.ndarray:
    """Return the coefficients of `alpha_basis`, with shape (degree + 1, sets, domain + 1).

    The column after the targets sums over all extensions. `counts` is from `example_counts`, and
    `exponent` is the size exponent.
    """
    domain = terms.members.shape[1]
    chosen = np.flatnonzero(terms.signature == signature)
    binomials = comb(*np.ogrid[: degree + 1, : degree + 1]).T
    summed = np.zeros((degree + 1, len(counts), domain + 1))
    for part in np.array_split(chosen, len(chosen) * len(counts) // (256 * _CHUNK) + 1):
        members = terms.members[terms.extension[part]].astype(float)
        inside = (counts @ members.T).astype(np.intp)
        ratios = (domain / members.sum(axis=1)) ** exponent
        columns = np.column_stack([members, np.ones(len(part))]) * terms.weight[part, None]
        for power in range(degree + 1):
            summed[power] += binomials[power][inside] @ (columns * ratios[:, None] ** power)
    return summed


def alpha_basis(alpha: float, lengths: np.ndarray, degree: int) -> np.ndarray:
    """Return alpha ** j * (1 - alpha) ** (length - j), with j on a new first axis."""
    every_length = np.arange(degree + 1)
    powers = every_length[:, None]
    table = alpha**powers * (1.0 - alpha) ** np.maximum(every_length - powers, 0) * (powers <= every_length)
    return table.take(lengths.astype(np.intp), axis=1)
