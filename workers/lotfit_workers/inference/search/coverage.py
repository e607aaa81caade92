"""Measure what a hypothesis space lacks, by where the steps of fresh search chains end."""

import numpy as np

from lotfit.model.extensions import members_from_words
from lotfit.model.space.remainder import Remainder
from lotfit_workers.inference.search.tree_chain import TreeChain

# The most steps between two counts. A chain that measures coverage must keep at least this many trees, so
# that none is pruned before it is counted.
SEGMENT = 20_000

REMAINDER_CHAINS = 16
_WARM_UP_SEGMENTS, _FEWEST_SEGMENTS, _MOST_SEGMENTS = 5, 10, 300
# The standard errors at which the chains stop.
_Q_ERROR, _COVERAGE_ERROR = 0.0015, 0.015


def steps_inside(chain: TreeChain, sorted_digests: np.ndarray, steps: int) -> int:
    """Advance the chain by `steps`, at most SEGMENT, and count the steps that end inside the space.

    `sorted_digests` are the hashes of the space's trees. The chain's record of earlier visits is cleared.
    """
    is_inside = _walk(chain, sorted_digests, steps)
    return int(chain.visits[is_inside].sum())


def measure_remainder(
    chains: list[TreeChain], sorted_digests: np.ndarray, q_in_space: np.ndarray
) -> Remainder:
    """Run the chains until they agree on q and on the coverage, or have taken their most steps."""
    for chain in chains * _WARM_UP_SEGMENTS:
        _walk(chain, sorted_digests, SEGMENT)
    (steps, inside), outside = np.zeros((2, len(chains))), np.zeros((len(chains), len(q_in_space)))
    for segment in range(1, _MOST_SEGMENTS + 1):
        for at, chain in enumerate(chains):
            beyond = ~_walk(chain, sorted_digests, SEGMENT)
            inside[at] += chain.visits[~beyond].sum()
            outside[at] += chain.visits[beyond] @ members_from_words(chain.words[beyond], len(q_in_space))
            steps[at] += chain.visits.sum()
        # Without noise, a chain counts no steps until it finds a tree that explains the stimulus.
        begun = steps > 0
        remainder = Remainder(inside[begun] / steps[begun], outside[begun] / steps[begun, None])
        if segment >= _FEWEST_SEGMENTS and begun.all() and _is_precise(remainder, q_in_space):
            break
    return remainder


def _is_precise(remainder: Remainder, q_in_space: np.ndarray) -> bool:
    return remainder.whole_q(q_in_space)[1] < _Q_ERROR and remainder.coverage_error < _COVERAGE_ERROR


def _walk(chain: TreeChain, sorted_digests: np.ndarray, steps: int) -> np.ndarray:
    """Clear the chain's record and advance it. Say for each tree that it met whether the space holds it."""
    chain.clear()
    chain.advance(steps)
    digests = chain.digests
    nearest = np.minimum(np.searchsorted(sorted_digests, digests), len(sorted_digests) - 1)
    return sorted_digests[nearest] == digests
