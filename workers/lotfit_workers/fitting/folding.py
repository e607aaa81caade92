"""Fold the terms that share their counts of fitted rules into one matrix of sets by targets.

Likelihoods are scaled by domain ** examples here and in the kernel. An example inside an extension
then contributes alpha * domain / size + (1 - alpha), and one outside it 1 - alpha.
"""

import numpy as np
from scipy.special import comb

from lotfit.model.space import Terms

_CHUNK = 4096
# A folded matrix costs about as much in each gradient as this many extensions, per 100 targets.
_BREAK_EVEN = 60


def worth_folding(terms: Terms, matrices_each: int) -> np.ndarray:
    """Return the signatures to fold. That pays only for extensions that no other term still needs."""
    cost = _BREAK_EVEN * matrices_each * terms.members.shape[1] / 100
    folded = np.bincount(terms.signature) > cost
    saved = len(terms.members) - len(np.unique(terms.extension[~folded[terms.signature]]))
    return np.flatnonzero(folded & (saved > cost * folded.sum()))


def fold(terms: Terms, signature: int, counts: np.ndarray, degree: int) -> np.ndarray:
    """Return the coefficients of `alpha_basis`, with shape (degree + 1, sets, domain + 1).

    The column after the targets sums over all extensions. `counts` is from `example_counts`.
    """
    domain = terms.members.shape[1]
    chosen = np.flatnonzero(terms.signature == signature)
    binomials = comb(*np.ogrid[: degree + 1, : degree + 1]).T
    folded = np.zeros((degree + 1, len(counts), domain + 1))
    for part in np.array_split(chosen, len(chosen) * len(counts) // (256 * _CHUNK) + 1):
        members = terms.members[terms.extension[part]].astype(float)
        inside = (counts @ members.T).astype(np.intp)
        ratios = domain / members.sum(axis=1)
        columns = np.column_stack([members, np.ones(len(part))]) * terms.weight[part, None]
        for power in range(degree + 1):
            folded[power] += binomials[power][inside] @ (columns * ratios[:, None] ** power)
    return folded


def alpha_basis(alpha: float, lengths: np.ndarray, degree: int) -> np.ndarray:
    """Return alpha ** j * (1 - alpha) ** (length - j), with j on a new first axis."""
    powers = np.arange(degree + 1).reshape(-1, *[1] * lengths.ndim)
    return alpha**powers * (1.0 - alpha) ** np.maximum(lengths - powers, 0) * (powers <= lengths)
