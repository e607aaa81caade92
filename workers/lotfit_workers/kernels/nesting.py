"""Arrange extensions in a forest in which each is a superset of its parent.

A sum over an extension's members is then its parent's sum plus the few members that it adds, typically one.
Nothing is ever subtracted, so small probabilities keep their precision.
"""

from typing import NamedTuple

import numpy as np

from lotfit.model.extensions import members_from_words
from lotfit_workers.kernels.compiling import kernel


class Nesting(NamedTuple):
    """A depth-first traversal of the forest, with one step for each extension.

    Step i visits `extension[i]`. It reads its parent's running sums from the scratch slot `source[i]`, adds
    the members that the parent lacks, and writes the sums to `slot[i]`. Those members are
    `added[edges[i]:edges[i + 1]]`, counted from 0, so that 0 stands for the number 1. Slot 0 belongs to the
    empty set.
    """

    extension: np.ndarray
    source: np.ndarray
    slot: np.ndarray
    edges: np.ndarray
    added: np.ndarray


@kernel
def _find_parents(words: np.ndarray, sizes: np.ndarray, parents: np.ndarray) -> None:
    """Set `parents[i]` to the row of extension i's largest proper subset, if any. Rows are in size order."""
    smaller = 0
    for child in range(len(words)):
        if child and sizes[child] > sizes[child - 1]:
            smaller = child
        for candidate in range(smaller - 1, -1, -1):
            word = 0
            while word < words.shape[1] and not words[candidate, word] & ~words[child, word]:
                word += 1
            if word == words.shape[1]:
                parents[child] = candidate
                break


def nest(words: np.ndarray, domain: int) -> Nesting:
    sizes = np.bitwise_count(words).sum(axis=1, dtype=np.int64)
    by_size = np.argsort(sizes, kind="stable")
    # The last row stands for the empty set, which is then the parent numbered -1.
    ordered = np.concatenate([words[by_size], np.zeros((1, words.shape[1]), words.dtype)])
    parents = np.full(len(words), -1)
    _find_parents(ordered[:-1], sizes[by_size], parents)
    children: list[list[int]] = [[] for _ in ordered]
    for child, parent in enumerate(parents.tolist()):
        children[parent].append(child)
    steps = []
    pending = [(child, 0, 1) for child in children[-1]]
    while pending:
        steps.append(pending.pop())
        node, _, slot = steps[-1]
        # The child visited last takes over its parent's slot, which keeps the slots few and in cache.
        pending += [(child, slot, slot + (rank > 0)) for rank, child in enumerate(children[node])]
    order, source, slots = np.array(steps, np.int32).reshape(-1, 3).T.copy()
    step, added = np.nonzero(members_from_words(ordered[order] & ~ordered[parents[order]], domain))
    edges = np.searchsorted(step, np.arange(len(order) + 1))
    return Nesting(by_size[order], source, slots, edges.astype(np.int32), added.astype(np.int32))
