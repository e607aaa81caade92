"""Collections of trees that chains have found."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from lotfit.model.grammar import Grammar
from lotfit.model.space import Space
from lotfit_workers.search.walk import extend_digest


def rule_type(grammar: Grammar) -> type:
    return np.int16 if len(grammar.rules) < 2**15 else np.int32


class Found(NamedTuple):
    trees: np.ndarray  # (trees, max_nodes), padded with -1
    words: np.ndarray
    digests: np.ndarray

    @classmethod
    def of_space(cls, space: Space) -> Self:
        lengths = np.diff(space.offsets)
        trees: np.ndarray = np.full((len(space), space.grammar.max_nodes), -1, rule_type(space.grammar))
        trees[np.arange(trees.shape[1]) < lengths[:, None]] = space.nodes
        return cls(trees, space.words, digests_of(space))

    @classmethod
    def rows_of(cls, parts: Sequence["Found"], rows: np.ndarray) -> Self:
        return cls(*(np.concatenate(column)[rows] for column in zip(*parts, strict=True)))

    @classmethod
    def union(cls, parts: Iterable["Found"]) -> Self:
        listed = list(parts)
        digests = np.concatenate([part.digests for part in listed])
        return cls.rows_of(listed, np.unique(digests, return_index=True)[1])

    def log_prior(self, probabilities: np.ndarray) -> np.ndarray:
        log_probability = np.append(np.log(probabilities), 0.0)
        return sum((log_probability[column] for column in self.trees.T), np.zeros(len(self.trees)))

    def to_space(self, grammar: Grammar) -> Space:
        """Number the hypotheses from the most probable under the initial weights."""
        order = np.lexsort((self.digests, -np.round(self.log_prior(grammar.initial_probabilities), 9)))
        trees = self.trees[order]
        offsets = np.concatenate([[0], np.cumsum((trees >= 0).sum(axis=1))])
        return Space(grammar, trees[trees >= 0], offsets, self.words[order])


def digests_of(space: Space) -> np.ndarray:
    """Hash each tree as the kernel does."""
    digests = np.zeros(len(space), np.uint64)
    for longer, rules in space.columns():
        digests[longer] = extend_digest.py_func(digests[longer], rules.astype(np.uint64))
    return digests
