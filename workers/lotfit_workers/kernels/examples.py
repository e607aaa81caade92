"""Compute the learner's unnormalised posterior from the prior mass, for blocks of 32 example sets at once.

`mass_on_targets` gives, for each target, the mass of the extensions that contain it. The response model reads
that, and overwrites it with the derivatives of its log likelihood. `pull_back_targets` then turns those into
derivatives with respect to the prior mass and the likelihood's parameters.

Likelihoods are measured against chance. An example inside an extension then contributes the factor
alpha * (domain / size) ** size_exponent + (1 - alpha), and an example outside it the factor 1 - alpha.
A negative example contributes 1 - alpha inside, and 1 + alpha outside.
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
    # The fields of the `Nesting`, and in `ratio`, (domain / size) ** size_exponent for each step's extension.
    source: np.ndarray
    slot: np.ndarray
    edges: np.ndarray
    added: np.ndarray
    ratio: np.ndarray
    # Block b has the places first_place[b]:first_place[b + 1]. The first positives[b] are for positives.
    first_place: np.ndarray
    positives: np.ndarray
    inside: np.ndarray  # by block, step and place: a bit for each lane whose example is in the extension
    sign: np.ndarray  # by place: 1 in the lanes that have a positive example there, and -1 for a negative one
    # Signatures (see `Terms`) whose mass on each target was summed in advance, as a polynomial in alpha.
    presummed_signature: np.ndarray
    presummed: np.ndarray  # (blocks, presummed signatures, powers, domain + 1, lanes)
    basis: np.ndarray  # (blocks, powers, 2, lanes): each basis polynomial, and its derivative in alpha
    # By step: the slope in the log of the factor for an example inside, divided by the prior mass.
    hit_slope: np.ndarray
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
def _start_block(arrays: Any, block: int, alpha: float) -> tuple[int, int, int]:
    """Fill `miss` with the factor for an example outside an extension, which is 1 where there is no example.

    Return the block's first place, its number of places for positive examples, and its number of places.
    """
    first = arrays.first_place[block]
    length = arrays.first_place[block + 1] - first
    for place in range(length):
        store(arrays.miss, place, 1.0 - load(arrays.sign, first + place) * alpha)
    return first, arrays.positives[block], length


@inlined
def _likelihood(arrays: Any, places: Any, step: int, alpha: float) -> Any:
    first, positives, length = places
    hit = alpha * arrays.ratio[step] + (1 - alpha)
    at = first * arrays.steps + step * length
    product = choose(arrays.inside[at], hit, load(arrays.miss, 0))
    for place in range(1, positives):
        product = product * choose(arrays.inside[at + place], hit, load(arrays.miss, place))
    for place in range(positives, length):
        product = product * choose(arrays.inside[at + place], 1 - alpha, load(arrays.miss, place))
    return product


@inlined
def _likelihood_slope(arrays: Any, places: Any, step: int, alpha: float) -> Any:
    """Return the derivative of the log of `_likelihood` with respect to alpha."""
    first, positives, length = places
    hit_slope = (arrays.ratio[step] - 1) / (alpha * arrays.ratio[step] + (1 - alpha))
    slope = spread(0.0)
    at = first * arrays.steps + step * length
    for place in range(positives):
        miss_slope = load(arrays.sign, first + place) * (-1 / (1 - alpha))
        slope = slope + choose(arrays.inside[at + place], hit_slope, miss_slope)
    for place in range(positives, length):
        miss_slope = load(arrays.sign, first + place) * (-1 / (1 + alpha))
        slope = slope + choose(arrays.inside[at + place], -1 / (1 - alpha), miss_slope)
    return slope


@inlined
def _hits(arrays: Any, places: Any, step: int) -> Any:
    """Return the number of positive examples inside the extension."""
    first, positives, length = places
    hits = spread(0.0)
    at = first * arrays.steps + step * length
    for place in range(positives):
        hits = hits + choose(arrays.inside[at + place], 1.0, 0.0)
    return hits


@kernel
def mass_on_targets(given: ExampleArrays, alpha: float, result: np.ndarray) -> None:
    """Write to `result` the posterior mass of the extensions that contain each target.

    `result` has shape (blocks, domain + 1, lanes). The last row of each block is the total mass.
    """
    arrays = pointers(given)
    rows = arrays.domain + 1
    for block in range(arrays.blocks):
        places = _start_block(arrays, block, alpha)
        sums = pointer(result[block])
        for row in range(rows):
            store(sums, row, 0.0)
        for slot in range(arrays.slot_count):
            store(arrays.slots, slot, 0.0)
        for step in range(arrays.steps - 1, -1, -1):
            slot = arrays.slot[step]
            source = arrays.source[step]
            mass = load(arrays.slots, slot) + _likelihood(arrays, places, step, alpha) * arrays.mass[step]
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
def pull_back_targets(
    given: ExampleArrays, alpha: float, with_alpha: bool, with_hits: bool, result: np.ndarray
) -> float:
    """Take in `result` the derivatives with respect to the output of `mass_on_targets`.

    Add those with respect to the prior mass to `mass_slope`, or to `factor_slope` for presummed signatures.
    If `with_hits`, add to `hit_slope`. Return the derivative for alpha, which is right only if `with_alpha`.
    """
    arrays = pointers(given)
    whole_alpha_slope = 0.0
    rows = arrays.domain + 1
    for block in range(arrays.blocks):
        places = _start_block(arrays, block, alpha)
        slopes = pointer(result[block])
        store(arrays.slots, 0, load(slopes, arrays.domain))
        alpha_slope = spread(0.0)
        for step in range(arrays.steps):
            slope = load(arrays.slots, arrays.source[step])
            for at in range(arrays.edges[step], arrays.edges[step + 1]):
                slope = slope + load(slopes, arrays.added[at])
            store(arrays.slots, arrays.slot[step], slope)
            slope = slope * _likelihood(arrays, places, step, alpha)
            arrays.mass_slope[step] += total(slope)
            if with_alpha:
                alpha_slope = (
                    alpha_slope + slope * _likelihood_slope(arrays, places, step, alpha) * arrays.mass[step]
                )
            if with_hits:
                arrays.hit_slope[step] += total(slope * _hits(arrays, places, step))
        for presum in range(arrays.presums):
            signature = arrays.presummed_signature[presum]
            for power in range(arrays.powers):
                matrix = ((block * arrays.presums + presum) * arrays.powers + power) * rows
                basis = (block * arrays.powers + power) * 2
                slope = spread(0.0)
                for row in range(rows):
                    slope = slope + load(arrays.presummed, matrix + row) * load(slopes, row)
                arrays.factor_slope[signature] += total(slope * load(arrays.basis, basis))
                alpha_slope = alpha_slope + slope * load(arrays.basis, basis + 1) * arrays.factor[signature]
        whole_alpha_slope += total(alpha_slope)
    return whole_alpha_slope
