"""How much of a posterior lies inside a space."""

import numpy as np

from lotfit_workers.inference.search.tree_chain import TreeChain

# A chain that measures coverage must keep this many trees, and so never drops one between counts.
SEGMENT = 20_000


def steps_inside(chain: TreeChain, sorted_digests: np.ndarray, steps: int) -> int:
    """Take up to SEGMENT steps, and count those that end inside the space."""
    chain.clear()
    chain.advance(steps)
    digests = chain.found.digests
    nearest = np.minimum(np.searchsorted(sorted_digests, digests), len(sorted_digests) - 1)
    return int(chain.visits[sorted_digests[nearest] == digests].sum())
