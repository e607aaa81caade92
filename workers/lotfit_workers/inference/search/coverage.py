"""Measure what a hypothesis space lacks, by where the steps of fresh search chains end."""

import numpy as np

from lotfit_workers.inference.search.tree_chain import TreeChain

# The most steps between two counts. A chain that measures coverage must keep at least this many trees, so
# that none is pruned before it is counted.
SEGMENT = 20_000


def steps_inside(chain: TreeChain, sorted_digests: np.ndarray, steps: int) -> int:
    """Advance the chain by `steps`, at most SEGMENT, and count the steps that end inside the space.

    `sorted_digests` are the hashes of the space's trees. The chain's record of earlier visits is cleared.
    """
    chain.clear()
    chain.advance(steps)
    nearest = np.minimum(np.searchsorted(sorted_digests, chain.digests), len(sorted_digests) - 1)
    is_inside = sorted_digests[nearest] == chain.digests
    return int(chain.visits[is_inside].sum())
