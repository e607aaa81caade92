"""A space's terms, laid out for the kernel that weighs them."""

from typing import Self

import numpy as np

from lotfit.model.beliefs import Learner
from lotfit.model.parameters import Named, Values
from lotfit.model.space.hypotheses import Terms
from lotfit.model.space.sums import Sums
from lotfit_workers.kernels import prior
from lotfit_workers.kernels.prior import PriorArrays

_SMALLEST_MASS = 1e-300


class FastPrior:
    """Sums the `chosen` terms into a mass for each of `extensions`, in order, under the prior exponent."""

    def __init__(self, named: Named, terms: Terms, chosen: np.ndarray, extensions: np.ndarray) -> None:
        self.arrays = _lay_out(terms, chosen, extensions)
        self._has_exponent = named["prior_exponent"] != 1
        self._summed = np.empty(len(extensions))
        self._recursive = terms.sums if terms.sums.is_recursive else None

    @classmethod
    def over_all(cls, named: Named, terms: Terms) -> Self:
        return cls(named, terms, np.ones(len(terms.weight), bool), np.arange(len(terms.words)))

    def weigh(self, learner: Learner) -> np.ndarray:
        if self._recursive:
            self._solution = self._recursive.solve(learner.theta)
        prior.weigh(self.arrays, self._solution.values[1:] if self._recursive else learner.theta)
        if self._has_exponent:
            np.maximum(self.arrays.mass, _SMALLEST_MASS, out=self._summed)
            np.power(self._summed, learner.values["prior_exponent"], out=self.arrays.mass)
        return self.arrays.mass

    def pull_back(self, learner: Learner, theta_slopes: np.ndarray) -> Values:
        """Take the slopes in `arrays`. Add those in log θ to `theta_slopes`, and return the exponent's."""
        named = {}
        if self._has_exponent:
            in_logs = self.arrays.mass_slope * self.arrays.mass
            named["prior_exponent"] = in_logs @ np.log(self._summed)
            self.arrays.mass_slope[:] = in_logs * learner.values["prior_exponent"] / self._summed
        if self._recursive:
            self._pull_back_solution(theta_slopes[: len(learner.theta)])
        else:
            prior.pull_back(self.arrays, theta_slopes)
        return named

    def _pull_back_solution(self, theta_slopes: np.ndarray) -> None:
        values = self._solution.values
        rules = slice(1, 1 + len(theta_slopes))
        slopes = np.zeros(len(values))
        prior.pull_back(self.arrays, slopes[1:])
        np.divide(slopes, values, out=slopes, where=values > 0)
        self._solution.pull_back(slopes)
        theta_slopes += slopes[rules] * values[rules]


def _lay_out(terms: Terms, chosen: np.ndarray, extensions: np.ndarray) -> PriorArrays:
    signatures = len(terms.counts)
    signature, rule = np.nonzero(terms.counts)
    repeats = terms.counts[signature, rule]
    row = np.zeros(len(terms.words), np.int32)
    row[extensions] = np.arange(len(extensions))
    values = max(terms.sums.size, 1 + terms.counts.shape[1])
    # Recursive sums are solved beforehand, and the kernel takes all their values as it otherwise takes θ.
    sums, rules = (Sums(), values - 1) if terms.sums.is_recursive else (terms.sums, terms.counts.shape[1])
    ways = sums.all_ways().by_target()
    return PriorArrays(
        factor_edges=np.searchsorted(np.repeat(signature, repeats), np.arange(signatures + 1)),
        factor_rules=np.repeat(rule, repeats).astype(np.int16),
        term_signature=terms.signature[chosen].astype(np.int32),
        term_extension=row[terms.extension[chosen]],
        term_weight=terms.weight[chosen],
        entry=terms.entry.astype(np.int32),
        way_edges=np.searchsorted(ways.target, np.arange(values + 1)).astype(np.int32),
        way_operands=ways.operands,
        way_weight=ways.weight.astype(float),
        way_product=np.zeros(len(ways.target)),
        value=np.zeros(values),
        value_slope=np.zeros(values + (1 + rules) * prior.COPIES),
        factor=np.zeros(signatures),
        factor_slope=np.zeros(signatures),
        mass=np.zeros(len(extensions)),
        mass_slope=np.zeros(len(extensions)),
        signatures=signatures,
        terms=int(chosen.sum()),
        extensions=len(extensions),
        places=ways.operands.shape[1],
        values=values,
        rules=rules,
    )
