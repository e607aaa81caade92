"""Number the meanings of a grammar of numbers, for the inside algorithm, with the search's interpreter."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from lotfit.model.grammar import Grammar
from lotfit.model.language.operations import SET
from lotfit.model.space.chart import TooLarge
from lotfit_workers.kernels.compiling import inlined, kernel, pointer, pointers
from lotfit_workers.kernels.numbers.evaluation import evaluate_node, leaf_of, value_of
from lotfit_workers.kernels.numbers.functions import MOST_ROWS, NumberStore, mix
from lotfit_workers.kernels.numbers.program import Interpreter, Program
from lotfit_workers.kernels.numbers.walk import ExampleTable, evidence_cell

# What the functions of x, and the sets, may take for each way that a chart has room for.
_FUNCTION_BYTES = 32
_SET_BYTES = 16


class SetIndex(NamedTuple):
    """The distinct sets lie in `Program.sets`, from the row `first` to just before `end[0]`."""

    table: np.ndarray  # a hash table that finds a set's row, with 0 in its empty slots
    end: np.ndarray
    is_set: np.ndarray  # by rule
    table_mask: int
    row_limit: int


class NumberMeanings:
    def __init__(self, grammar: Grammar, most_ways: int) -> None:
        self._functions = min(
            most_ways * _FUNCTION_BYTES // (4 * grammar.universe.inputs + 100) + 2000, MOST_ROWS
        )
        self._sets = most_ways * _SET_BYTES // max(grammar.universe.inputs // 8, 16) + 2000
        self._interpreter = interpreter = Interpreter(grammar, self._functions, self._sets)
        self._first_set = len(interpreter.program.sets) - self._sets
        table = np.zeros(1 << (self._sets * 3 // 2).bit_length(), np.int32)
        is_set = np.array([rule.operation.kind == SET for rule in grammar.rules], np.uint8)
        self._index = SetIndex(
            table, np.array([self._first_set]), is_set, len(table) - 1, len(interpreter.program.sets)
        )

    @property
    def fullness(self) -> float:
        sets = self._index.end[0] - self._first_set
        return max(self._interpreter.numbers.used[0] / self._functions, sets / self._sets)

    def apply(self, rules: np.ndarray, children: np.ndarray) -> np.ndarray:
        shared = self._interpreter
        meanings = np.empty(len(rules), np.int32)
        nodes = np.zeros(children.shape[1] + 3, np.int64)
        given = np.ascontiguousarray(rules), np.ascontiguousarray(children), nodes, meanings
        applied = _apply_rules(shared.program, shared.numbers, self._index, *given, shared.width)
        shared.check()
        if applied < len(rules):
            raise TooLarge
        return meanings

    def extensions(self, meanings: np.ndarray) -> np.ndarray:
        return meanings

    def words(self, extensions: np.ndarray) -> np.ndarray:
        return self._interpreter.program.sets[extensions]


@inlined
def _distinct_set(sets: Any, index: Any, row: int, width: tuple) -> int:
    """Return the row among the distinct sets that equals this one, which is added if it is new."""
    digest = uint64(0)
    for word in range(len(width)):
        digest = mix(digest + sets[row * len(width) + word])
    slot = np.int64(digest >> uint64(1)) & index.table_mask
    while index.table[slot]:
        other = int(index.table[slot])
        differences = uint64(0)
        for word in range(len(width)):
            differences |= sets[other * len(width) + word] ^ sets[row * len(width) + word]
        if not differences:
            return other
        slot = (slot + 1) & index.table_mask
    new = index.table[slot] = index.end[0]
    index.end[0] += 1
    for word in range(len(width)):
        sets[new * len(width) + word] = sets[row * len(width) + word]
    return new


@kernel
def _apply_rules(
    program_arrays: Program,
    number_arrays: NumberStore,
    index_arrays: SetIndex,
    rules: np.ndarray,
    children: np.ndarray,
    scratch: np.ndarray,
    meanings: np.ndarray,
    width: tuple,
) -> int:
    """Return how many of the rules were applied before the room ran out."""
    program = pointers(program_arrays)
    numbers = pointers(number_arrays)
    index = pointers(index_arrays)
    nodes = pointer(scratch)
    for way in range(len(rules)):
        if numbers.used[0] > numbers.row_limit or index.end[0] == index.row_limit:
            return way
        nodes[0] = rules[way]
        for place in range(children.shape[1]):
            nodes[1 + place] = leaf_of(np.int64(children[way, place]))
        evaluate_node(program, numbers, nodes, 0, program.first_scratch_set, width)
        value = value_of(nodes[0])
        meanings[way] = (
            _distinct_set(program.sets, index, value, width) if index.is_set[rules[way]] else value
        )
    return len(rules)


@kernel
def add_squared_likelihoods(
    words: np.ndarray, evidence_arrays: ExampleTable, scales: np.ndarray, sums: np.ndarray, width: tuple
) -> None:
    """Add to `sums[e, g]` the square of extension e's likelihood times `scales[g]`."""
    evidence = pointers(evidence_arrays)
    sets = pointer(words)
    for row in range(len(words)):
        likelihood = evidence.likelihood[evidence_cell(sets, evidence, row, width)]
        for guide in range(len(scales)):
            sums[row, guide] += (likelihood * scales[guide]) ** 2


@kernel
def marginal_likelihoods(
    words: np.ndarray, evidence_arrays: ExampleTable, masses: np.ndarray, sums: np.ndarray, width: tuple
) -> None:
    """Add to `sums[g]` each extension's likelihood times `masses[g, e]`."""
    evidence = pointers(evidence_arrays)
    sets = pointer(words)
    for row in range(len(words)):
        likelihood = evidence.likelihood[evidence_cell(sets, evidence, row, width)]
        for guide in range(len(sums)):
            sums[guide] += likelihood * masses[guide, row]
