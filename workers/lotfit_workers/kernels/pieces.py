"""Each sitting's posterior mass, as a weighted sum of pieces that all share. A lane is a sitting here.

`shared` has shape (cells, pieces), and `weights` (blocks * lanes, pieces). `mass` has shape
(blocks, rows, lanes), and so has `cell`, which says what each of its entries is the mass of.
"""

import numpy as np

from lotfit_workers.kernels.compiling import kernel, pointer
from lotfit_workers.kernels.lanes import LANES

# The number of pieces is passed as the length of a tuple. Numba then compiles a version for that number,
# which pays only if it is small. An empty tuple stands for any number.
_MOST_UNROLLED = 2


def unrolled(pieces: int) -> tuple[int, ...]:
    return (0,) * pieces if pieces <= _MOST_UNROLLED else ()


@kernel
def combine(shared: np.ndarray, weights: np.ndarray, cell: np.ndarray, mass: np.ndarray, few: tuple) -> None:
    pieces = len(few) or shared.shape[1]
    blocks, rows, _ = cell.shape
    sources = pointer(shared)
    scales = pointer(weights)
    cells = pointer(cell)
    sums = pointer(mass)
    for block in range(blocks):
        for lane in range(LANES):
            own = (block * LANES + lane) * pieces
            for at in range(block * rows * LANES + lane, (block + 1) * rows * LANES, LANES):
                source = cells[at] * pieces
                whole = 0.0
                for piece in range(pieces):
                    whole += sources[source + piece] * scales[own + piece]
                sums[at] = whole


@kernel
def pull_back(
    shared: np.ndarray,
    weights: np.ndarray,
    cell: np.ndarray,
    slopes: np.ndarray,
    few: tuple,
    importance: np.ndarray,
    shared_slopes: np.ndarray,
    weight_slopes: np.ndarray,
) -> None:
    """Take the `slopes` in the mass, and write those in the weights.

    Add those in `shared` to `shared_slopes`, each times its sitting's `importance`.
    """
    pieces = len(few) or shared.shape[1]
    blocks, rows, _ = cell.shape
    sources = pointer(shared)
    scales = pointer(weights)
    cells = pointer(cell)
    given = pointer(slopes)
    to_sources = pointer(shared_slopes)
    to_scales = pointer(weight_slopes)
    for block in range(blocks):
        for lane in range(LANES):
            sitting = block * LANES + lane
            for piece in range(pieces):
                scale = scales[sitting * pieces + piece] * importance[sitting]
                whole = 0.0
                for at in range(block * rows * LANES + lane, (block + 1) * rows * LANES, LANES):
                    source = cells[at] * pieces + piece
                    whole += sources[source] * given[at]
                    to_sources[source] += scale * given[at]
                to_scales[sitting * pieces + piece] = whole
