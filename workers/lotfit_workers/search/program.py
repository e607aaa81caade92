"""A grammar as the arrays that the search kernel interprets.

A value is a reference: a row of the number store, or a row of `sets`.
"""

from typing import NamedTuple

import numpy as np

from lotfit.model.extensions import word_count, words_from_bits
from lotfit.model.grammar import Grammar
from lotfit.model.grammar.operations import CHILD, CONSTANT, Operation
from lotfit.model.grammar.primitives import SET
from lotfit.model.grammar.rules import Rule
from lotfit_workers.search.arithmetic import UNDEFINED, Op
from lotfit_workers.search.numbers import Numbers, add_constant

# A rule's fields. RESULT and an instruction's operands are constants, or ~i for register i.
# The registers hold a rule's children, and then the results of its instructions.
ARITY, CHILDREN, FIRST_INSTRUCTION, INSTRUCTIONS, RESULT, NONTERMINAL, RULE_FIELDS = *range(6), 8
OP, BOUNDED, LEFT, RIGHT, INSTRUCTION_FIELDS = range(5)


class Program(NamedTuple):
    rules: np.ndarray  # (rules, RULE_FIELDS)
    children: np.ndarray  # nonterminals, each rule's from last to first
    instructions: np.ndarray  # (instructions, INSTRUCTION_FIELDS)
    registers: np.ndarray
    sets: np.ndarray  # (rows, words): constants, then scratch
    up_to: np.ndarray  # (domain + 1, words): the sets 1..n
    first_scratch_set: int
    max_nodes: int


class Interpreter:
    """A grammar's program, with the store of number values that its chains share."""

    def __init__(self, grammar: Grammar) -> None:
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
        # A step evaluates the current tree, a new subtree, and the ancestors of that subtree.
        scratch = 3 * grammar.max_nodes * max(map(len, steps))
        self.numbers = Numbers.allocate(
            grammar.domain, grammar.ceiling, len(self._constant_numbers) + scratch
        )
        self.forget()
        self.program = self._assemble(steps, sets, scratch)

    def forget(self) -> None:
        """Empty the store of number values, which changes no result."""
        self.numbers.empty()
        for content in self._constant_numbers:
            add_constant(self.numbers, np.frombuffer(content, np.int64), self.width)

    def _content(self, constant: Operation) -> bytes | int:
        if constant.kind == SET:
            return constant.value
        values = np.broadcast_to(constant.value, self.grammar.domain)
        return np.where(np.isnan(values), UNDEFINED, values).astype(np.int64).tobytes()

    def _assemble(self, steps: list[list[Operation]], sets: list[int], scratch: int) -> Program:
        grammar = self.grammar
        symbols = {name: index for index, name in enumerate(grammar.nonterminals)}
        rules = np.zeros((len(grammar.rules), RULE_FIELDS), np.int32)
        children: list[int] = []
        instructions: list[list[int]] = []
        for row, rule, rule_steps in zip(rules, grammar.rules, steps, strict=True):
            own, result = self._instructions(rule, rule_steps)
            row[:6] = (
                len(rule.children),
                len(children),
                len(instructions),
                len(own),
                result,
                symbols[rule.nonterminal],
            )
            children += [symbols[name] for name in reversed(rule.children)]
            instructions += own
        return Program(
            rules,
            np.array([*children, 0, 0], np.int32),
            np.array(instructions, np.int32).reshape(-1, INSTRUCTION_FIELDS),
            np.zeros(2 + rules[:, ARITY].max() + rules[:, INSTRUCTIONS].max(), np.int64),
            words_from_bits([*sets, *[0] * scratch], grammar.domain),
            words_from_bits([(1 << last) - 1 for last in range(grammar.domain + 1)], grammar.domain),
            len(sets),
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
