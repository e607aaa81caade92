"""From prior mass to posterior mass given examples, in blocks of 32 example sets.

The posterior is not normalised. It can be read on each extension, or summed on each target, which is far
quicker. A way of responding reads one of the two, and overwrites it with the slopes of its log likelihood.
The matching `pull_back` kernel then carries those slopes back to the prior mass and to alpha.

Likelihoods are scaled by domain ** examples. An example inside an extension then contributes
alpha * domain / size + (1 - alpha), and one outside it 1 - alpha.
"""

from typing import Any, NamedTuple

import numpy as np

from lotfit_workers.kernels.compiling import inlined, kernel, pointer, pointers
from lotfit_workers.kernels.lanes import choose, load, spread, store, total


class ExampleArrays(NamedTuple):
    """An array with a float for each example set ends in an axis of lanes. Each step is one extension."""

    # Shared with the prior's kernel.
    factor: np.ndarray
    factor_slope: np.ndarray
    mass: np.ndarray
    mass_slope: np.ndarray
    # The nesting, and domain / size for each of its steps.
    source: np.ndarray
    slot: np.ndarray
    edges: np.ndarray
    added: np.ndarray
    ratio: np.ndarray
    # Block b has the places first_place[b]:first_place[b + 1], one for each example of its longest set.
    first_place: np.ndarray
    inside: np.ndarray  # by block, step and place: the lanes whose example is in the extension
    present: np.ndarray  # by place: 1 in the lanes whose set is that long
    # Signatures whose terms were summed beforehand, as polynomials in alpha.
    presummed_signature: np.ndarray
    presummed: np.ndarray  # (blocks, presummed signatures, powers, domain + 1, lanes)
    basis: np.ndarray  # (blocks, powers, 2, lanes): a power's factor, and its slope in alpha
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
    """Note what an example outside an extension contributes. Return the block's first place, and how many."""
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
    """Return the slope of the log of `_likelihood` in alpha."""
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
    """Carry the slope in one extension's posterior mass to its prior mass. Return the new `alpha_slope`."""
    slope = slope * _likelihood(arrays, first, length, step, alpha)
    arrays.mass_slope[step] += total(slope)
    if with_alpha:
        return alpha_slope + slope * _likelihood_slope(arrays, first, length, step, alpha) * arrays.mass[step]
    return alpha_slope


@kernel
def mass_on_extensions(given: ExampleArrays, alpha: float, result: np.ndarray) -> None:
    """`result` has shape (blocks, steps, lanes)."""
    arrays, out = pointers(given), pointer(result)
    for block in range(arrays.blocks):
        first, length = _start_block(arrays, block, alpha)
        for step in range(arrays.steps):
            mass = _likelihood(arrays, first, length, step, alpha) * arrays.mass[step]
            store(out, block * arrays.steps + step, mass)


@kernel
def pull_back_extensions(given: ExampleArrays, alpha: float, with_alpha: bool, result: np.ndarray) -> float:
    """Return the slope in alpha, which means nothing without `with_alpha`."""
    arrays, slopes, alpha_slope = pointers(given), pointer(result), spread(0.0)
    for block in range(arrays.blocks):
        first, length = _start_block(arrays, block, alpha)
        for step in range(arrays.steps):
            slope = load(slopes, block * arrays.steps + step)
            alpha_slope = _pull_back_step(arrays, first, length, step, slope, alpha, with_alpha, alpha_slope)
    return total(alpha_slope)


@kernel
def mass_on_targets(given: ExampleArrays, alpha: float, result: np.ndarray) -> None:
    """`result` has shape (blocks, domain + 1, lanes). After the targets comes the whole mass."""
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
    """The transpose of `mass_on_targets`. Return the slope in alpha, as `pull_back_extensions` does."""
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
