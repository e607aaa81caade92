"""Evaluate rules and trees inside the search kernel.

A node's value is a row of the number store (see `functions`) or of `program.sets`. `free` is the next unused
row of `program.sets`.
"""

from typing import Any

import numpy as np
from numpy import uint64

from lotfit_workers.kernels.compiling import inlined, lowest_one, pick, subroutine
from lotfit_workers.kernels.numbers import program as field
from lotfit_workers.kernels.numbers.functions import (
    IMAGE,
    INSIDE,
    MOVED,
    ONE,
    TRUE,
    UNDEFINED,
    apply_number,
    mask_at,
    membership,
)
from lotfit_workers.kernels.numbers.program import Op

# A node is one 64-bit integer: its rule in the low 24 bits, the size of its subtree in the next 8, and its
# value in the high 32. A tree is its nodes in prefix order.
_SIZE_SHIFT = 24
_VALUE_SHIFT = 32
RULE_MASK = 2**_SIZE_SHIFT - 1


@inlined
def size_of(node: int) -> int:
    return (node >> _SIZE_SHIFT) & 255


@inlined
def value_of(node: int) -> int:
    return node >> _VALUE_SHIFT


@inlined
def leaf_of(value: int) -> int:
    return 1 << _SIZE_SHIFT | value << _VALUE_SHIFT


@inlined
def _range(program: Any, numbers: Any, a: int, b: int, out: int, width: tuple) -> None:
    below = min(max(numbers.first[a] - 1, 0), numbers.domain)
    last = min(max(numbers.first[b], 0), numbers.domain) if numbers.first[a] != UNDEFINED else 0
    for word in range(len(width)):
        program.sets[out + word] = (
            program.up_to[last * len(width) + word] & ~program.up_to[below * len(width) + word]
        )


@inlined
def _map(sets: Any, numbers: Any, row: int, source: int, out: int, width: tuple) -> None:
    """Write to `out` the image of the set at `source` under the function `row`, within the domain."""
    inside = mask_at(row, INSIDE, width)
    image = mask_at(row, IMAGE, width)
    missed = uint64(0)
    moved = uint64(0)
    for word in range(len(width)):
        missed |= numbers.masks[inside + word] & ~sets[source + word]
        moved |= numbers.masks[mask_at(row, MOVED, width) + word] & sets[source + word]
    # Shortcuts: the set holds every x that maps into the domain, or each such x in it maps to itself.
    if not missed or not moved:
        for word in range(len(width)):
            kept = numbers.masks[inside + word] & sets[source + word]
            sets[out + word] = kept if missed else numbers.masks[image + word]
        return
    # Build the image one word at a time, so that the word stays in a register. Stop once it holds all that
    # the function can reach, which for a constant function is after one member.
    for target in range(len(width)):
        reached = uint64(0)
        reachable = numbers.masks[image + target]
        for word in range(len(width)):
            bits = numbers.masks[inside + word] & sets[source + word]
            while bits != 0 and reached != reachable:
                place = np.int64(numbers.values[row * numbers.domain + 64 * word + lowest_one(bits)]) - 1
                reached |= uint64(place >> 6 == target) << uint64(place & 63)
                bits &= bits - ONE
        sets[out + target] = reached


@inlined
def _combine(program: Any, numbers: Any, op: int, a: int, b: int, out: int, width: tuple) -> None:
    for word in range(len(width)):
        right = program.sets[b * len(width) + word]
        if op == Op.FILTER:
            value = numbers.masks[mask_at(a, TRUE, width) + word] & right
        elif op == Op.COMPLEMENT:
            value = program.up_to[numbers.domain * len(width) + word] & ~right
        else:
            left = program.sets[a * len(width) + word]
            value = left | right if op == Op.UNION else left & (right if op == Op.INTERSECTION else ~right)
        program.sets[out + word] = value


@inlined
def _apply(
    program: Any, numbers: Any, op: int, is_lenient: int, a: int, b: int, free: int, width: tuple
) -> tuple[int, int]:
    """Return a primitive's value, and the next free row of sets."""
    if op > Op.MEMBER:
        return apply_number(numbers, op, is_lenient, a, b, width), free
    if op == Op.RANGE:
        _range(program, numbers, a, b, free * len(width), width)
    elif op == Op.MAP:
        _map(program.sets, numbers, a, b * len(width), free * len(width), width)
    elif op == Op.MEMBER:
        return membership(numbers, a, program.sets, b * len(width), width), free
    else:
        _combine(program, numbers, op, a, b, free * len(width), width)
    return free, free + 1


@inlined
def _operand(program: Any, code: int) -> Any:
    return program.registers[~code] if code < 0 else np.int64(code)


@subroutine
def _evaluate_in_steps(
    program: Any, numbers: Any, nodes: Any, at: int, free: int, width: tuple
) -> tuple[int, int, int]:
    """Evaluate a node whose rule's OP is SEVERAL. Return its value, its size, and the next free row."""
    entry = (nodes[at] & RULE_MASK) * field.RULE_FIELDS
    child = at + 1
    arity = program.rules[entry + field.ARITY]
    for index in range(arity):
        program.registers[index] = value_of(nodes[child])
        child += size_of(nodes[child])
    for index in range(program.rules[entry + field.LENIENT]):
        step = (program.rules[entry + field.RIGHT] + index) * field.INSTRUCTION_FIELDS
        op = np.int64(program.instructions[step])
        is_lenient = np.int64(program.instructions[step + field.LENIENT])
        a = _operand(program, program.instructions[step + field.LEFT])
        b = _operand(program, program.instructions[step + field.RIGHT])
        program.registers[arity + index], free = _apply(program, numbers, op, is_lenient, a, b, free, width)
    return _operand(program, program.rules[entry + field.LEFT]), child - at, free


@inlined
def _simple_operand(code: int, first: int, second: int) -> int:
    return pick(code >= 0, code, value_of(pick(code == -1, first, second)))


@inlined
def evaluate_node(program: Any, numbers: Any, nodes: Any, at: int, free: int, width: tuple) -> int:
    """Fill in a node's size and value from its children's. Return the next free row of sets."""
    rule = nodes[at] & RULE_MASK
    entry = rule * field.RULE_FIELDS
    op = np.int64(program.rules[entry + field.OP])
    arity = program.rules[entry + field.ARITY]
    # Read two children whatever the arity, which is quicker than branching on it.
    first = nodes[at + 1]
    second = nodes[at + 1 + size_of(first)]
    size = 1 + pick(arity > 0, size_of(first), 0) + pick(arity > 1, size_of(second), 0)
    value = _simple_operand(program.rules[entry + field.LEFT], first, second)
    if op >= 0:
        other = _simple_operand(program.rules[entry + field.RIGHT], first, second)
        is_lenient = np.int64(program.rules[entry + field.LENIENT])
        value, free = _apply(program, numbers, op, is_lenient, value, other, free, width)
    elif op == field.SEVERAL:
        value, size, free = _evaluate_in_steps(program, numbers, nodes, at, free, width)
    nodes[at] = rule | size << _SIZE_SHIFT | value << _VALUE_SHIFT
    return free
