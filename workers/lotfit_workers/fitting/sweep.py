"""The kernel for the log likelihood and its gradient, over blocks of 32 example sets.

For each block, a forward pass sums the posterior mass on each target, the cells are scored, and a
backward pass, the transpose of the forward one, carries their slopes to the extensions.
"""

from typing import Any, NamedTuple

import numpy as np

from lotfit_workers.compiling import inlined, kernel, pointers
from lotfit_workers.fitting.lanes import at_least, choose, load, logs_and_reciprocal, spread, store, total

VALUE, GRADIENT, GRADIENT_WITH_ALPHA, PREDICTIONS = range(4)
SMALLEST_PROBABILITY = 1e-150


class Sweep(NamedTuple):
    """Arrays of floats by example set end in an axis of lanes."""

    # Signature g multiplies θ over factor_rules[factor_edges[g]:factor_edges[g + 1]].
    factor_edges: np.ndarray
    factor_rules: np.ndarray
    term_signature: np.ndarray
    term_step: np.ndarray
    term_weight: np.ndarray
    # The nesting, and domain / size for each of its steps.
    source: np.ndarray
    slot: np.ndarray
    edges: np.ndarray
    added: np.ndarray
    ratio: np.ndarray
    # Block b has lengths[b] places for examples, and first_place[b] of them lie in earlier blocks.
    lengths: np.ndarray
    first_place: np.ndarray
    inside: np.ndarray  # by block, step and place: the lanes whose example is in the extension
    present: np.ndarray  # by block and place: 1 in lanes whose set is that long
    yes: np.ndarray  # (blocks, domain, lanes)
    no: np.ndarray
    folded_signature: np.ndarray
    folded: np.ndarray  # (blocks, folded signatures, powers, domain + 1, lanes)
    basis: np.ndarray  # (blocks, powers, 2, lanes): a power's factor, and its slope in alpha
    # Scratch.
    factor: np.ndarray
    factor_slope: np.ndarray
    mass: np.ndarray
    mass_slope: np.ndarray
    miss: np.ndarray
    sums: np.ndarray  # (domain + 1, lanes): the mass on each target, then in all; later their slopes
    slots: np.ndarray
    # Results.
    predictions: np.ndarray  # (blocks, domain, lanes)
    slopes: np.ndarray  # in log θ, then in alpha, lapse and guess
    # Sizes.
    rules: int
    signatures: int
    terms: int
    steps: int
    slot_count: int
    blocks: int
    folds: int
    powers: int
    domain: int


@inlined
def _weigh(sweep: Any, theta: np.ndarray) -> None:
    for signature in range(sweep.signatures):
        product = 1.0
        for at in range(sweep.factor_edges[signature], sweep.factor_edges[signature + 1]):
            product *= theta[np.uint32(sweep.factor_rules[at])]
        sweep.factor[signature], sweep.factor_slope[signature] = product, 0.0
    for step in range(sweep.steps):
        sweep.mass[step], sweep.mass_slope[step] = 0.0, 0.0
    for term in range(sweep.terms):
        sweep.mass[sweep.term_step[term]] += (
            sweep.term_weight[term] * sweep.factor[sweep.term_signature[term]]
        )


@inlined
def _unweigh(sweep: Any) -> None:
    for term in range(sweep.terms):
        slope = sweep.term_weight[term] * sweep.mass_slope[sweep.term_step[term]]
        sweep.factor_slope[sweep.term_signature[term]] += slope
    for signature in range(sweep.signatures):
        slope = sweep.factor[signature] * sweep.factor_slope[signature]
        for at in range(sweep.factor_edges[signature], sweep.factor_edges[signature + 1]):
            sweep.slopes[sweep.factor_rules[at]] += slope


@inlined
def _likelihood(sweep: Any, first: int, length: int, step: int, alpha: float) -> Any:
    hit, at = alpha * sweep.ratio[step] + (1 - alpha), first * sweep.steps + step * length
    product = choose(sweep.inside[at], hit, load(sweep.miss, 0))
    for place in range(1, length):
        product = product * choose(sweep.inside[at + place], hit, load(sweep.miss, place))
    return product


@inlined
def _likelihood_slope(sweep: Any, first: int, length: int, step: int, alpha: float) -> Any:
    """Return the slope of the log of `_likelihood` in alpha."""
    hit_slope = (sweep.ratio[step] - 1) / (alpha * sweep.ratio[step] + (1 - alpha))
    slope = spread(0.0)
    for place in range(length):
        miss_slope = load(sweep.present, first + place) * (-1 / (1 - alpha))
        slope = slope + choose(
            sweep.inside[first * sweep.steps + step * length + place], hit_slope, miss_slope
        )
    return slope


@inlined
def _forward(sweep: Any, block: int, alpha: float) -> None:
    first, length, rows = sweep.first_place[block], sweep.lengths[block], sweep.domain + 1
    for place in range(length):
        store(sweep.miss, place, 1.0 - load(sweep.present, first + place) * alpha)
    for row in range(rows):
        store(sweep.sums, row, 0.0)
    for slot in range(sweep.slot_count):
        store(sweep.slots, slot, 0.0)
    for step in range(sweep.steps - 1, -1, -1):
        slot, source = sweep.slot[step], sweep.source[step]
        mass = load(sweep.slots, slot) + _likelihood(sweep, first, length, step, alpha) * sweep.mass[step]
        if source == slot:
            store(sweep.slots, slot, mass)
        else:
            store(sweep.slots, slot, 0.0)
            store(sweep.slots, source, load(sweep.slots, source) + mass)
        for at in range(sweep.edges[step], sweep.edges[step + 1]):
            store(sweep.sums, sweep.added[at], load(sweep.sums, sweep.added[at]) + mass)
    store(sweep.sums, sweep.domain, load(sweep.slots, 0))
    for fold in range(sweep.folds):
        for power in range(sweep.powers):
            scale = (
                load(sweep.basis, (block * sweep.powers + power) * 2)
                * sweep.factor[sweep.folded_signature[fold]]
            )
            matrix = ((block * sweep.folds + fold) * sweep.powers + power) * rows
            for row in range(rows):
                store(sweep.sums, row, load(sweep.sums, row) + load(sweep.folded, matrix + row) * scale)


@inlined
def _score(sweep: Any, block: int, lapse: float, guess: float) -> float:
    """Return the block's log likelihood, and replace its sums by the slopes in them."""
    scale = 1.0 / load(sweep.sums, sweep.domain)
    score, slope_sum, weighted_sum = spread(0.0), spread(0.0), spread(0.0)
    for target in range(sweep.domain):
        q = load(sweep.sums, target) * scale
        p_yes = at_least(q * (1 - lapse) + lapse * guess, SMALLEST_PROBABILITY)
        p_no = at_least(1.0 - p_yes, SMALLEST_PROBABILITY)
        yes, no = (
            load(sweep.yes, block * sweep.domain + target),
            load(sweep.no, block * sweep.domain + target),
        )
        log_yes, log_no, reciprocal = logs_and_reciprocal(p_yes, p_no)
        slope = (yes * p_no - no * p_yes) * reciprocal
        score = score + yes * log_yes + no * log_no
        slope_sum, weighted_sum = slope_sum + slope, weighted_sum + slope * q
        store(sweep.sums, target, slope * scale * (1 - lapse))
    store(sweep.sums, sweep.domain, weighted_sum * scale * (lapse - 1))
    sweep.slopes[sweep.rules + 1] += guess * total(slope_sum) - total(weighted_sum)
    sweep.slopes[sweep.rules + 2] += lapse * total(slope_sum)
    return total(score)


@inlined
def _backward(sweep: Any, block: int, alpha: float, with_alpha: bool) -> None:
    first, length, rows = sweep.first_place[block], sweep.lengths[block], sweep.domain + 1
    store(sweep.slots, 0, load(sweep.sums, sweep.domain))
    alpha_slope = spread(0.0)
    for step in range(sweep.steps):
        slope = load(sweep.slots, sweep.source[step])
        for at in range(sweep.edges[step], sweep.edges[step + 1]):
            slope = slope + load(sweep.sums, sweep.added[at])
        store(sweep.slots, sweep.slot[step], slope)
        slope = slope * _likelihood(sweep, first, length, step, alpha)
        sweep.mass_slope[step] += total(slope)
        if with_alpha:
            alpha_slope = (
                alpha_slope + slope * _likelihood_slope(sweep, first, length, step, alpha) * sweep.mass[step]
            )
    for fold in range(sweep.folds):
        signature = sweep.folded_signature[fold]
        for power in range(sweep.powers):
            matrix, basis = (
                ((block * sweep.folds + fold) * sweep.powers + power) * rows,
                block * sweep.powers + power,
            )
            slope = spread(0.0)
            for row in range(rows):
                slope = slope + load(sweep.folded, matrix + row) * load(sweep.sums, row)
            sweep.factor_slope[signature] += total(slope * load(sweep.basis, 2 * basis))
            alpha_slope = alpha_slope + slope * load(sweep.basis, 2 * basis + 1) * sweep.factor[signature]
    sweep.slopes[sweep.rules] += total(alpha_slope)


@kernel
def run_sweep(
    arrays: Sweep, theta: np.ndarray, alpha: float, lapse: float, guess: float, wanted: int
) -> float:
    sweep = pointers(arrays)
    for index in range(sweep.rules + 3):
        sweep.slopes[index] = 0.0
    _weigh(sweep, theta)
    score = 0.0
    for block in range(sweep.blocks):
        _forward(sweep, block, alpha)
        if wanted == PREDICTIONS:
            scale = 1.0 / load(sweep.sums, sweep.domain)
            for target in range(sweep.domain):
                store(sweep.predictions, block * sweep.domain + target, load(sweep.sums, target) * scale)
            continue
        score += _score(sweep, block, lapse, guess)
        if wanted != VALUE:
            _backward(sweep, block, alpha, wanted == GRADIENT_WITH_ALPHA)
    if wanted in (GRADIENT, GRADIENT_WITH_ALPHA):
        _unweigh(sweep)
    return score
