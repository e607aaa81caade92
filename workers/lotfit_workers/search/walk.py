"""The Metropolis-Hastings kernel over trees."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from lotfit_workers.compiling import count_ones, inlined, kernel, pointers
from lotfit_workers.search import program as field
from lotfit_workers.search.evaluation import NODE_FIELDS, RULE, SIZE, VALUE, evaluate_ancestors, evaluate_tree
from lotfit_workers.search.numbers import Numbers, has_bit, mix
from lotfit_workers.search.program import Program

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


class Evidence(NamedTuple):
    """The examples less one, and their likelihood by (size, examples inside), up to a factor."""

    places: np.ndarray
    likelihood: np.ndarray
    log_likelihood: np.ndarray
    examples: int


class Walker(NamedTuple):
    rng: np.ndarray  # one element
    length: np.ndarray  # one element: zero until the chain has a tree
    nodes: np.ndarray
    proposal: np.ndarray
    pending: np.ndarray


class Visited(NamedTuple):
    """The distinct trees visited whose score reached the floor. The row at `capacity` counts the rest."""

    trees: np.ndarray  # (capacity, max_nodes), padded with -1
    words: np.ndarray
    digests: np.ndarray
    scores: np.ndarray
    visits: np.ndarray
    index: np.ndarray  # a hash table of rows
    used: np.ndarray  # one element
    capacity: int
    index_mask: int
    floor: float


@inlined
def _generate(program: Any, prior: Any, walker: Any, symbol: int, room: int, rng: Any) -> tuple[int, Any]:
    """Draw a subtree into the proposal. Return its length, or 0 if it does not fit."""
    length, waiting = 0, 1
    walker.pending[0] = symbol
    while waiting:
        if length + waiting > room:
            return 0, rng
        waiting -= 1
        symbol = walker.pending[waiting]
        rng += _GOLDEN
        draw = mix(rng)
        column = prior.first_rule[symbol] + np.int64(((draw >> _HALF) * prior.rule_count[symbol]) >> _HALF)
        alias = prior.alias[column]
        rule = column if (draw & _LOW_HALF) < prior.threshold[column] else alias
        walker.proposal[length * NODE_FIELDS + RULE] = rule
        length += 1
        arity = program.rules[rule * field.RULE_FIELDS + field.ARITY]
        children = program.rules[rule * field.RULE_FIELDS + field.CHILDREN]
        # Copying two whatever the arity spares a branch that cannot be predicted.
        walker.pending[waiting] = program.children[children]
        walker.pending[waiting + 1] = program.children[children + 1]
        index = 2
        while index < arity:
            walker.pending[waiting + index] = program.children[children + index]
            index += 1
        waiting += arity
    return length, rng


@inlined
def _evidence_cell(sets: Any, evidence: Any, value: int, width: tuple) -> int:
    """Return the set's position in the likelihood tables: 0 if it is empty."""
    size, inside = 0, 0
    for word in range(len(width)):
        size += count_ones(sets[value * len(width) + word])
    for example in range(evidence.examples):
        inside += np.int64(has_bit(sets, value * len(width), evidence.places[example]))
    return size * (evidence.examples + 1) + inside


@inlined
def _splice(walker: Any, length: int, node: int, removed: int, added: int) -> bool:
    """Put the proposal in the place of the subtree at `node`, and say whether that changed the tree."""
    changed = removed != added
    tail = length - node - removed if changed else 0
    for offset in range(tail):
        walker.proposal[(added + offset) * NODE_FIELDS] = walker.nodes[
            (node + removed + offset) * NODE_FIELDS
        ]
    for offset in range(added + tail):
        changed |= walker.nodes[(node + offset) * NODE_FIELDS] != walker.proposal[offset * NODE_FIELDS]
        walker.nodes[(node + offset) * NODE_FIELDS] = walker.proposal[offset * NODE_FIELDS]
    return changed


@inlined
def _find(visited: Any, digest: Any) -> int:
    slot = np.int64(mix(digest) >> _HALF) & visited.index_mask
    while visited.index[slot] >= 0 and visited.digests[visited.index[slot]] != digest:
        slot = (slot + 1) & visited.index_mask
    return slot


@inlined
def _record(
    program: Any, prior: Any, visited: Any, nodes: Any, length: int, score: float, width: tuple
) -> int:
    """Return the current tree's row among those visited, given its log likelihood."""
    digest = uint64(0)
    for node in range(length):
        score += prior.log_probability[nodes[node * NODE_FIELDS + RULE]]
        digest = mix(digest + uint64(nodes[node * NODE_FIELDS + RULE] + 1))
    if not score > visited.floor:
        return visited.capacity
    slot = _find(visited, digest)
    if visited.index[slot] < 0:
        row = visited.index[slot] = visited.used[0]
        visited.used[0] += 1
        visited.digests[row], visited.scores[row], visited.visits[row] = digest, score, 0
        for node in range(program.max_nodes):
            visited.trees[row * program.max_nodes + node] = (
                nodes[node * NODE_FIELDS + RULE] if node < length else -1
            )
        for word in range(len(width)):
            visited.words[row * len(width) + word] = program.sets[nodes[VALUE] * len(width) + word]
    return np.int64(visited.index[slot])


@kernel
def walk(
    program_arrays: Program,
    number_arrays: Numbers,
    prior_arrays: Prior,
    evidence_arrays: Evidence,
    walker_arrays: Walker,
    visited_arrays: Visited,
    steps: int,
    width: tuple,
) -> int:
    """Take up to `steps` steps and return how many: fewer when `visited` or the number store is full."""
    program, numbers, prior = pointers(program_arrays), pointers(number_arrays), pointers(prior_arrays)
    evidence, walker, visited = pointers(evidence_arrays), pointers(walker_arrays), pointers(visited_arrays)
    for row in range(visited.used[0]):
        visited.index[_find(visited, visited.digests[row])] = row
    rng, length, nodes = walker.rng[0], walker.length[0], walker.nodes
    step, changed, likelihood, row, free = 0, length > 0, 0.0, visited.capacity, program.first_scratch_set
    arrived = 0
    while True:
        if changed:
            free = evaluate_tree(program, numbers, nodes, length, program.first_scratch_set, width)
            cell = _evidence_cell(program.sets, evidence, nodes[VALUE], width)
            likelihood, changed = evidence.likelihood[cell], False
            row = _record(program, prior, visited, nodes, length, evidence.log_likelihood[cell], width)
        visited.visits[row] += arrived
        if step == steps or visited.used[0] == visited.capacity or numbers.used[0] > numbers.row_limit:
            break
        step += 1
        arrived = 1
        rng += _GOLDEN
        draw = mix(rng)
        node = np.int64(((draw >> _HALF) * uint64(length)) >> _HALF)
        removed = nodes[node * NODE_FIELDS + SIZE] if length else 0
        symbol = program.rules[nodes[node * NODE_FIELDS + RULE] * field.RULE_FIELDS + field.NONTERMINAL]
        added, rng = _generate(program, prior, walker, symbol, program.max_nodes - length + removed, rng)
        if not added:
            continue
        scratch = evaluate_tree(program, numbers, walker.proposal, added, free, width)
        value = walker.proposal[VALUE]
        if node:
            value = evaluate_ancestors(program, numbers, nodes, node, value, scratch, width)
        cell = _evidence_cell(program.sets, evidence, value, width)
        proposed_length = length - removed + added
        uniform = (np.int64(draw & _LOW_HALF) + 0.5) * 2.0**-32
        # Until it finds a tree that can explain the examples, the chain takes any non-empty one.
        if cell and uniform * likelihood * proposed_length <= evidence.likelihood[cell] * length:
            changed = _splice(walker, length, node, removed, added)
            length = proposed_length
    walker.rng[0], walker.length[0] = rng, length
    return step
