"""The Metropolis-Hastings kernel over trees.

Each step picks a node uniformly at random, and proposes to redraw its subtree from the prior. The prior then
cancels, and the acceptance ratio is the likelihood ratio times (current nodes / proposed nodes).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from lotfit_workers.kernels.compiling import COPIED, copy_block, count_ones, inlined, kernel, pick, pointers
from lotfit_workers.kernels.numbers import program as field
from lotfit_workers.kernels.numbers.evaluation import RULE_MASK, evaluate_node, size_of, value_of
from lotfit_workers.kernels.numbers.functions import NumberStore, has_bit, mix
from lotfit_workers.kernels.numbers.program import Program

_GOLDEN = uint64(0x9E3779B97F4A7C15)
_HALF = uint64(32)
_LOW_HALF = uint64(2**32 - 1)


class Prior(NamedTuple):
    """Alias tables for drawing a nonterminal's rule."""

    first_rule: np.ndarray
    rule_count: np.ndarray
    threshold: np.ndarray  # out of 2 ** 32
    alias: np.ndarray
    log_probability: np.ndarray


class ExampleTable(NamedTuple):
    """One example set. `places` holds its numbers minus 1, which are their bit positions in a set.

    The likelihood tables are flat, and omit a constant factor. Each member of an extension moves the position
    in them by `size_stride`, and each example inside it by that example's entry in `strides`.
    """

    places: np.ndarray
    strides: np.ndarray
    size_stride: int
    likelihood: np.ndarray
    log_likelihood: np.ndarray
    examples: int


class Walker(NamedTuple):
    """A chain's current tree and random state, with scratch space.

    `nodes` has two halves of length `room`, for the current tree and a proposal, each followed by padding.
    """

    rng: np.ndarray  # one element
    length: np.ndarray  # one element: zero until the chain has a tree
    nodes: np.ndarray
    pending: np.ndarray  # the nonterminals still to expand
    stale: np.ndarray  # the nodes to evaluate, from last to first
    room: int


class Visited(NamedTuple):
    """The distinct trees visited whose score (log prior plus log likelihood) is above `floor`.

    Visits to all other trees are counted together in `visits[capacity]`. With `by_extension`, all trees with
    one extension share a row, and no tree is recorded.
    """

    trees: np.ndarray  # (capacity, max_nodes), padded with -1
    words: np.ndarray
    digests: np.ndarray
    scores: np.ndarray
    visits: np.ndarray
    table: np.ndarray  # a hash table that finds a row by its digest
    used: np.ndarray  # one element
    capacity: int
    table_mask: int
    floor: float
    by_extension: int


@inlined
def _copy(nodes: Any, source: int, target: int, count: int) -> None:
    copy_block(nodes, source, target)
    done = COPIED
    while done < count:
        copy_block(nodes, source + done, target + done)
        done += COPIED


@inlined
def _generate(
    program: Any, prior: Any, walker: Any, old: int, new: int, room: int, stale: int, rng: Any
) -> tuple[int, Any]:
    """Draw a subtree from the prior to replace the one at `old`, and write it at `new`.

    Return its length and the new random state. The length is 0 if the subtree needs more than `room` nodes,
    or is the same as the old one.
    """
    length = 0
    waiting = 1
    differences = 0
    walker.pending[0] = program.rules[(walker.nodes[old] & RULE_MASK) * field.RULE_FIELDS + field.NONTERMINAL]
    while waiting != 0 and length + waiting <= room:
        waiting -= 1
        symbol = walker.pending[waiting]
        rng += _GOLDEN
        draw = mix(rng)
        column = prior.first_rule[symbol] + np.int64(((draw >> _HALF) * prior.rule_count[symbol]) >> _HALF)
        rule = pick((draw & _LOW_HALF) < prior.threshold[column], column, prior.alias[column])
        differences |= (walker.nodes[old + length] & RULE_MASK) ^ rule
        walker.nodes[new + length] = rule
        walker.stale[stale + length] = new + length
        length += 1
        arity = program.rules[rule * field.RULE_FIELDS + field.ARITY]
        last_two = program.rules[rule * field.RULE_FIELDS + field.LAST_TWO_CHILDREN]
        walker.pending[waiting] = last_two & 0xFFFF
        walker.pending[waiting + 1] = last_two >> 16
        if arity > 2:
            for index in range(2, arity):
                children = program.rules[rule * field.RULE_FIELDS + field.CHILDREN]
                walker.pending[waiting + index] = program.children[children + index]
        waiting += arity
    is_new = differences != 0 or size_of(walker.nodes[old]) == 0
    return (length if is_new and not waiting else 0), rng


@inlined
def evidence_cell(sets: Any, evidence: Any, value: int, width: tuple) -> Any:
    """Return the set's position in the likelihood tables: 0 if it is empty."""
    size = np.int64(0)
    inside = np.int64(0)
    for word in range(len(width)):
        size += count_ones(sets[value * len(width) + word])
    for example in range(evidence.examples):
        inside += (
            np.int64(has_bit(sets, value * len(width), evidence.places[example])) * evidence.strides[example]
        )
    return size * evidence.size_stride + inside


@inlined
def extend_digest(digest: Any, rule: Any) -> Any:
    digest = (digest + rule + uint64(1)) * _GOLDEN
    return digest ^ (digest >> _HALF)


@inlined
def _find(visited: Any, digest: Any) -> int:
    slot = np.int64(digest >> _HALF) & visited.table_mask
    while visited.table[slot] >= 0 and visited.digests[visited.table[slot]] != digest:
        slot = (slot + 1) & visited.table_mask
    return slot


@inlined
def _record(program: Any, prior: Any, visited: Any, nodes: Any, root: int, score: float, width: tuple) -> Any:
    """Return a tree's row in `visited`, adding it if it is new. `score` is its log likelihood.

    A tree that does not score above the floor gets the row `capacity`.
    """
    digest = uint64(0)
    length = pick(visited.by_extension != 0, 0, size_of(nodes[root]))
    for word in range(len(width) * visited.by_extension):
        digest = mix(digest + program.sets[value_of(nodes[root]) * len(width) + word])
    for node in range(length):
        score += prior.log_probability[nodes[root + node] & RULE_MASK]
        digest = extend_digest(digest, uint64(nodes[root + node] & RULE_MASK))
    if not score > visited.floor:
        return visited.capacity
    slot = _find(visited, digest)
    if visited.table[slot] < 0:
        row = visited.table[slot] = visited.used[0]
        visited.used[0] += 1
        visited.digests[row] = digest
        visited.scores[row] = score
        visited.visits[row] = 0
        for node in range(program.max_nodes):
            visited.trees[row * program.max_nodes + node] = (
                nodes[root + node] & RULE_MASK if node < length else -1
            )
        for word in range(len(width)):
            visited.words[row * len(width) + word] = program.sets[value_of(nodes[root]) * len(width) + word]
    return np.int64(visited.table[slot])


@inlined
def _propose(
    program: Any, prior: Any, walker: Any, current: int, length: int, draw: Any, rng: Any
) -> tuple[int, Any]:
    """Write a proposal into the other half of `nodes`, and list the nodes to evaluate in `stale`.

    Those are the redrawn subtree and its ancestors. Return their number, or 0 if there is no new tree to
    consider, and the new random state.
    """
    nodes = walker.nodes
    proposal = walker.room - current
    node = np.int64(((draw >> _HALF) * uint64(length)) >> _HALF)
    removed = size_of(nodes[current + node])
    ancestors = 0
    for earlier in range(node):
        walker.stale[ancestors] = proposal + earlier
        ancestors += earlier + size_of(nodes[current + earlier]) > node
    _copy(nodes, current, proposal, node)
    room = program.max_nodes - length + removed
    added, rng = _generate(program, prior, walker, current + node, proposal + node, room, ancestors, rng)
    _copy(nodes, current + node + removed, proposal + node + added, length - node - removed)
    return (ancestors + added if added else 0), rng


@kernel
def walk(
    program_arrays: Program,
    number_arrays: NumberStore,
    prior_arrays: Prior,
    evidence_arrays: ExampleTable,
    walker_arrays: Walker,
    visited_arrays: Visited,
    steps: int,
    width: tuple,
) -> int:
    """Take up to `steps` steps and return how many: fewer when `visited` or the number store is full."""
    program = pointers(program_arrays)
    numbers = pointers(number_arrays)
    prior = pointers(prior_arrays)
    evidence = pointers(evidence_arrays)
    walker = pointers(walker_arrays)
    visited = pointers(visited_arrays)
    for row in range(visited.used[0]):
        visited.table[_find(visited, visited.digests[row])] = row
    rng = walker.rng[0]
    length = walker.length[0]
    nodes = walker.nodes
    step = 0
    current = 0
    likelihood = 0.0
    row = visited.capacity
    # When resuming, start `free` past the limit, so that the first pass evaluates the current tree.
    free = program.scratch_limit + 1 if length else program.first_scratch_set
    while step < steps and visited.used[0] < visited.capacity and numbers.used[0] <= numbers.row_limit:
        if free > program.scratch_limit:
            # Out of scratch sets. Evaluate the current tree again from the first scratch row, which frees the
            # rows of earlier trees. This does not count as a step.
            root = current
            stale = length
            uniform = 0.0
            free = program.first_scratch_set
            stepped = 0
            for node in range(length):
                walker.stale[node] = current + node
        else:
            rng += _GOLDEN
            draw = mix(rng)
            root = walker.room - current
            uniform = (np.int64(draw & _LOW_HALF) + 0.5) * 2.0**-32
            stepped = 1
            stale, rng = _propose(program, prior, walker, current, length, draw, rng)
        if stale:
            used = free
            for index in range(stale - 1, -1, -1):
                used = evaluate_node(program, numbers, nodes, walker.stale[index], used, width)
            cell = evidence_cell(program.sets, evidence, value_of(nodes[root]), width)
            # Until it finds a tree that can explain the examples, the chain takes any non-empty one.
            if cell and uniform * likelihood * size_of(nodes[root]) <= evidence.likelihood[cell] * length:
                current = root
                length = size_of(nodes[root])
                likelihood = evidence.likelihood[cell]
                free = used
                row = _record(program, prior, visited, nodes, root, evidence.log_likelihood[cell], width)
        visited.visits[row] += stepped
        step += stepped
    _copy(nodes, current, 0, length)
    walker.rng[0] = rng
    walker.length[0] = length
    return step
