"""Collections of trees that chains have found."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from lotfit.model.grammar import Grammar
from lotfit.model.space import Space
from lotfit_workers.search.walk import extend_digest


class Found(NamedTuple):
    trees: np.ndarray  # (trees, max_nodes), padded with -1
    words: np.ndarray
    digests: np.ndarray

    @classmethod
    def of_space(cls, space: Space) -> Self:
        lengths = np.diff(space.offsets)
        trees = np.full((len(space), space.grammar.max_nodes), -1, np.int32)
        trees[np.arange(trees.shape[1]) < lengths[:, None]] = space.nodes
        return cls(trees, space.words, digests_of(space))

    @classmethod
    def union(cls, parts: Iterable["Found"]) -> Self:
        trees, words, digests = map(np.concatenate, zip(*parts, strict=True))
        digests, first = np.unique(digests, return_index=True)
        return cls(trees[first], words[first], digests)

    def to_space(self, grammar: Grammar) -> Space:
        """Number the hypotheses from the most probable under the initial weights."""
        log_probability = np.append(np.log(grammar.initial_probabilities), 0.0)
        log_prior = sum(log_probability[column] for column in self.trees.T)
        order = np.lexsort((self.digests, -np.round(log_prior, 9)))
        trees = self.trees[order]
        offsets = np.concatenate([[0], np.cumsum((trees >= 0).sum(axis=1))])
        return Space(grammar, trees[trees >= 0], offsets, self.words[order])


def digests_of(space: Space) -> np.ndarray:
    """Hash each tree as the kernel does."""
    digests = np.zeros(len(space), np.uint64)
    lengths = np.diff(space.offsets)
    for node in range(lengths.max()):
        longer = np.flatnonzero(lengths > node)
        rules = space.nodes[space.offsets[longer] + node]
        digests[longer] = extend_digest.py_func(digests[longer], rules.astype(np.uint64))
    return digests
