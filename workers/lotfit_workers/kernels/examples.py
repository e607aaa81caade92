"""Compute the learner's unnormalised posterior from the prior mass, for blocks of 32 example sets at once.

`mass_on_extensions` gives the posterior mass of each extension. `mass_on_targets` gives, for each target, the
mass of the extensions that contain it, and is far quicker. The response model reads one of these results, and
overwrites it with the derivatives of its log likelihood. The matching `pull_back` kernel then turns those
into derivatives with respect to the prior mass and alpha.

Likelihoods are multiplied by domain ** examples. An example inside an extension then contributes the factor
alpha * domain / size + (1 - alpha), and an example outside it the factor 1 - alpha.
"""

from typing import Any, NamedTuple

import numpy as np

from lotfit_workers.kernels.compiling import inlined, kernel, pointer, pointers
from lotfit_workers.kernels.lanes import choose, load, spread, store, total


class ExampleArrays(NamedTuple):
    """The arrays that these kernels work on.

    An array with a float for each example set has a last axis of 32 lanes (see `lanes`). A *step* is one
    extension, in the order of the `Nesting`. A *place* is a position within an example set: its first
    example, its second, and so on.
    """

    # The same arrays as in `PriorArrays`.
    factor: np.ndarray
    factor_slope: np.ndarray
    mass: np.ndarray
    mass_slope: np.ndarray
    # The fields of the `Nesting`, and in `ratio`, domain / size for each step's extension.
    source: np.ndarray
    slot: np.ndarray
    edges: np.ndarray
    added: np.ndarray
    ratio: np.ndarray
    # Block b has the places first_place[b]:first_place[b + 1], one for each example of its longest set.
    first_place: np.ndarray
    inside: np.ndarray  # by block, step and place: a bit for each lane whose example is in the extension
    present: np.ndarray  # by place: 1 in the lanes whose example set has an example there
    # Signatures (see `Terms`) whose mass on each target was summed in advance, as a polynomial in alpha.
    presummed_signature: np.ndarray
    presummed: np.ndarray  # (blocks, presummed signatures, powers, domain + 1, lanes)
    basis: np.ndarray  # (blocks, powers, 2, lanes): each basis polynomial, and its derivative in alpha
    # Scratch.
    miss: np.ndarray
    slots: np.ndarray
    # Sizes.
    steps: int
    slot_count: int
    blocks: int
    presums: int
    powers: int
    domain: int


@inlined
def _start_block(arrays: Any, block: int, alpha: float) -> tuple[int, int]:
    """Fill `miss` with the factor for an example outside an extension: 1 - alpha, or 1 for no example.

    Return the block's first place, and its number of places.
    """
    first = arrays.first_place[block]
    length = arrays.first_place[block + 1] - first
    for place in range(length):
        store(arrays.miss, place, 1.0 - load(arrays.present, first + place) * alpha)
    return first, length


@inlined
def _likelihood(arrays: Any, first: int, length: int, step: int, alpha: float) -> Any:
    hit, at = alpha * arrays.ratio[step] + (1 - alpha), first * arrays.steps + step * length
    product = choose(arrays.inside[at], hit, load(arrays.miss, 0))
    for place in range(1, length):
        product = product * choose(arrays.inside[at + place], hit, load(arrays.miss, place))
    return product


@inlined
def _likelihood_slope(arrays: Any, first: int, length: int, step: int, alpha: float) -> Any:
    """Return the derivative of the log of `_likelihood` with respect to alpha."""
    hit_slope = (arrays.ratio[step] - 1) / (alpha * arrays.ratio[step] + (1 - alpha))
    slope, at = spread(0.0), first * arrays.steps + step * length
    for place in range(length):
        miss_slope = load(arrays.present, first + place) * (-1 / (1 - alpha))
        slope = slope + choose(arrays.inside[at + place], hit_slope, miss_slope)
    return slope


@inlined
def _pull_back_step(
    arrays: Any,
    first: int,
    length: int,
    step: int,
    slope: Any,
    alpha: float,
    with_alpha: bool,
    alpha_slope: Any,
) -> Any:
    """Add one extension's contribution to `mass_slope`, and return the updated `alpha_slope`.

    `slope` is the derivative with respect to the extension's posterior mass, in each lane.
    """
    slope = slope * _likelihood(arrays, first, length, step, alpha)
    arrays.mass_slope[step] += total(slope)
    if with_alpha:
        return alpha_slope + slope * _likelihood_slope(arrays, first, length, step, alpha) * arrays.mass[step]
    return alpha_slope


@kernel
def mass_on_extensions(given: ExampleArrays, alpha: float, result: np.ndarray) -> None:
    """Write each extension's posterior mass to `result`, of shape (blocks, steps, lanes)."""
    arrays, out = pointers(given), pointer(result)
    for block in range(arrays.blocks):
        first, length = _start_block(arrays, block, alpha)
        for step in range(arrays.steps):
            mass = _likelihood(arrays, first, length, step, alpha) * arrays.mass[step]
            store(out, block * arrays.steps + step, mass)


@kernel
def pull_back_extensions(given: ExampleArrays, alpha: float, with_alpha: bool, result: np.ndarray) -> float:
    """Add the derivatives with respect to the prior mass to `mass_slope`, and return that for alpha.

    `result` holds the derivatives with respect to the output of `mass_on_extensions`. The value returned is
    meaningful only if `with_alpha`.
    """
    arrays, slopes, alpha_slope = pointers(given), pointer(result), spread(0.0)
    for block in range(arrays.blocks):
        first, length = _start_block(arrays, block, alpha)
        for step in range(arrays.steps):
            slope = load(slopes, block * arrays.steps + step)
            alpha_slope = _pull_back_step(arrays, first, length, step, slope, alpha, with_alpha, alpha_slope)
    return total(alpha_slope)


@kernel
def mass_on_targets(given: ExampleArrays, alpha: float, result: np.ndarray) -> None:
    """Write to `result` the posterior mass of the extensions that contain each target.

    `result` has shape (blocks, domain + 1, lanes). The last row of each block is the total mass.
    """
    arrays = pointers(given)
    rows = arrays.domain + 1
    for block in range(arrays.blocks):
        (first, length), sums = _start_block(arrays, block, alpha), pointer(result[block])
        for row in range(rows):
            store(sums, row, 0.0)
        for slot in range(arrays.slot_count):
            store(arrays.slots, slot, 0.0)
        for step in range(arrays.steps - 1, -1, -1):
            slot, source = arrays.slot[step], arrays.source[step]
            mass = (
                load(arrays.slots, slot) + _likelihood(arrays, first, length, step, alpha) * arrays.mass[step]
            )
            if source == slot:
                store(arrays.slots, slot, mass)
            else:
                store(arrays.slots, slot, 0.0)
                store(arrays.slots, source, load(arrays.slots, source) + mass)
            for at in range(arrays.edges[step], arrays.edges[step + 1]):
                store(sums, arrays.added[at], load(sums, arrays.added[at]) + mass)
        store(sums, arrays.domain, load(arrays.slots, 0))
        for presum in range(arrays.presums):
            factor = arrays.factor[arrays.presummed_signature[presum]]
            for power in range(arrays.powers):
                scale = load(arrays.basis, (block * arrays.powers + power) * 2) * factor
                matrix = ((block * arrays.presums + presum) * arrays.powers + power) * rows
                for row in range(rows):
                    store(sums, row, load(sums, row) + load(arrays.presummed, matrix + row) * scale)


@kernel
def pull_back_targets(given: ExampleArrays, alpha: float, with_alpha: bool, result: np.ndarray) -> float:
    """Do for the output of `mass_on_targets` what `pull_back_extensions` does for `mass_on_extensions`.

    The derivatives for presummed signatures are added to `factor_slope`.
    """
    arrays, whole_alpha_slope = pointers(given), 0.0
    rows = arrays.domain + 1
    for block in range(arrays.blocks):
        (first, length), slopes = _start_block(arrays, block, alpha), pointer(result[block])
        store(arrays.slots, 0, load(slopes, arrays.domain))
        alpha_slope = spread(0.0)
        for step in range(arrays.steps):
            slope = load(arrays.slots, arrays.source[step])
            for at in range(arrays.edges[step], arrays.edges[step + 1]):
                slope = slope + load(slopes, arrays.added[at])
            store(arrays.slots, arrays.slot[step], slope)
            alpha_slope = _pull_back_step(arrays, first, length, step, slope, alpha, with_alpha, alpha_slope)
        for presum in range(arrays.presums):
            signature = arrays.presummed_signature[presum]
            for power in range(arrays.powers):
                matrix = ((block * arrays.presums + presum) * arrays.powers + power) * rows
                basis, slope = (block * arrays.powers + power) * 2, spread(0.0)
                for row in range(rows):
                    slope = slope + load(arrays.presummed, matrix + row) * load(slopes, row)
                arrays.factor_slope[signature] += total(slope * load(arrays.basis, basis))
                alpha_slope = alpha_slope + slope * load(arrays.basis, basis + 1) * arrays.factor[signature]
        whole_alpha_slope += total(alpha_slope)
    return whole_alpha_slope
