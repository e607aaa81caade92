"""Each sitting's posterior mass, as a weighted sum of pieces that all share. A lane is a sitting here.

A sitting has a *row* for each answer, and a last one for the total. Its mass there is a sum over the pieces
of `shared`, of shape (cells, pieces), at the cell that `source` gives, of shape (blocks, rows, lanes).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from lotfit_workers.kernels.average import SMALLEST_PROBABILITY
from lotfit_workers.kernels.compiling import inlined, kernel, pointer, pointers
from lotfit_workers.kernels.lanes import (
    LANES,
    at_least,
    choose,
    load,
    logs_and_reciprocal,
    split,
    spread,
    store,
)

# The number of pieces is passed as the length of a tuple. Numba then compiles a version for that number,
# which pays only if it is small. An empty tuple stands for any number.
_MOST_UNROLLED = 2
# After their weights for the pieces, a person has a lapse, a guess and an importance.
OTHERS = 3


def unrolled(pieces: int) -> tuple[int, ...]:
    return (0,) * pieces if pieces <= _MOST_UNROLLED else ()


class Answers(NamedTuple):
    source: np.ndarray
    person: np.ndarray  # (blocks, lanes)
    # By block, the most answers of its sittings.
    longest: np.ndarray
    # By block and row, a bit for each lane. A spare row has neither.
    yes: np.ndarray
    no: np.ndarray
    # Scratch for one block: its pieces by row, its people's values, and the slopes in both.
    table: np.ndarray
    table_slopes: np.ndarray
    own: np.ndarray
    own_slopes: np.ndarray
    blocks: int
    rows: int


@inlined
def _mass(answers: Any, row: int, pieces: int) -> Any:
    mass = load(answers.table, row * pieces) * load(answers.own, 0)
    for piece in range(1, pieces):
        mass = mass + load(answers.table, row * pieces + piece) * load(answers.own, piece)
    return mass


@inlined
def _pull_back_row(answers: Any, row: int, pieces: int, slope: Any) -> None:
    counted = slope * load(answers.own, pieces + 2)
    for piece in range(pieces):
        at = row * pieces + piece
        store(answers.own_slopes, piece, load(answers.own_slopes, piece) + slope * load(answers.table, at))
        store(answers.table_slopes, at, load(answers.table_slopes, at) + counted * load(answers.own, piece))


@inlined
def _score_block(answers: Any, block: int, pieces: int, with_slopes: bool) -> None:
    last = answers.rows - 1
    lapse = load(answers.own, pieces)
    guess = load(answers.own, pieces + 1)
    scale = (1.0 - lapse) / _mass(answers, last, pieces)
    for piece in range(pieces):
        store(answers.own_slopes, piece, 0.0)
    # The chances are multiplied, with their powers of 2 kept apart, so that one log serves them all.
    product = spread(1.0)
    # This keeps a NaN, which the product's parts would lose.
    twos = (scale + guess) * 0.0
    slope_sum = spread(0.0)
    in_scale = spread(0.0)
    for row in range(answers.longest[block]):
        yes = answers.yes[block * last + row]
        no = answers.no[block * last + row]
        mass = _mass(answers, row, pieces)
        p_yes = mass * scale + lapse * guess
        p = at_least(choose(yes, p_yes, choose(no, 1.0 - p_yes, 1.0)), SMALLEST_PROBABILITY)
        product, more = split(product * p)
        twos = twos + more
        if with_slopes:
            slope = choose(yes, 1.0, choose(no, -1.0, 0.0)) / p
            slope_sum = slope_sum + slope
            in_scale = in_scale + slope * mass
            _pull_back_row(answers, row, pieces, slope * scale)
    if with_slopes:
        in_attending = in_scale / _mass(answers, last, pieces)
        _pull_back_row(answers, last, pieces, in_attending * scale * -1.0)
        store(answers.own_slopes, pieces, guess * slope_sum - in_attending)
        store(answers.own_slopes, pieces + 1, lapse * slope_sum)
    store(answers.own_slopes, pieces + 2, logs_and_reciprocal(product, spread(1.0))[0] + twos * math.log(2))


@kernel
def score_people(
    given: Answers,
    shared: np.ndarray,
    people: np.ndarray,
    few: tuple,
    results: np.ndarray,
    in_shared: np.ndarray,
) -> None:
    """Score yes and no at several points. `people` has shape (points, people, pieces + OTHERS).

    Add each one's log likelihood to `results` in the place of their importance. Unless `in_shared` is empty,
    add its slopes in their other values too, and those in `shared`, each times the importance.
    """
    answers = pointers(given)
    pieces = len(few) or shared.shape[1]
    width = pieces + OTHERS
    with_slopes = len(in_shared) > 0
    sources, to_sources = pointer(shared), pointer(in_shared)
    values, to_values = pointer(people), pointer(results)
    for block in range(answers.blocks):
        first = block * answers.rows * LANES
        longest = answers.longest[block]
        for used in range(longest + 1):
            row = used if used < longest else answers.rows - 1
            for lane in range(LANES):
                source = answers.source[first + row * LANES + lane] * pieces
                for piece in range(pieces):
                    answers.table[(row * pieces + piece) * LANES + lane] = sources[source + piece]
            for piece in range(pieces):
                store(answers.table_slopes, row * pieces + piece, 0.0)
        for point in range(len(people)):
            for lane in range(LANES):
                own = (point * people.shape[1] + answers.person[block * LANES + lane]) * width
                for at in range(width):
                    answers.own[at * LANES + lane] = values[own + at]
            _score_block(answers, block, pieces, with_slopes)
            for lane in range(LANES):
                own = (point * people.shape[1] + answers.person[block * LANES + lane]) * width
                for at in range(0 if with_slopes else width - 1, width):
                    to_values[own + at] += answers.own_slopes[at * LANES + lane]
        for lane in range(LANES * with_slopes):
            for used in range(longest + 1):
                row = used if used < longest else answers.rows - 1
                source = answers.source[first + row * LANES + lane] * pieces
                for piece in range(pieces):
                    to_sources[source + piece] += answers.table_slopes[(row * pieces + piece) * LANES + lane]


@kernel
def combine(shared: np.ndarray, weights: np.ndarray, source: np.ndarray, mass: np.ndarray) -> None:
    """Write each row's `mass`, given `weights` of shape (blocks * lanes, pieces)."""
    for block, row, lane in np.ndindex(source.shape):
        whole = 0.0
        for piece in range(shared.shape[1]):
            whole += shared[source[block, row, lane], piece] * weights[block * LANES + lane, piece]
        mass[block, row, lane] = whole


@kernel
def pull_back(
    shared: np.ndarray,
    weights: np.ndarray,
    source: np.ndarray,
    slopes: np.ndarray,
    importance: np.ndarray,
    in_shared: np.ndarray,
    in_weights: np.ndarray,
) -> None:
    """Take `slopes` in the mass. Add those in the weights, and those in `shared` times their importance."""
    for block, row, lane in np.ndindex(source.shape):
        cell, sitting, slope = source[block, row, lane], block * LANES + lane, slopes[block, row, lane]
        for piece in range(shared.shape[1]):
            in_weights[sitting, piece] += slope * shared[cell, piece]
            in_shared[cell, piece] += slope * weights[sitting, piece] * importance[sitting]
