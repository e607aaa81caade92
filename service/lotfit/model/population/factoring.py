"""Compute each person's posterior as a weighted sum of a few pieces that everyone shares.

Suppose that only Start varies, and has the rules math and interval. Sum the posterior mass of the math trees
once, and that of the interval trees once, leaving out Start's probabilities. A person's mass is then
θ(math) times the first sum plus θ(interval) times the second, however many hypotheses there are.

In general, the trees that use each varying rule equally often form a *group*, and each group gives one
*piece* of mass. Two cases need more:

- A prior exponent applies to the sum of an extension's trees. So an extension whose trees would lie in
  several groups becomes a group of its own.
- If alpha varies, the likelihood of n examples is a polynomial of degree n in alpha's odds. A group then
  gives one piece for each power. Piece k sums the noise-free likelihoods of all subsets of k examples.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from lotfit.model.beliefs import Learner
from lotfit.model.evidence.base import Evidence
from lotfit.model.population.spread import Spread
from lotfit.model.responding.base import Responding
from lotfit.model.space.hypotheses import Terms, unique_rows
from lotfit.model.stimuli import Stimulus

_MOST_GROUPS = 500


class NotFactorable(Exception):
    """No small set of pieces serves everyone, so each person's posterior must be computed in full."""


class Factoring:
    """Splits a space into groups, and gives each person's weights for the pieces.

    The caller computes the mass of each of the `groups` after each stimulus in `shown`, with the values in
    `noise_free` in place of the learner's, and passes those masses to `assemble`. `shown` holds the stimuli
    themselves or, if alpha varies, their subsets.

    Throughout, `own` holds each person's values of what varies, in the order of `Spread.labels`.
    """

    def __init__(
        self,
        terms: Terms,
        evidence: Evidence,
        responding: Responding,
        stimuli: Sequence[Stimulus],
        spread: Spread,
        has_exponent: bool,
    ) -> None:
        self.named = {label.name: at for at, label in enumerate(spread.labels) if label.nonterminal is None}
        self.rules = spread.columns[: len(spread.labels) - len(self.named)]
        self.noise_free = {"alpha": 1.0} if "alpha" in self.named else {}
        parts = [
            evidence.genuine_parts(stimulus) or [] if self.noise_free else [stimulus] for stimulus in stimuli
        ]
        after_posterior = {"alpha", "lapse", "guess", "slope", *responding.choices.guess.parts}
        if responding.needs_participants or not all(parts) or not self.named.keys() <= after_posterior:
            raise NotFactorable
        self._group_terms(terms.counting(self.rules), has_exponent)
        self.shown = list(dict.fromkeys(part for own in parts for part in own))
        self.powers = max(len(stimulus.code) for stimulus in stimuli) + 1 if self.noise_free else 1
        self.pieces = len(self.groups) * self.powers
        place = {part: at for at, part in enumerate(self.shown)}
        entries = [
            (row * self.powers + len(part.code) * bool(self.noise_free), place[part])
            for row, own in enumerate(parts)
            for part in own
        ]
        shape = len(stimuli) * self.powers, len(place)
        self._summing = scipy.sparse.csr_array((np.ones(len(entries)), np.transpose(entries)), shape)
        self._shows_stimuli = self.powers == 1 and self.shown == list(stimuli)

    def _group_terms(self, terms: Terms | None, has_exponent: bool) -> None:
        if terms is None:
            raise NotFactorable
        own_counts = np.zeros((len(terms.counts), terms.counts.shape[1] + 1), terms.counts.dtype)
        own_counts[:, self.rules] = terms.counts[:, self.rules]
        kinds, kind = unique_rows(own_counts)
        kind = kind[terms.signature]
        kinds = kinds[:, :-1]
        kinds_of_extension = np.bincount(np.unique(terms.extension * len(kinds) + kind) // len(kinds))
        is_mixed = (kinds_of_extension[terms.extension] > 1) & has_exponent
        if is_mixed.any() and terms.sums.layers:
            raise NotFactorable
        keys, group = np.unique(np.where(is_mixed, len(kinds) + terms.extension, kind), return_inverse=True)
        if len(keys) > _MOST_GROUPS:
            raise NotFactorable
        shared = replace(terms, counts=terms.counts - own_counts[:, :-1])
        bare = replace(terms, counts=np.zeros_like(terms.counts), weight=np.ones(len(kind)))
        by_group = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
        self.groups = [
            bare.subset(chosen[:1]) if key >= len(kinds) else shared.subset(chosen)
            for key, chosen in zip(keys, by_group, strict=True)
        ]
        # A group's scale is a weighted sum of products of θ, each with a row of counts.
        plain = np.flatnonzero(keys < len(kinds))
        signatures, signature = np.unique(terms.signature[is_mixed], return_inverse=True)
        self._counts = np.vstack([kinds[keys[plain]], terms.counts[signatures]]).astype(float)
        places = np.r_[plain, group[is_mixed]], np.r_[plain, len(plain) + signature]
        weights = np.r_[np.ones(len(plain)), terms.weight[is_mixed]]
        self._scaling = scipy.sparse.csr_array((weights, places), (len(keys), len(self._counts)))
        self._unscaling = self._scaling.T

    def assemble(self, masses: Sequence[np.ndarray]) -> np.ndarray:
        """Turn each group's mass, of shape (shown, rows), into shape (stimuli, rows, pieces)."""
        if self._shows_stimuli:
            return np.stack(masses, axis=2)
        rows = masses[0].shape[1]
        whole = np.empty((self._summing.shape[0] // self.powers, rows, len(masses), self.powers))
        for at, mass in enumerate(masses):
            whole[:, :, at] = (self._summing @ mass).reshape(-1, self.powers, rows).swapaxes(1, 2)
        return whole.reshape(len(whole), rows, -1)

    def pull_back_group(self, slopes: np.ndarray, group: int) -> np.ndarray:
        """Apply the chain rule to `assemble`, and return the slopes in one group's mass."""
        if self._shows_stimuli:
            return slopes[..., group]
        own = slopes[..., group * self.powers : (group + 1) * self.powers]
        return self._summing.T @ own.swapaxes(1, 2).reshape(-1, slopes.shape[1])

    def values(self, centre: Learner, own: np.ndarray) -> Mapping[str, Any]:
        """Return every named parameter. One that varies is an array over people."""
        return {**centre.values, **{name: own[..., at] for name, at in self.named.items()}}

    def weights(self, centre: Learner, own: np.ndarray) -> np.ndarray:
        """Take `own` with shape (people, columns), and return shape (people, pieces)."""
        weights = self._scales(centre, own)[1] ** centre.values["prior_exponent"]
        if not self.noise_free:
            return weights
        alpha = own[:, self.named["alpha"], None, None]
        return (weights[..., None] * (alpha / (1 - alpha)) ** np.arange(self.powers)).reshape(len(own), -1)

    def pull_back_weights(
        self, centre: Learner, own: np.ndarray, log_slopes: np.ndarray, importance: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Apply the chain rule to `weights`, given the slopes in the logs of its result.

        Return the slopes in log `own`, in the log θ of the rules that do not vary, and in the prior exponent.
        The last two are sums over people, weighted by `importance`.
        """
        by_piece = log_slopes.reshape(len(own), -1, self.powers)
        own_slopes = np.zeros_like(own)
        products, scales = self._scales(centre, own)
        by_group = by_piece.sum(axis=2)
        scales = np.maximum(scales, np.finfo(float).tiny)
        by_product = (self._unscaling @ (by_group / scales).T).T * products * centre.values["prior_exponent"]
        own_slopes[:, : len(self.rules)] = by_product @ self._counts[:, self.rules]
        shared = importance @ by_product @ self._counts
        shared[self.rules] = 0
        if self.noise_free:
            at = self.named["alpha"]
            own_slopes[:, at] = by_piece.sum(axis=1) @ np.arange(self.powers) / (1 - own[:, at])
        return own_slopes, shared, float(importance @ (by_group * np.log(scales)).sum(axis=1))

    def _scales(self, centre: Learner, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each person's products of θ, and their scale for each group."""
        shared = np.log(centre.theta)
        shared[self.rules] = 0
        varying = np.log(own[:, : len(self.rules)]) @ self._counts[:, self.rules].T
        products = np.exp(varying + self._counts @ shared)
        return products, (self._scaling @ products.T).T
