"""Evaluate rules and trees inside the search kernel."""

from typing import Any

import numpy as np
from numpy import uint64

from lotfit_workers.compiling import inlined, lowest_one
from lotfit_workers.search import program as field
from lotfit_workers.search.arithmetic import UNDEFINED, Op
from lotfit_workers.search.numbers import IMAGE, INSIDE, MOVED, ONE, TRUE, apply_number, mask_at, membership

# The fields of a node. A tree is its nodes in prefix order.
RULE, SIZE, VALUE, PARENT, NODE_FIELDS = range(5)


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
    inside, image = mask_at(row, INSIDE, width), mask_at(row, IMAGE, width)
    missed, moved = uint64(0), uint64(0)
    for word in range(len(width)):
        missed |= numbers.masks[inside + word] & ~sets[source + word]
        moved |= numbers.masks[mask_at(row, MOVED, width) + word] & sets[source + word]
    if not missed or not moved:
        for word in range(len(width)):
            kept = numbers.masks[inside + word] & sets[source + word]
            sets[out + word] = kept if missed else numbers.masks[image + word]
        return
    # One word at a time, so that it stays in a register; a constant is done after one member.
    for target in range(len(width)):
        reached, reachable = uint64(0), numbers.masks[image + target]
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
def _operand(program: Any, code: int) -> int:
    return program.registers[~code] if code < 0 else np.int64(code)


@inlined
def evaluate_node(program: Any, numbers: Any, rule: int, free: int, width: tuple) -> tuple[int, int]:
    """Apply a rule to the children in the registers. Return its value, and the next free row of sets."""
    entry = rule * field.RULE_FIELDS
    for index in range(program.rules[entry + field.INSTRUCTIONS]):
        at = (program.rules[entry + field.FIRST_INSTRUCTION] + index) * field.INSTRUCTION_FIELDS
        op = np.int64(program.instructions[at + field.OP])
        a = _operand(program, program.instructions[at + field.LEFT])
        b = _operand(program, program.instructions[at + field.RIGHT])
        if op > Op.MEMBER:
            value = apply_number(numbers, op, np.int64(program.instructions[at + field.BOUNDED]), a, b, width)
        elif op == Op.MEMBER:
            value = membership(numbers, a, program.sets, b * len(width), width)
        else:
            value = free
            free += 1
            if op == Op.RANGE:
                _range(program, numbers, a, b, value * len(width), width)
            elif op == Op.MAP:
                _map(program.sets, numbers, a, b * len(width), value * len(width), width)
            else:
                _combine(program, numbers, op, a, b, value * len(width), width)
        program.registers[program.rules[entry + field.ARITY] + index] = value
    return _operand(program, program.rules[entry + field.RESULT]), free


@inlined
def evaluate_tree(program: Any, numbers: Any, nodes: Any, length: int, free: int, width: tuple) -> int:
    """Fill in each node's size, value and parent. Return the next free row of sets."""
    for node in range(length - 1, -1, -1):
        rule = nodes[node * NODE_FIELDS + RULE]
        child = node + 1
        for index in range(program.rules[rule * field.RULE_FIELDS + field.ARITY]):
            program.registers[index] = nodes[child * NODE_FIELDS + VALUE]
            nodes[child * NODE_FIELDS + PARENT] = node
            child += nodes[child * NODE_FIELDS + SIZE]
        nodes[node * NODE_FIELDS + SIZE] = child - node
        nodes[node * NODE_FIELDS + VALUE], free = evaluate_node(program, numbers, rule, free, width)
    return free


@inlined
def evaluate_ancestors(
    program: Any, numbers: Any, nodes: Any, node: int, value: int, free: int, width: tuple
) -> int:
    """Return the value that the root would have if `node` had `value`."""
    while node and value != nodes[node * NODE_FIELDS + VALUE]:
        parent = nodes[node * NODE_FIELDS + PARENT]
        rule = nodes[parent * NODE_FIELDS + RULE]
        child = parent + 1
        for index in range(program.rules[rule * field.RULE_FIELDS + field.ARITY]):
            program.registers[index] = value if child == node else nodes[child * NODE_FIELDS + VALUE]
            child += nodes[child * NODE_FIELDS + SIZE]
        value, free = evaluate_node(program, numbers, rule, free, width)
        node = parent
    return nodes[VALUE] if node else value
