"""The part of the prior that keeps a recursive grammar from running away.

A recursion's *branching* is the mean number of further nonterminals of that recursion that each one
expands to, in the long run. Above 1, a derivation may never end. Such weights give the finite
trees the same relative probabilities as certain weights below 1, so no data can tell the two apart,
and the posterior would have a second mode that is not a distribution over hypotheses at all.
The prior therefore falls away, like a normal density, as the branching passes 1.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

from lotfit.model.grammar import Grammar

WIDTH = 0.05
# Fixed weights may leave no way to get below the limit. The grammar is then taken as its author wrote it.
_ATTAINABLE = 0.9


class Recursion:
    """One group of nonterminals that all lead to one another."""

    def __init__(self, grammar: Grammar, names: list[str]) -> None:
        offspring = np.zeros((len(grammar.rules), len(names), len(names)))
        for row, name in enumerate(names):
            for index in grammar.nonterminals[name].rules:
                offspring[index, row] = [grammar.rules[index].children.count(other) for other in names]
        self._fixed = np.tensordot(grammar.probabilities(np.zeros(len(grammar.fitted_rules))), offspring, 1)
        self._by_rule = offspring[grammar.fitted_rules].reshape(len(grammar.fitted_rules), len(names) ** 2)
        self.is_recursive = self._by_rule.any(axis=1)
        sparest = np.zeros(len(self._by_rule))
        for span in grammar.fitted_slices:
            sparest[span.start + np.argmin(self._by_rule[span].sum(axis=1))] = 1
        self.is_limited = bool(self._by_rule.any()) and self.branching(sparest)[0] < _ATTAINABLE

    def branching(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the largest eigenvalue of the mean offspring matrix, and its slopes in θ."""
        matrix = self._fixed + (theta @ self._by_rule).reshape(self._fixed.shape)
        if len(matrix) == 1 or not np.isfinite(matrix).all():
            return float(matrix.max()), self._by_rule[:, 0]
        values, right = np.linalg.eig(matrix)
        same_values, left = np.linalg.eig(matrix.T)
        right = right[:, values.real.argmax()].real
        left = left[:, same_values.real.argmax()].real
        with np.errstate(all="ignore"):
            return float(values.real.max()), self._by_rule @ np.outer(left, right).ravel() / (left @ right)


class RunawayPenalty:
    def __init__(self, grammar: Grammar) -> None:
        names = list(grammar.nonterminals)
        leads_to = np.zeros((len(names), len(names)), bool)
        for head, child in {(rule.nonterminal, child) for rule in grammar.rules for child in rule.children}:
            leads_to[names.index(head), names.index(child)] = True
        count, label = connected_components(leads_to, connection="strong")
        groups = [np.flatnonzero(label == number) for number in range(count)]
        loops = [group for group in groups if leads_to[np.ix_(group, group)].any()]
        recursions = (Recursion(grammar, [names[at] for at in group]) for group in loops)
        self.recursions = [recursion for recursion in recursions if recursion.is_limited]

    def __bool__(self) -> bool:
        """Whether the grammar has any recursion to limit."""
        return bool(self.recursions)

    def __call__(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        """Return what is taken from the log prior, and its slopes in log θ."""
        penalty = 0.0
        slopes = np.zeros(len(theta))
        for recursion in self.recursions:
            branching, rise = recursion.branching(theta)
            if branching > 1:
                penalty += 0.5 * ((branching - 1) / WIDTH) ** 2
                slopes += (branching - 1) / WIDTH**2 * rise * theta
        return penalty, slopes
