"""Turn parsed expressions into operations: resolve names, write out definitions, and check kinds."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Self

from lotfit.errors import GrammarError
from lotfit.model.language.arithmetic import FUNCTIONS, OPERATORS, REAL_FUNCTIONS
from lotfit.model.language.operations import (
    CALL,
    CHILD,
    CONSTANT,
    SET,
    VARIABLE,
    Definition,
    Operation,
    Primitive,
)
from lotfit.model.language.statements import Statements
from lotfit.model.language.syntax import Expression
from lotfit.model.values import Value, whole_if_possible

MAX_OPERATIONS = 200
MAX_EXPANSION = 20_000
MAX_DEFINITION_DEPTH = 5

_INFIX = {"+": "plus", "-": "minus", "*": "times", "/": "divide", "//": "floor_divide", "%": "modulo"}
_INFIX |= {"^": "power", "..": "range", "and": "and", "or": "or"}
_COMPARISONS = {"==": "equal", "!=": "unequal", "<": "less", "<=": "less_or_equal"}
_MIRRORED = {">": "<", ">=": "<="}
_CHAINABLE = ("union", "intersection", "min", "max", "gcd")

Scope = Mapping[str, Operation]


def constant(value: Value) -> Operation:
    return Operation(CONSTANT, value)


def variable(name: str) -> Operation:
    return Operation(VARIABLE, name)


def noun_for(kind: str) -> str:
    return "set" if kind == SET else "number"


@dataclass
class Lowering:
    """The language that all universes share. A universe adds its own words and syntax in a subclass.

    `built_ins` are the universe's primitives, and `own` the researcher's. With `is_real`, the expression is a
    weight or follows 'for', so it may have fractions but no variable. `children` collects the nonterminals
    that the expression uses, in order, and `expansion` counts its subexpressions.
    """

    built_ins: Mapping[str, Primitive] = field(default_factory=dict)
    own: Mapping[str, Primitive] = field(default_factory=dict)
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    nonterminal_kinds: Mapping[str, str] = field(default_factory=dict)
    is_real: bool = False
    children: list[str] = field(default_factory=list)
    expansion: int = 0
    _calls: list[str] = field(default_factory=list)

    def for_grammar(self, statements: Statements, own: Mapping[str, Primitive]) -> Self:
        return replace(self, definitions=statements.definitions, own=own)

    def words(self) -> dict[str, Operation]:
        """Return what the universe's own names stand for."""
        return {}

    def finished(self, body: Operation) -> Operation:
        """Return what a rule with this body gives."""
        return body

    def knows(self, name: str) -> bool:
        return name in self._names() or name in REAL_FUNCTIONS

    def lower(self, expression: Expression, scope: Scope) -> Operation:
        self.expansion += 1
        if self.expansion > MAX_EXPANSION:
            raise GrammarError(f"the definitions expand to more than {MAX_EXPANSION:,} operations")
        form, word, given, _ = expression
        parts = [self.lower(part, scope) for part in given]
        match form:
            case "name":
                return scope[word] if word in scope else self.name(word)
            case "number":
                return self.number(word)
            case "text":
                return constant(word)
            case "call":
                return self.call(word, parts)
            case "infix":
                return self._member(*parts) if word == "in" else self.apply(_INFIX[word], *parts)
            case "prefix":
                return (
                    self.apply("not", *parts) if word == "not" else self.apply("minus", constant(0), *parts)
                )
            case "chain":
                return self.join("and", map(self.compare, word.split(), parts, parts[1:]))
            case "literal":
                return self.listed(parts)
            case "where":
                return self.where(*parts)
            case "conditional":
                return self._conditional(*parts)
        return parts[0]

    def name(self, name: str) -> Operation:
        if name in self.nonterminal_kinds:
            self.children.append(name)
            return Operation(CHILD, len(self.children) - 1, self.nonterminal_kinds[name])
        if name in self.definitions or name not in self.words():
            return self.call(name, [])
        if self.is_real and self.words()[name].form == VARIABLE:
            raise GrammarError(f"{name} has no value in a weight, or after 'for'")
        return self.words()[name]

    def number(self, text: str) -> Operation:
        value = int(text) if text.isdigit() and len(text) < 100 else whole_if_possible(float(text))
        if not self.is_real and not isinstance(value, int):
            raise GrammarError(f"{text} is {'too large' if value > 2**53 else 'not a whole number'}")
        return constant(value)

    def call(self, name: str, arguments: list[Operation]) -> Operation:
        if name in self.definitions:
            return self._expand(name, arguments)
        if name in self.own:
            return self.use(self.own[name], *arguments)
        if name in _CHAINABLE and len(arguments) > 2:
            return self.join(name, arguments)
        if name in self._functions():
            return self.apply(name, *arguments)
        if name in REAL_FUNCTIONS:
            raise GrammarError(f"{name} is for weights and for the conditions of families only")
        if name in self.nonterminal_kinds:
            raise GrammarError(f"{name} is a nonterminal, which takes no arguments")
        raise self.not_defined(name)

    def not_defined(self, name: str) -> GrammarError:
        if close := difflib.get_close_matches(name, self._names(), 1, cutoff=0.7):
            return GrammarError(f"{name} is not defined (did you mean {close[0]}?)")
        return GrammarError(f"{name} is not defined; a function of your own comes from --primitives")

    def listed(self, items: list[Operation]) -> Operation:
        return self.apply("list", *items)

    def where(self, condition: Operation) -> Operation:
        raise GrammarError("{x where ...} is for grammars of numbers")

    def compare(self, sign: str, left: Operation, right: Operation) -> Operation:
        if sign in _MIRRORED:
            return self.apply(_COMPARISONS[_MIRRORED[sign]], right, left)
        return self.apply(_COMPARISONS[sign], left, right)

    def apply(self, name: str, *arguments: Operation) -> Operation:
        primitive = OPERATORS.get(name) or self._functions().get(name)
        if primitive is None:
            raise GrammarError(f"a {name} has no meaning in this universe")
        return self.use(primitive, *arguments)

    def use(self, primitive: Primitive, *arguments: Operation) -> Operation:
        given = [noun_for(argument.kind) for argument in arguments]
        wanted = ["number"] * len(given) if primitive.takes is None else list(map(noun_for, primitive.takes))
        if len(given) != len(wanted):
            raise GrammarError(f"{primitive.name} takes {len(wanted)} argument(s), but is given {len(given)}")
        if given != wanted:
            hint = "; sets combine with union, intersection and difference" * (given == ["set", "set"])
            raise GrammarError(
                f"{primitive.name} takes ({', '.join(wanted)}), but is given ({', '.join(given)}){hint}"
            )
        operation = Operation(CALL, primitive, primitive.gives, arguments)
        if operation.size > MAX_OPERATIONS:
            raise GrammarError(f"the rule has more than {MAX_OPERATIONS} operations")
        return operation

    def join(self, name: str, operands: Iterable[Operation]) -> Operation:
        return reduce(lambda left, right: self.apply(name, left, right), operands)

    def _functions(self) -> dict[str, Primitive]:
        return {**FUNCTIONS, **self.built_ins, **(REAL_FUNCTIONS if self.is_real else {})}

    def _names(self) -> list[str]:
        return [*self.nonterminal_kinds, *self.definitions, *self.own, *self.words(), *self._functions()]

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

    def _member(self, value: Operation, among: Operation) -> Operation:
        """Ranges count as they are written, so that `last_digit(x) in {0, 5}` keeps a 0 that no set holds."""
        ends: list[Operation] = []
        pending = [among]
        while pending and pending[-1].name in ("union", "range"):
            part = pending.pop()
            (pending if part.name == "union" else ends).extend(part.arguments)
        if not pending and value.kind != SET:
            return self.apply("within", value, self.apply("list", *ends))
        return self.apply("member" if among.kind == SET else "contained", value, among)

    def _conditional(
        self, value: Operation, condition: Operation, other: Operation | None = None
    ) -> Operation:
        if any(part and part.kind == SET for part in (value, condition, other)):
            raise GrammarError("'if' chooses between numbers, not sets; in a family it goes after 'for'")
        chosen = self.apply("guard", value, condition)
        if other is None:
            return chosen
        return self.apply("otherwise", chosen, self.apply("guard", other, self.apply("not", condition)))
