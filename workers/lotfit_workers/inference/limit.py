"""Weights that the limit on recursion sets, and not the data.

Weights either side of the limit give the finite trees the same relative probabilities, so the likelihood has
a ridge along it. A fit may sit there, with a small error, although the data hardly prefer it to a grammar
that recurses far less. What they do speak to is how often the hypotheses that are not empty use each rule.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from lotfit.model.beliefs import Learner
from lotfit.model.space.hypotheses import Terms
from lotfit_workers.inference.intervals import Fitted, Widening
from lotfit_workers.inference.likelihood.prior import FastPrior

# A recursion is at its limit from the first branching on, and pressed against it from the second.
_NEAR = 0.9
_PRESSED = 1.02
# By how much the log odds of recursing might be lower, the widest first.
_REACHES = np.log([9, 4, 2])
_REFERENCE_DRAWS = 1000


class Stretches(NamedTuple):
    """A row for each nonterminal at the limit. `rules` and `recursive` mark estimates.

    The log odds of its recursive rules are moved `factor` times as far from their `centre`.
    """

    rules: np.ndarray
    recursive: np.ndarray
    centre: np.ndarray
    factor: np.ndarray

    @classmethod
    def find(cls, fitted: Fitted, map_values: np.ndarray, widening: Widening | None) -> Self:
        """The interval is to reach the values that fit the data no worse than a typical draw does."""
        layout = fitted.layout
        density = fitted.density
        normal = np.random.default_rng(0).standard_normal((_REFERENCE_DRAWS, density.dimensions))
        draws = layout.estimates(
            widening.components(density, normal) if widening else density.components(normal)
        )
        typical_loss = ((widening.matrix**2).sum() if widening else density.dimensions) / 2
        found = []
        for rules, recursive, branching in layout.recursive_nonterminals(map_values):
            if branching < _NEAR:
                continue
            (at_map,) = _log_odds(map_values[None], recursive)
            odds = _log_odds(draws, recursive)
            lowered = _with_log_odds(
                np.tile(map_values, (len(_REACHES), 1)), rules, recursive, at_map - _REACHES
            )
            losses = fitted.likelihood.whole.value(map_values) - np.array(
                [fitted.likelihood.whole.value(estimates) for estimates in lowered]
            )
            reach = _REACHES[losses < typical_loss].max(initial=0)
            if reach or branching > _PRESSED:
                low, centre = np.quantile(odds, [0.05, 0.5])
                found.append((rules, recursive, centre, max(reach / (centre - low), 1)))
        none = np.empty((0, len(map_values)), bool)
        return cls(*map(np.array, zip(*found, strict=True))) if found else cls(none, none, *np.empty((2, 0)))

    @property
    def is_at_limit(self) -> np.ndarray:
        return np.logical_or.reduce(self.rules)

    def applied(self, draws: np.ndarray) -> np.ndarray:
        """Take and return shape (draws, estimates)."""
        for rules, recursive, centre, factor in zip(*self, strict=True):
            stretched = centre + factor * (_log_odds(draws, recursive) - centre)
            draws = _with_log_odds(draws, rules, recursive, stretched.clip(centre - 10, centre + 10))
        return draws


def _log_odds(draws: np.ndarray, recursive: np.ndarray) -> np.ndarray:
    return logit(draws[:, recursive].sum(axis=1).clip(1e-12, 1 - 1e-12))


def _with_log_odds(
    draws: np.ndarray, rules: np.ndarray, recursive: np.ndarray, odds: np.ndarray
) -> np.ndarray:
    draws = draws.copy()
    for part, share in ((recursive, expit(odds)), (rules & ~recursive, expit(-odds))):
        draws[:, part] *= (share / draws[:, part].sum(axis=1))[:, None]
    return draws


def rule_uses(terms: Terms, thetas: np.ndarray, spans: Sequence[slice]) -> np.ndarray:
    """Return each rule's share of its nonterminal's uses, among the hypotheses that are not empty.

    `thetas` and the result have shape (draws, rules). A rule's mean use is the slope of their log mass.
    """
    prior = FastPrior.over_all({"prior_exponent": 1.0}, terms)
    uses = np.zeros(thetas.shape)
    for theta, own in zip(thetas, uses, strict=True):
        learner = Learner(np.ascontiguousarray(theta), {})
        prior.weigh(learner)
        prior.arrays.mass_slope[:] = terms.words.any(axis=1)
        prior.pull_back(learner, own)
    for span in spans:
        uses[:, span] /= np.maximum(uses[:, span].sum(axis=1, keepdims=True), np.finfo(float).tiny)
    return uses
