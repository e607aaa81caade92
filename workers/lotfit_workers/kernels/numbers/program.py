"""Compile a grammar into the arrays that the search kernel interprets.

The kernel refers to every value by a row number: a row of the number store (see `functions`) for a number,
and a row of `Program.sets` for a set.
"""

from typing import Any, NamedTuple

import numpy as np

from lotfit.model.extensions import word_count, words_from_bits
from lotfit.model.grammar import Grammar
from lotfit.model.grammar.operations import CHILD, CONSTANT, Operation
from lotfit.model.grammar.primitives import SET
from lotfit.model.grammar.rules import Rule
from lotfit_workers.kernels.numbers.arithmetic import UNDEFINED, Op
from lotfit_workers.kernels.numbers.functions import NumberStore, add_constant

# The columns of an instruction, which applies OP to the operands LEFT and RIGHT. If BOUNDED is 1, a result
# outside 0..ceiling is undefined. An operand is a constant's row, or ~i for register i. The registers hold
# the values of a rule's children, and then the results of its instructions.
OP, BOUNDED, LEFT, RIGHT, INSTRUCTION_FIELDS = range(5)

# A rule's row begins with the same four columns, and most rules are just that one instruction. Two special
# values of OP cover the rest. With COPY, the rule's value is the operand LEFT. With SEVERAL, BOUNDED is a
# number of instructions to run, RIGHT is the index of the first, and the rule's value is then the operand
# LEFT.
COPY, SEVERAL = -1, -2
ARITY, NONTERMINAL, CHILDREN, LAST_TWO_CHILDREN, RULE_FIELDS = range(4, 9)

_SPARE_SETS = 256
_CACHED_VALUES, _MOST_CACHED = 4_000_000, 50_000


class Program(NamedTuple):
    rules: np.ndarray  # (rules, RULE_FIELDS)
    children: np.ndarray  # nonterminals, each rule's from last to first
    instructions: np.ndarray  # (instructions, INSTRUCTION_FIELDS)
    registers: np.ndarray
    sets: np.ndarray  # (rows, words): constants, then scratch
    up_to: np.ndarray  # (domain + 1, words): the sets 1..n
    first_scratch_set: int
    scratch_limit: int
    max_nodes: int


class Interpreter:
    """A grammar's program, with the store of number values that its chains share.

    The store has room for so many `functions`, by default as many as suit a search. `kept_sets` rows at the
    end of `Program.sets` are left to the caller.
    """

    def __init__(self, grammar: Grammar, functions: int | None = None, kept_sets: int = 0) -> None:
        self.grammar = grammar
        self.width = (0,) * word_count(grammar.domain)
        steps = [rule.operation.walk() for rule in grammar.rules]
        constants = [step for rule_steps in steps for step in rule_steps if step.name == CONSTANT]
        self._constant_numbers = list(
            dict.fromkeys(self._content(step) for step in constants if step.kind != SET)
        )
        sets = list(dict.fromkeys(step.value for step in constants if step.kind == SET))
        self._references = {
            **{content: row for row, content in enumerate(self._constant_numbers)},
            **{bits: row for row, bits in enumerate(sets)},
        }
        scratch = grammar.max_nodes * max(map(len, steps))
        functions = functions or min(_CACHED_VALUES // grammar.domain, _MOST_CACHED)
        self.numbers = NumberStore.allocate(
            grammar.domain, grammar.ceiling, functions, len(self._constant_numbers) + scratch
        )
        self.forget()
        self.program = self._assemble(steps, sets, scratch, kept_sets)

    def forget(self) -> None:
        """Empty the number store, except for the grammar's constants. It is a cache, so no result changes."""
        self.numbers.empty()
        for content in self._constant_numbers:
            add_constant(self.numbers, np.frombuffer(content, np.int64), self.width)

    def _content(self, constant: Operation) -> Any:
        if constant.kind == SET:
            return constant.value
        values = np.broadcast_to(constant.value, self.grammar.domain)
        return np.where(np.isnan(values), UNDEFINED, values).astype(np.int64).tobytes()

    def _assemble(
        self, steps: list[list[Operation]], sets: list[int], scratch: int, kept_sets: int
    ) -> Program:
        grammar = self.grammar
        symbols = {name: index for index, name in enumerate(grammar.nonterminals)}
        rules = np.zeros((len(grammar.rules), RULE_FIELDS), np.int32)
        children: list[int] = []
        instructions: list[list[int]] = []
        for row, rule, rule_steps in zip(rules, grammar.rules, steps, strict=True):
            own, result = self._instructions(rule, rule_steps)
            last_first = [symbols[name] for name in reversed(rule.children)]
            if len(last_first) > 2 or len(own) > 1 or own and result != ~len(last_first):
                row[:ARITY] = SEVERAL, len(own), result, len(instructions)
            else:
                row[:ARITY] = own[0] if own else (COPY, 0, result, 0)
            last, next_to_last, *_ = *last_first, 0, 0
            row[ARITY:] = len(last_first), symbols[rule.nonterminal], len(children), last | next_to_last << 16
            children += last_first
            instructions += own
        rows = np.zeros((len(sets) + 2 * scratch + _SPARE_SETS + kept_sets, len(self.width)), np.uint64)
        rows[: len(sets)] = words_from_bits(sets, grammar.domain)
        return Program(
            rules,
            np.array(children, np.int32),
            np.array(instructions, np.int32).reshape(-1, INSTRUCTION_FIELDS),
            np.zeros(2 + rules[:, ARITY].max() + max(map(len, steps)), np.int64),
            rows,
            words_from_bits([(1 << last) - 1 for last in range(grammar.domain + 1)], grammar.domain),
            len(sets),
            len(sets) + scratch + _SPARE_SETS,
            grammar.max_nodes,
        )

    def _instructions(self, rule: Rule, steps: list[Operation]) -> tuple[list[list[int]], int]:
        operands: dict[Operation, int] = {}
        instructions: list[list[int]] = []
        for step in steps:
            if step.name == CONSTANT:
                operands[step] = self._references[self._content(step)]
            elif step.name == CHILD:
                operands[step] = ~step.value
            elif step.name == "bound" and instructions[-1][OP] != Op.MEMBER:
                instructions[-1][BOUNDED] = 1
                operands[step] = operands[step.arguments[0]]
            else:
                operands[step] = ~(len(rule.children) + len(instructions))
                left, right = operands[step.arguments[0]], operands[step.arguments[-1]]
                instructions.append([Op[step.name.upper()], step.name == "bound", left, right])
        return instructions, operands[rule.operation]
