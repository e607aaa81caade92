"""Lower (compile) parsed expressions into graphs of operations.

Lowering resolves names, expands definitions, evaluates constant parts, and checks that each argument is of
the right *kind*: a number or a set.
"""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.grammar import primitives
from lotfit.model.grammar.operations import AMONG, CHILD, CONSTANT, Operation
from lotfit.model.grammar.primitives import FUNCTIONS, NUMBER, REAL_FUNCTIONS, SET, SIGNATURES
from lotfit.model.grammar.syntax import Expression

MAX_OPERATIONS = 200
MAX_EXPANSION = 20_000
MAX_DEFINITION_DEPTH = 5

_OPERATORS = {
    **{"+": "plus", "-": "minus", "*": "times", "/": "divide", "//": "floor_divide", "%": "modulo"},
    **{"^": "power", "..": "range", "in": "member", "and": "and", "or": "or"},
    **{"==": "equal", "!=": "unequal", "<": "less", "<=": "less_or_equal"},
}
_MIRRORED = {">": "<", ">=": "<="}
_CHAINABLE = ("union", "intersection", "min", "max", "gcd")

RANGE_USES_X = "a range or a listed set cannot depend on x; use map(..., SET), or a comparison"

Scope = Mapping[str, Operation]


class Definition(NamedTuple):
    parameters: tuple[str, ...]
    body: Expression


def number(value: Any) -> Operation:
    return Operation(CONSTANT, NUMBER, value=value)


def not_defined(name: str, known: Iterable[str]) -> GrammarError:
    close = difflib.get_close_matches(name, [*known, *FUNCTIONS], 1)
    return GrammarError(f"{name} is not defined" + (f" (did you mean {close[0]}?)" if close else ""))


def _spans(name: str, arguments: tuple[Operation, ...]) -> tuple[tuple[Operation, Operation], ...]:
    if name == "range":
        return ((arguments[0], arguments[1]),)
    if name == "union" and arguments[0].spans and arguments[1].spans:
        return tuple(dict.fromkeys(arguments[0].spans + arguments[1].spans))
    return ()


@dataclass
class Lowering:
    """Lowers one expression at a time.

    With `real`, it evaluates a weight, an index or a family's condition, where fractions are allowed and x is
    not. `children` collects the nonterminals that the expression uses, in order, and `expansion` counts the
    subexpressions lowered.
    """

    domain: int
    ceiling: int
    definitions: Mapping[str, Definition]
    nonterminal_kinds: Mapping[str, str] = field(default_factory=dict)
    real: bool = False
    children: list[str] = field(default_factory=list)
    expansion: int = 0
    _calls: list[str] = field(default_factory=list)

    def lower(self, expression: Expression, scope: Scope) -> Operation:
        self.count_expansion()
        word = expression.word
        parts = [self.lower(part, scope) for part in expression.parts]
        match expression.form:
            case "name":
                return scope[word] if word in scope else self._name(word)
            case "number":
                return self._number(word)
            case "call":
                return self._call(word, parts)
            case "infix" if word == "in":
                return self._member(*parts)
            case "infix":
                return self.apply(_OPERATORS[word], *parts)
            case "prefix":
                return (
                    self.apply("not", *parts) if word == "not" else self.apply("minus", number(0.0), *parts)
                )
            case "chain":
                links = map(self._compare, word.split(), parts, parts[1:])
                return self._join("and", links)
            case "literal":
                return self._join("union", map(self._element, parts))
            case "where":
                return self.apply("filter", parts[0], Operation(CONSTANT, SET, value=(1 << self.domain) - 1))
            case "conditional":
                return self._conditional(*parts)
            case "text":
                raise GrammarError("text in quotes is for the values of objects; see 'universe objects'")
        return parts[0]

    def count_expansion(self) -> None:
        self.expansion += 1
        if self.expansion > MAX_EXPANSION:
            raise GrammarError(f"the definitions expand to more than {MAX_EXPANSION:,} operations")

    def apply(self, name: str, *arguments: Operation) -> Operation:
        *expected, kind = SIGNATURES[name]
        given = [argument.kind for argument in arguments]
        if given != expected:
            hint = "; sets combine with union, intersection and difference" if given == [SET, SET] else ""
            raise GrammarError(
                f"{name} takes ({', '.join(expected)}), but is given ({', '.join(given)}){hint}"
            )
        spans = _spans(name, arguments)
        if any(argument.name != CONSTANT for argument in arguments):
            operation = Operation(name, kind, arguments, spans=spans)
            if operation.size() > MAX_OPERATIONS:
                raise GrammarError(f"the rule has more than {MAX_OPERATIONS} operations")
            return operation
        values = [argument.value for argument in arguments]
        if self.real and SET not in SIGNATURES[name]:
            if primitives.is_too_large_for(name, values):
                raise GrammarError(primitives.OVERFLOW)
            return number(primitives.real_arithmetic(name, *values))
        if kind == SET and any(isinstance(value, np.ndarray) and value.ndim for value in values):
            if self.real:
                raise GrammarError(
                    "in a weight or a condition, a set cannot depend on an index; use <= or =="
                )
            if name == "range":
                raise GrammarError(RANGE_USES_X)
        is_suspect = any(argument.source for argument in arguments) or primitives.overflows(name, values)
        source = Operation(name, kind, arguments) if is_suspect else None
        value = primitives.apply(name, values, self.domain, self.ceiling)
        return Operation(CONSTANT, kind, value=value, spans=spans, source=source)

    def _join(self, name: str, operands: Iterable[Operation]) -> Operation:
        return reduce(lambda left, right: self.apply(name, left, right), operands)

    def _member(self, value: Operation, among: Operation) -> Operation:
        """Lower `value in among`.

        A set holds only numbers of the domain, so `last_digit(x) in {0, 5}` would lose its 0. A listed set
        that may reach outside the domain is therefore lowered to comparisons with the values as written.
        """
        ends = [end for span in among.spans for end in span]
        if value.kind == SET or all(end.name == CONSTANT and 1 <= end.value <= self.domain for end in ends):
            return self.apply("member", value, among)
        tests = (
            self.apply("equal", value, first)
            if first is last
            else self.apply("and", self._compare("<=", first, value), self._compare("<=", value, last))
            for first, last in among.spans
        )
        # The guard keeps an undefined value undefined, as `member` does.
        found = self.apply("guard", self._join("or", tests), self.apply("equal", value, value))
        if found.name == CONSTANT and not found.source:
            return found
        are_single = all(first is last for first, last in among.spans)
        return replace(found, source=Operation(AMONG, NUMBER, (value, *ends), are_single))

    def _number(self, text: str) -> Operation:
        value = float(text)
        if not self.real and not (value.is_integer() and value <= primitives.LARGEST_VALUE):
            raise GrammarError(f"{text} is not a whole number up to {primitives.LARGEST_VALUE:,}")
        return number(value)

    def _name(self, name: str) -> Operation:
        if name == "domain":
            return number(float(self.domain))
        if name == "x" and self.real:
            raise GrammarError("x has no value in a weight, or after 'for'")
        if name == "x":
            return number(np.arange(1.0, self.domain + 1))
        if name in self.nonterminal_kinds:
            self.children.append(name)
            return Operation(CHILD, self.nonterminal_kinds[name], value=len(self.children) - 1)
        return self._call(name, [])

    def _call(self, name: str, arguments: list[Operation]) -> Operation:
        if name in self.definitions:
            return self._expand(name, arguments)
        if name in REAL_FUNCTIONS and not self.real:
            raise GrammarError(f"{name} is for weights and for the conditions of families only")
        if name in _CHAINABLE and len(arguments) > 2:
            return self._join(name, arguments)
        if name in FUNCTIONS:
            return self.apply(name, *arguments)
        if name in self.nonterminal_kinds:
            raise GrammarError(f"{name} is a nonterminal, which takes no arguments")
        raise not_defined(name, [*self.nonterminal_kinds, *self.definitions])

    def _expand(self, name: str, arguments: list[Operation]) -> Operation:
        parameters, body = self.definitions[name]
        if len(arguments) != len(parameters):
            raise GrammarError(f"{name} takes {len(parameters)} argument(s), but is given {len(arguments)}")
        if name in self._calls:
            raise GrammarError(f"the definition of {name} uses itself, so it never ends")
        if len(self._calls) >= MAX_DEFINITION_DEPTH:
            raise GrammarError(f"definitions use one another more than {MAX_DEFINITION_DEPTH} deep")
        self._calls.append(name)
        operation = self.lower(body, dict(zip(parameters, arguments, strict=True)))
        self._calls.pop()
        return operation

    def _compare(self, sign: str, left: Operation, right: Operation) -> Operation:
        if sign in _MIRRORED:
            return self._compare(_MIRRORED[sign], right, left)
        return self.apply(_OPERATORS[sign], left, right)

    def _element(self, element: Operation) -> Operation:
        return element if element.kind == SET else self.apply("range", element, element)

    def _conditional(
        self, value: Operation, condition: Operation, other: Operation | None = None
    ) -> Operation:
        if any(part is not None and part.kind == SET for part in (value, condition, other)):
            raise GrammarError("'if' chooses between numbers, not sets; in a family it goes after 'for'")
        chosen = self.apply("guard", value, condition)
        if other is None:
            return chosen
        return self.apply("otherwise", chosen, self.apply("guard", other, self.apply("not", condition)))
