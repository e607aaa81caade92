"""Entries that are sums of products of one another, as those of a recursive nonterminal are."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy
from numpy.polynomial.polynomial import polyval

# The position of the value 1, which fills the places of operands that a way does not need.
ONE = 0

# Each way is taken as this much lighter. At the recursion limit the equations are otherwise singular, and
# the rounding of θ could leave them with no solution.
_DISCOUNT = 1e-13
# The relative change below which values have settled, and that below which a Jacobian serves for slopes.
_SETTLED = 1e-13
_NEAR = 1e-9
# A Jacobian costs as much as several steps, so it is kept while each step shrinks the change by this factor.
_PROGRESS = 0.03
_FIRST_PASSES = 7
_FEW_STEPS = 25
_MOST_STEPS = 200
_LEAST = 1e-290

# Takes a vector, and whether to transpose. Returns the vector times the inverse of (I - Jacobian).
Inverse = Callable[[np.ndarray, bool], np.ndarray]


class _Polynomials(NamedTuple):
    """Polynomial p is the sum over m of `weights[p, m]` times the product of the values `factors[:, m]`."""

    weights: "scipy.sparse.csr_array"
    factors: np.ndarray

    @classmethod
    def of(cls, row: np.ndarray, operands: np.ndarray, weight: np.ndarray) -> "_Polynomials":
        factors, monomial = np.unique(np.sort(operands, axis=1), axis=0, return_inverse=True)
        places = row.astype(np.int32), monomial.astype(np.int32)
        return cls(scipy.sparse.csr_array((weight, places)), factors.T.astype(np.intp, order="C"))

    def at(self, values: np.ndarray) -> np.ndarray:
        return self.weights @ values[self.factors].prod(axis=0)


class Equations:
    """Way w adds `weight[w]`, times the product of the values `operands[w]`, to the value `target[w]`.

    If targets are also operands, the least solution is the sum over all finite trees. Newton's method rises
    to it from below, under any weights (Etessami and Yannakakis 2009). Plain passes would too, but near the
    recursion limit they take millions.
    """

    def __init__(self, target: np.ndarray, operands: np.ndarray, weight: np.ndarray) -> None:
        self._entries, row = np.unique(target, return_inverse=True)
        is_own = np.isin(operands, self._entries)
        self._degree = int(is_own.sum(axis=1).max())
        weight = weight.astype(float) * (1 - _DISCOUNT * bool(self._degree))
        # The largest operand is taken out. The products of the rest are then few, and many ways share each.
        ordered = np.sort(operands, axis=1)
        pairs, pair = np.unique(row.astype(np.int64) << 32 | ordered[:, -1], return_inverse=True)
        self._row, self._largest = np.divmod(pairs, 1 << 32)
        self._rest = _Polynomials.of(pair, ordered[:, :-1], weight)
        self._transposed = self._rest.weights.T.tocsr()
        if self._degree:
            way, place = np.nonzero(is_own)
            others = operands[way][np.arange(operands.shape[1]) != place[:, None]].reshape(len(way), -1)
            column = np.searchsorted(self._entries, operands[way, place])
            self._lay_out_jacobian(row[way], column, others, weight[way])
        self._total = self._polynomial_of_total(operands, weight, is_own) if self._degree > 1 else None

    def _lay_out_jacobian(
        self, row: np.ndarray, column: np.ndarray, others: np.ndarray, weight: np.ndarray
    ) -> None:
        """Order the entries so that it is triangular if it can be, as when a recursion only adds members."""
        size = len(self._entries)
        graph = scipy.sparse.csr_array((np.ones(len(row)), (row, column)), (size, size))
        component = scipy.sparse.csgraph.connected_components(graph, connection="strong")[1]
        order = np.argsort(component, kind="stable")
        position = np.argsort(order)
        self._entries = self._entries[order]
        self._row = position[self._row]
        self._is_triangular = bool((position[row] >= position[column]).all())
        self._cells, cell = np.unique(position[column] * size + position[row], return_inverse=True)
        self._jacobian = _Polynomials.of(cell, others, weight)

    def _polynomial_of_total(
        self, operands: np.ndarray, weight: np.ndarray, is_own: np.ndarray
    ) -> _Polynomials | None:
        """Return the coefficients of the sums' total in the entries' total, if it depends on nothing else.

        So it does when the entries are all the meanings of one nonterminal.
        """
        ways = np.flatnonzero((~is_own | (operands == self._entries[0])).all(axis=1))
        if not len(ways):
            return None
        total = _Polynomials.of(is_own[ways].sum(axis=1), np.where(is_own, ONE, operands)[ways], weight[ways])
        trial = np.random.default_rng(0).random(max(operands.max(), self._entries.max()) + 1)
        trial[ONE] = 1
        expected = polyval(trial[self._entries].sum(), total.at(trial))
        return total if np.isclose(self._sums(trial).sum(), expected, rtol=1e-11, atol=0) else None

    def solve(self, values: np.ndarray) -> Inverse | None:
        """Fill in the entries, which are 0 so far. Return what `pull_back` needs."""
        entries = self._entries
        leaves = self._sums(values)
        values[entries] = leaves
        if not self._degree:
            return None
        if self._total and leaves.any():
            # The total is what converges slowly. No solution but the least has the least total.
            values[entries] *= _least_root(self._total.at(values)) / leaves.sum()
            if inverse := self._settle(values, _FEW_STEPS):
                return inverse
            values[entries] = leaves
        if (inverse := self._settle(values, _MOST_STEPS)) is None:
            # Only weights that sum to more than 1 can make the sums diverge.
            values[entries] = np.nan
        return inverse

    def _settle(self, values: np.ndarray, steps: int) -> Inverse | None:
        entries = self._entries
        for _ in range(_FIRST_PASSES if self._degree > 1 else 0):
            values[entries] = self._sums(values)
        inverse = self._inverse(values)
        last = np.inf
        moved = 0.0
        for _ in range(steps):
            sums = self._sums(values)
            residual = sums - values[entries]
            step = inverse(residual, False)
            values[entries] += step
            if self._degree == 1:
                return inverse
            change = np.max(np.abs(step) / np.maximum(np.abs(values[entries]), _LEAST))
            moved += change
            if (np.abs(residual) <= _SETTLED * sums + _LEAST).all():
                return inverse if moved < _NEAR else self._inverse(values)
            if change > _PROGRESS * last or change < _NEAR < moved:
                inverse = self._inverse(values)
                last = np.inf
                moved = 0.0
            else:
                last = change
        return None

    def pull_back(self, values: np.ndarray, inverse: Inverse | None, slopes: np.ndarray) -> None:
        """Pass the slopes in the entries on to the other operands. Those in the entries are then spent."""
        own = slopes[self._entries]
        by_pair = (inverse(own, True) if inverse else own)[self._row]
        slopes += np.bincount(self._largest, by_pair * self._rest.at(values), len(slopes))
        by_product = self._transposed @ (by_pair * values[self._largest])
        factors = self._rest.factors
        given = values[factors]
        for place, column in enumerate(factors):
            others = given[:place].prod(axis=0) * given[place + 1 :].prod(axis=0)
            slopes += np.bincount(column, by_product * others, len(slopes))

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._row, self._rest.at(values) * values[self._largest], len(self._entries))

    def _inverse(self, values: np.ndarray) -> Inverse:
        size = len(self._entries)
        lapack = scipy.linalg.lapack
        cells = np.zeros(size * size)
        cells[self._cells] = -self._jacobian.at(values)
        cells[:: size + 1] += 1
        matrix = cells.reshape(size, size).T
        if self._is_triangular:
            return lambda vector, transpose: lapack.dtrtrs(matrix, vector, lower=True, trans=transpose)[0]
        factors, pivots, _ = lapack.dgetrf(matrix, overwrite_a=True)
        return lambda vector, transpose: lapack.dgetrs(factors, pivots, vector, trans=transpose)[0]


def _least_root(coefficients: np.ndarray) -> float:
    """Return the least z that this polynomial maps to itself, by Newton's method."""
    falling = coefficients[::-1].tolist()
    root = 0.0
    for _ in range(_MOST_STEPS):
        value = 0.0
        slope = 0.0
        for coefficient in falling:
            slope = slope * root + value
            value = value * root + coefficient
        if not (value > root and slope < 1):
            break
        root += (value - root) / (1 - slope)
    return root
