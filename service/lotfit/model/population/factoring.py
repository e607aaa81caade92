"""Factor everyone's posterior into a few pieces that all share, and each person's weights on those pieces.

A person's posterior mass on a target is then a short weighted sum, however many hypotheses there are.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from lotfit.errors import InputError
from lotfit.model.beliefs import Learner
from lotfit.model.evidence.base import Evidence
from lotfit.model.parameters import Label
from lotfit.model.space.hypotheses import Terms, unique_rows
from lotfit.model.trials import Stimulus


class Factoring:
    """A *piece* is one of the `groups` of terms, at one of the `powers` of the odds of alpha.

    The terms of a group use the varying rules equally often, so those rules only scale the group. A prior
    exponent applies to an extension's whole mass, so an extension with terms of several kinds is then a group
    by itself. If alpha varies, the pieces sum the parts of each stimulus that are `shown` without noise.

    `labels` names what varies, and `columns` says where it lies in a learner's vector.
    """

    def __init__(
        self,
        terms: Terms,
        evidence: Evidence,
        stimuli: Sequence[Stimulus],
        labels: Sequence[Label],
        columns: np.ndarray,
        has_exponent: bool,
    ) -> None:
        self.named = {label.name: at for at, label in enumerate(labels) if label.nonterminal is None}
        self.rules = columns[: len(labels) - len(self.named)]
        self._group_terms(terms.counting(self.rules), has_exponent)
        self.noise_free = {"alpha": 1.0} if "alpha" in self.named else {}
        parts = [evidence.genuine_parts(each) if self.noise_free else [each] for each in stimuli]
        place = {part: at for at, part in enumerate(dict.fromkeys(part for own in parts for part in own))}
        self.shown, self.powers = list(place), max(map(len, stimuli)) + 1 if self.noise_free else 1
        entries = [
            (row * self.powers + len(part) * bool(self.noise_free), place[part])
            for row, own in enumerate(parts)
            for part in own
        ]
        shape = len(stimuli) * self.powers, len(place)
        self._summing = scipy.sparse.csr_array((np.ones(len(entries)), np.transpose(entries)), shape)
        self.pieces = len(self.groups) * self.powers

    def _group_terms(self, terms: Terms, has_exponent: bool) -> None:
        own_counts = np.zeros((len(terms.counts), terms.counts.shape[1] + 1), terms.counts.dtype)
        own_counts[:, self.rules] = terms.counts[:, self.rules]
        kinds, kind = unique_rows(own_counts)
        kind, kinds = kind[terms.signature], kinds[:, :-1]
        kinds_of_extension = np.bincount(np.unique(terms.extension * len(kinds) + kind) // len(kinds))
        is_mixed = (kinds_of_extension[terms.extension] > 1) & has_exponent
        if is_mixed.any() and terms.sums.layers:
            raise InputError(
                "In a space that is summed by meaning, rules cannot vary under a prior exponent. "
                "Leave one of them out, or use --classes."
            )
        keys, group = np.unique(np.where(is_mixed, len(kinds) + terms.extension, kind), return_inverse=True)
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

    def assemble(self, masses: Sequence[np.ndarray]) -> np.ndarray:
        """Turn each group's mass, of shape (shown, rows), into shape (stimuli, rows, pieces)."""
        rows = masses[0].shape[1]
        whole = np.empty((self._summing.shape[0] // self.powers, rows, len(masses), self.powers))
        for at, mass in enumerate(masses):
            whole[:, :, at] = (self._summing @ mass).reshape(-1, self.powers, rows).swapaxes(1, 2)
        return whole.reshape(len(whole), rows, -1)

    def pull_back_group(self, slopes: np.ndarray, group: int) -> np.ndarray:
        """Take slopes in what `assemble` returned, and return those in one group's mass."""
        own = slopes[..., group * self.powers : (group + 1) * self.powers]
        return self._summing.T @ own.swapaxes(1, 2).reshape(-1, slopes.shape[1])

    def values(self, centre: Learner, own: np.ndarray) -> Mapping[str, Any]:
        """Return every named parameter, as an array over people where it varies.

        `own` has each person's value of what varies, along its last axis.
        """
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
        """Take slopes in the logs of the weights.

        Return those in the logs of `own`, in the logs of the θ that all share, and in the prior exponent.
        The last two are summed over people, each times their `importance`.
        """
        by_piece, own_slopes = log_slopes.reshape(len(own), -1, self.powers), np.zeros_like(own)
        (products, scales), by_group = self._scales(centre, own), by_piece.sum(axis=2)
        scales = np.maximum(scales, np.finfo(float).tiny)
        by_product = (self._scaling.T @ (by_group / scales).T).T * products * centre.values["prior_exponent"]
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
