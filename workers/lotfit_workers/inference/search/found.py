"""Collections of trees that chains have found."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from lotfit.errors import InputError
from lotfit.model.grammar import Grammar
from lotfit.model.space.hypotheses import Space
from lotfit_workers.kernels.numbers.walk import extend_digest

MAX_HYPOTHESES = 5_000_000

_MERGE_AT = 500_000
_CHUNK = 100_000


class Found(NamedTuple):
    """Trees, each with its extension as a bit set (`words`) and the 64-bit hash that identifies it."""

    trees: np.ndarray  # (trees, max_nodes), padded with -1
    words: np.ndarray
    digests: np.ndarray

    @classmethod
    def rows_of(cls, parts: Sequence["Found"], rows: np.ndarray) -> Self:
        """Select `rows` from the concatenation of the parts, without building the concatenation in memory."""
        picked = cls(*(np.empty((len(rows), *column.shape[1:]), column.dtype) for column in parts[0]))
        start = 0
        for part in parts:
            places = np.flatnonzero((rows >= start) & (rows < start + len(part.digests)))
            for chunk in np.array_split(places, len(places) // _CHUNK + 1):
                for target, source in zip(picked, part, strict=True):
                    target[chunk] = source[rows[chunk] - start]
            start += len(part.digests)
        return picked

    @classmethod
    def union(cls, parts: Iterable["Found"]) -> Self:
        listed = list(parts)
        digests = np.concatenate([part.digests for part in listed])
        return cls.rows_of(listed, np.unique(digests, return_index=True)[1])

    def log_prior(self, probabilities: np.ndarray) -> np.ndarray:
        log_probability = np.append(np.log(probabilities), 0.0)
        return sum((log_probability[column] for column in self.trees.T), np.zeros(len(self.trees)))

    def to_space(self, grammar: Grammar) -> Space:
        """Return the trees as a space, in order of decreasing prior under the initial weights."""
        order = np.lexsort((self.digests, -np.round(self.log_prior(grammar.initial_probabilities), 9)))
        return Space.of_padded(grammar, self.trees[order], self.words[order])


def digests_of(space: Space) -> np.ndarray:
    """Return the hash of each tree of a space, the same as the search kernel gives it."""
    digests = np.zeros(len(space), np.uint64)
    for longer, rules in space.columns():
        digests[longer] = extend_digest.py_func(digests[longer], rules.astype(np.uint64))
    return digests


def gather(parts: Iterable[Found]) -> Found:
    """Return the distinct trees of all the parts, merging as they arrive to limit memory."""
    pending: list[Found] = []
    for part in parts:
        pending.append(part)
        if sum(len(found.digests) for found in pending[1:]) > _MERGE_AT:
            pending = [_within_limit(Found.union(pending))]
    return _within_limit(Found.union(pending))


def _within_limit(found: Found) -> Found:
    if len(found.digests) > MAX_HYPOTHESES:
        raise InputError(
            f"The space would have more than {MAX_HYPOTHESES:,} hypotheses. Lower --search-keep."
        )
    return found
