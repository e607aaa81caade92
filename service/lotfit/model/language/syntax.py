"""Parse one line of a grammar file, and write expressions back as text."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, Tree, UnexpectedCharacters, UnexpectedToken

from lotfit.errors import GrammarError
from lotfit.model.values import Value, written

MAX_LINE_LENGTH = 8000
MAX_NESTING = 60

_QUOTED_LENGTH = 100
# Hints for syntax errors that come from the habits of other notations.
_HINTS = {
    "|": "give each alternative its own line, or use union or 'or'",
    "&": "use intersection or 'and'",
    "**": "a power is written ^",
    "=": "equality is written ==",
    "→": "the arrow is written ->",
    "not in": "write 'not a in S'",
    "where": "a set is written {x where ...}, always with x",
}


class Expression(NamedTuple):
    """A node of a parsed expression.

    `form` is its syntax, such as "call" or "infix". `word` is its number, name or operator, if it has one.
    """

    form: str
    word: str = ""
    parts: tuple["Expression", ...] = ()
    depth: int = 1


def _node(form: str, word: str, *parts: Expression) -> Expression:
    depth = 1 + max((part.depth for part in parts), default=0)
    if depth > MAX_NESTING:
        raise GrammarError(f"the expression is nested more than {MAX_NESTING} deep")
    return Expression(form, str(word), parts, depth)


class _Expressions(Transformer):
    def number(self, items: list[Token]) -> Expression:
        return _node("number", items[0])

    def name(self, items: list[Token]) -> Expression:
        return _node("name", items[0])

    def text(self, items: list[Token]) -> Expression:
        return _node("text", items[0][1:-1])

    def x(self, _: list) -> Expression:
        return _node("name", "x")

    def call(self, items: list) -> Expression:
        return _node("call", *items)

    def prefix(self, items: list) -> Expression:
        return _node("prefix", *items)

    def infix(self, items: list) -> Expression:
        return _node("infix", items[1], items[0], items[2])

    def chain(self, items: list) -> Expression:
        return _node("chain", " ".join(items[1::2]), *items[::2])

    def group(self, items: list) -> Expression:
        return _node("group", "", *items)

    def literal(self, items: list) -> Expression:
        return _node("literal", "", *items)

    def where(self, items: list) -> Expression:
        return _node("where", "", *items)

    def guard(self, items: list) -> Expression:
        return _node("conditional", "", *items)

    choice = guard


@cache
def _parser() -> Lark:
    text = files(__package__).joinpath("syntax.lark").read_text(encoding="utf-8")
    return Lark(text, parser="lalr", start=["statement", "rule", "expression"], transformer=_Expressions())


def _parse(text: str, start: str) -> Any:
    if len(text) > MAX_LINE_LENGTH:
        raise GrammarError(f"the line is longer than {MAX_LINE_LENGTH:,} characters")
    try:
        return _parser().parse(text, start=start)
    except UnexpectedCharacters as error:
        raise _misplaced(error.char, "has no meaning", text, error.pos_in_stream or 0) from None
    except UnexpectedToken as error:
        if error.token.type == "$END":
            raise GrammarError(f"{_quoted(text, len(text))} ends too soon") from None
        raise _misplaced(str(error.token), "is out of place", text, error.token.start_pos or 0) from None


def _quoted(text: str, position: int) -> str:
    start = max(0, min(position - _QUOTED_LENGTH // 2, len(text) - _QUOTED_LENGTH))
    end = start + _QUOTED_LENGTH
    return repr("..." * (start > 0) + text[start:end].strip() + "..." * (end < len(text)))


def _misplaced(word: str, fault: str, text: str, position: int) -> GrammarError:
    hints = (
        f"; {hint}"
        for habit, hint in _HINTS.items()
        if word in habit and habit in text[max(0, position - 1) : position + len(habit)]
    )
    return GrammarError(f"{word!r} {fault} in {_quoted(text, position)}{next(hints, '')}")


def parse_statement(text: str) -> Tree:
    return _parse(text, "statement")


def parse_rule(text: str) -> Tree[Any]:
    return _parse(text, "rule")


def parse_expression(text: str) -> Expression:
    return _parse(text, "expression")


def within(expression: Expression) -> Iterator[Expression]:
    """Yield the expression and all its parts, from left to right."""
    yield expression
    for part in expression.parts:
        yield from within(part)


def names(expression: Expression, forms: tuple[str, ...] = ("name",)) -> Iterator[str]:
    return (part.word for part in within(expression) if part.form in forms)


def is_compound(expression: Expression) -> bool:
    """Say whether the expression needs brackets when it stands beside an operator."""
    return expression.form in ("infix", "prefix", "chain", "conditional")


def without_brackets(expression: Expression) -> Expression:
    return without_brackets(expression.parts[0]) if expression.form == "group" else expression


def write(expression: Expression, name_text: Callable[[str, bool], str], as_operand: bool = False) -> str:
    """Write an expression. `name_text(name, as_operand)` is called for each name, from left to right."""
    form = expression.form
    word = expression.word
    if form == "name":
        return name_text(word, as_operand)
    if form == "call":
        word = name_text(word, False)
    parts = [write(part, name_text, is_compound(expression)) for part in expression.parts]
    match form:
        case "number":
            return word
        case "text":
            return _as_text(word)
        case "call":
            return f"{word}({', '.join(parts)})"
        case "prefix":
            return f"not {parts[0]}" if word == "not" else f"-{parts[0]}"
        case "infix":
            return "..".join(parts) if word == ".." else f" {word} ".join(parts)
        case "chain":
            links = zip(word.split(), parts[1:], strict=True)
            return parts[0] + "".join(f" {sign} {part}" for sign, part in links)
        case "group":
            return f"({parts[0]})"
        case "literal":
            return "{" + ", ".join(parts) + "}"
        case "where":
            return "{x where " + parts[0] + "}"
    return f"{parts[0]} if " + " else ".join(parts[1:])


def index_or_name(name: str, as_operand: bool, indices: Mapping[str, Value]) -> str:
    """Write the value of an index as it would stand in an expression, and any other name as it is."""
    value = indices.get(name, name)
    if isinstance(value, str):
        return value if value.isidentifier() else _as_text(value)
    is_negative = isinstance(value, int | float) and value < 0
    return f"({value})" if as_operand and is_negative else written(value)


def _as_text(text: str) -> str:
    return text if text.isalnum() else f'"{text}"'
