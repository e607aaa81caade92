"""Cells as the values of a function: whole numbers, lists, objects and text."""

import ast
import json
import re
from collections.abc import Collection
from typing import Any

from lotfit.model.values import Record, Value, whole_if_possible, written
from lotfit.reading.values import comparable

MAX_DEPTH = 10

# A leading zero marks a code, such as 0110, which a number would not keep.
# Three zeros after a point may be thousands.
_WHOLE = re.compile(r"([-+−]?(?:0|[1-9][0-9]{0,99}))(?:[.,]00?|\.0{4,})?")
_TOKEN = re.compile(r"""\s*([\[\],]|"(?:[^"\\]|\\.)*"|'[^']*'|“[^”]*”|‘[^’]*’|[^\[\],]*[^\[\],\s])""")
_OBJECTS = re.compile(r"""[\[\s]*\{\s*["'“]?\w[^{}]*:""")
_NOT_OBJECTS = (
    'begins like objects, but is not a list such as [{"color": "red", "size": 2}, {"color": "blue"}]'
)
_NOT_A_LIST = "begins like a list, but is not one such as [3, 1, 2]"


def is_whole(text: str) -> bool:
    return bool(_WHOLE.fullmatch(text))


def as_whole(text: str) -> int:
    return int(_WHOLE.sub(r"\1", text).replace("−", "-"))


def spelt(text: str) -> str:
    """Spell a cell as all cells of the same value are. A ValueError completes a sentence about the cell."""
    return written(list_or_text(text))


def typed_values(texts: Collection[str]) -> dict[str, Value]:
    """Return the value of each of a column's texts. They are whole numbers only if no other is text."""
    if all(map(is_whole, texts)):
        return {text: as_whole(text) for text in texts}
    values = {text: list_or_text(text) for text in texts}
    # A function of lists may give a number too.
    has_lists = any(isinstance(value, tuple) for value in values.values())
    return values | {text: as_whole(text) for text in texts if has_lists and is_whole(text)}


def list_or_text(text: str) -> Value:
    if _OBJECTS.match(text):
        return _with_objects(text)
    return _list(text) if text.startswith("[") and text[1:] else comparable(text)


def _with_objects(text: str) -> Value:
    """They may be written as JSON, or as Python prints them."""
    for parse in (json.loads, ast.literal_eval):
        try:
            return _as_value(parse(text), MAX_DEPTH)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    raise ValueError(_NOT_OBJECTS)


def _as_value(given: Any, depth: int) -> Value:
    """True and false are 1 and 0, as they are in a grammar. A feature that is null is absent."""
    if depth and isinstance(given, dict):
        features = {str(name): value for name, value in given.items() if value is not None}
        return Record({name: _as_value(features[name], depth - 1) for name in sorted(features)})
    if depth and isinstance(given, list | tuple):
        return tuple(_as_value(item, depth - 1) for item in given)
    if isinstance(given, str) and given.isprintable():
        return given
    if isinstance(given, int | float) and abs(given) < 2**53:
        return whole_if_possible(float(given))
    raise ValueError


def members(text: str) -> list[str]:
    """Split text at the commas that are outside brackets and quotes."""
    return [written(member) for member in _list(f"[{text}]", spaced_from_depth=2)]


def _list(text: str, spaced_from_depth: int = 1) -> tuple[Value, ...]:
    """It may be written as JSON, or as Python prints it, or with spaces between numbers as NumPy does."""
    open_lists: list[list[Value]] = [[]]
    previous = "["
    for token in _TOKEN.findall(text):
        if len(open_lists) > MAX_DEPTH or token == "," and previous in "[," or open_lists[0]:
            raise ValueError(_NOT_A_LIST)
        if token == "[":
            open_lists.append([])
        elif token == "]":
            closed = tuple(open_lists.pop())
            open_lists[-1].append(closed)
        elif token != ",":
            are_numbers = len(open_lists) > spaced_from_depth and all(map(is_whole, token.split()))
            open_lists[-1] += map(_member, token.split() if are_numbers else [token])
        previous = token
    if len(open_lists) > 1 or not isinstance(whole := open_lists[0][0], tuple):
        raise ValueError(_NOT_A_LIST)
    return whole


def _member(token: str) -> Value:
    if token[0] + token[1:][-1:] in ('""', "''", "“”", "‘’"):
        try:
            return json.loads(token, strict=False) if token[0] == '"' else token[1:-1]
        except ValueError:
            raise ValueError(_NOT_A_LIST) from None
    return as_whole(token) if is_whole(token) else comparable(token)
