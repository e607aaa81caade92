"""Compile a grammar into the arrays that the search kernel interprets.

The kernel refers to every value by a row number: a row of the number store (see `functions`) for a number,
and a row of `Program.sets` for a set.
"""

import ctypes
from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.extensions import sets_up_to, word_count
from lotfit.model.grammar import Grammar
from lotfit.model.language.evaluation import Evaluator
from lotfit.model.language.operations import CHILD, SET, Operation, Primitive, Rule, families_of
from lotfit.model.values import Value
from lotfit_workers.kernels.numbers.functions import UNDEFINED, NumberStore, add_constant


class Op(IntEnum):
    """The primitives that take or give a set. Those of numbers alone are numbered after these."""

    RANGE = 0
    MAP = auto()
    FILTER = auto()
    UNION = auto()
    INTERSECTION = auto()
    DIFFERENCE = auto()
    COMPLEMENT = auto()
    MEMBER = auto()


# The columns of an instruction, which applies OP to the operands LEFT and RIGHT. If LENIENT is 1, it takes
# undefined values too. An operand is a constant's row, or ~i for register i. The registers hold the values
# of a rule's children, and then the results of its instructions.
OP, LENIENT, LEFT, RIGHT, INSTRUCTION_FIELDS = range(5)

# A rule's row begins with the same four columns, and most rules are just that one instruction. Two special
# values of OP cover the rest. With COPY, the rule's value is the operand LEFT. With SEVERAL, LENIENT is a
# number of instructions to run, RIGHT is the index of the first, and the rule's value is then the operand
# LEFT.
COPY = -1
SEVERAL = -2
ARITY, NONTERMINAL, CHILDREN, LAST_TWO_CHILDREN, RULE_FIELDS = range(4, 9)

_SPARE_SETS = 256
_MOST_OPS = 256
# The kernel holds a whole number below this as itself.
_SMALL = 2**30
_CACHED_VALUES = 4_000_000
_MOST_CACHED = 50_000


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


class _Step(NamedTuple):
    """A primitive of numbers, and any `then` that is applied to its result.

    The kernel passes two operands. A step with no primitive joins any further argument to the first.
    """

    primitive: Primitive | None
    arguments: int
    then: Primitive | None = None


class _Arithmetic:
    """Answers the kernel's questions about primitives.

    The kernel holds any value but a small number as a stand-in, which is far outside the domain on its side.
    """

    def __init__(self) -> None:
        self._steps: list[_Step] = []
        self._stand_ins: dict[Value, int] = {None: UNDEFINED}
        self._values: dict[int, Value] = {UNDEFINED: None}
        # An exception cannot pass through the kernel, so it waits here.
        self.error: Exception | None = None
        self._callback = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 4)(self._answer)
        self.address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0

    def op(self, step: _Step) -> int:
        if step not in self._steps:
            self._steps.append(step)
        if len(Op) + len(self._steps) > _MOST_OPS:
            raise GrammarError("The grammar has too many different primitives to be searched.")
        return len(Op) + self._steps.index(step)

    def held(self, value: Value) -> int:
        if isinstance(value, int) and abs(value) < _SMALL:
            return value
        sign = -1 if isinstance(value, int | float) and value < 0 else 1
        stand_in = self._stand_ins.setdefault(value, sign * (_SMALL + len(self._stand_ins)))
        self._values[stand_in] = value
        return stand_in

    def _answer(self, op: int, *operands: int) -> int:
        primitive, count, then = self._steps[op - len(Op)]
        arguments: tuple = tuple(self._values.get(operand, operand) for operand in operands[:count])
        for _ in range(count - 2):
            arguments = (*arguments[0], *arguments[1:])
        try:
            result = self._call(primitive, arguments) if primitive else arguments
            return self.held(self._call(then, (result,)) if then else result)
        except Exception as error:
            self.error = self.error or error
            return UNDEFINED

    @staticmethod
    def _call(primitive: Primitive, arguments: tuple) -> Value:
        assert primitive.on_values, "every primitive of numbers takes values"
        return primitive.on_values([arguments])[0] if primitive.is_lenient or None not in arguments else None


class Interpreter:
    """A grammar's program, with the store of number values that its chains share.

    The store has room for so many `functions`, by default as many as suit a search. `kept_sets` rows at the
    end of `Program.sets` are left to the caller.
    """

    def __init__(self, grammar: Grammar, functions: int | None = None, kept_sets: int = 0) -> None:
        self.grammar = grammar
        domain = grammar.universe.inputs
        self.width = (0,) * word_count(domain)
        self._arithmetic = _Arithmetic()
        # The row of each distinct constant, by its bytes.
        self._numbers: dict[bytes, int] = {}
        self._sets: dict[bytes, int] = {}
        compiled = dict(self._compile_all())
        registers = max(len(rule.children) + len(own) for rule, (own, _) in compiled.items()) + 2
        scratch = grammar.max_nodes * registers
        functions = functions or min(_CACHED_VALUES // domain, _MOST_CACHED)
        ceiling = getattr(grammar.universe, "ceiling", domain)
        self.numbers = NumberStore.allocate(
            domain, ceiling, functions, len(self._numbers) + scratch, self._arithmetic.address
        )
        self.forget()
        sets = np.zeros((len(self._sets) + 2 * scratch + _SPARE_SETS + kept_sets, len(self.width)), np.uint64)
        sets[: len(self._sets)] = np.frombuffer(b"".join(self._sets), np.uint64).reshape(-1, len(self.width))
        limits = len(self._sets), len(self._sets) + scratch + _SPARE_SETS, grammar.max_nodes
        self.program = Program(
            *self._lay_out(compiled), np.zeros(registers, np.int64), sets, sets_up_to(domain), *limits
        )

    def forget(self) -> None:
        """Empty the number store, except for the grammar's constants. It is a cache, so no result changes."""
        self.numbers.empty()
        for content in self._numbers:
            add_constant(self.numbers, np.frombuffer(content, np.int64), self.width)

    def check(self) -> None:
        """Raise any error that a primitive gave while a kernel ran."""
        if self._arithmetic.error:
            raise self._arithmetic.error

    def _compile_all(self) -> Iterator[tuple[Rule, tuple[list[list[int]], int]]]:
        evaluator = Evaluator(self.grammar.universe)
        for family in families_of(self.grammar.rules):
            parts = family[0].operation.constant_parts()
            steps = [step for step in family[0].operation.steps(within_constants=False) if step.has_child]
            rows = [list(self._constants(evaluator, part, family)) for part in parts]
            for at, rule in enumerate(family):
                yield (
                    rule,
                    self._compile(
                        rule, steps, {part: own[at] for part, own in zip(parts, rows, strict=True)}
                    ),
                )

    def _constants(self, evaluator: Evaluator, part: Operation, family: list[Rule]) -> Iterator[int]:
        known = self._sets if part.kind == SET else self._numbers
        for array in evaluator.for_family(part, family):
            if part.kind == SET:
                rows = evaluator.bits(array)
            else:
                rows = evaluator.look_up(array, self._arithmetic.held, np.int64)
                rows = np.broadcast_to(rows, (len(rows), 1, evaluator.universe.inputs))
            yield from (known.setdefault(row.tobytes(), len(known)) for row in rows)

    def _compile(
        self, rule: Rule, steps: list[Operation], operands: dict[Operation, int]
    ) -> tuple[list[list[int]], int]:
        """Return the rule's instructions, and the operand that is then its value."""
        instructions: list[list[int]] = []

        def add(op: int, is_lenient: bool, left: int, right: int) -> int:
            instructions.append([op, is_lenient, left, right])
            return ~(len(rule.children) + len(instructions) - 1)

        # A rule's bound is applied in one step with the primitive before it.
        last = rule.operation.arguments[0] if rule.operation.name == "bound" else None
        for step in steps:
            if step.form == CHILD:
                operands[step] = ~step.value
                continue
            *firsts, final = (operands[argument] for argument in step.arguments)
            first = firsts[0] if firsts else final
            for further in firsts[1:]:
                first = add(self._arithmetic.op(_Step(None, 2)), True, first, further)
            if not step.value.on_values:
                operands[step] = add(Op[step.value.name.upper()], False, first, final)
                continue
            then = rule.operation.value if step is last else None
            op = self._arithmetic.op(_Step(step.value, len(step.arguments), then))
            operands[step] = add(op, step.value.is_lenient, first, final)
            if then:
                return instructions, operands[step]
        return instructions, operands[rule.operation]

    def _lay_out(
        self, compiled: dict[Rule, tuple[list[list[int]], int]]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        grammar = self.grammar
        symbols = {name: index for index, name in enumerate(grammar.nonterminals)}
        rules = np.zeros((len(grammar.rules), RULE_FIELDS), np.int32)
        children: list[int] = []
        instructions: list[list[int]] = []
        for row, rule in zip(rules, grammar.rules, strict=True):
            own, result = compiled[rule]
            last_first = [symbols[name] for name in reversed(rule.children)]
            if len(last_first) > 2 or len(own) > 1 or own and result != ~len(last_first):
                row[:ARITY] = SEVERAL, len(own), result, len(instructions)
            else:
                row[:ARITY] = own[0] if own else (COPY, 0, result, 0)
            last, next_to_last, *_ = *last_first, 0, 0
            row[ARITY:] = len(last_first), symbols[rule.nonterminal], len(children), last | next_to_last << 16
            children += last_first
            instructions += own
        return (
            rules,
            np.array(children, np.int32),
            np.array(instructions, np.int32).reshape(-1, INSTRUCTION_FIELDS),
        )
