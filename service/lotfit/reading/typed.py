"""Cells as the values of a function: whole numbers, lists and text."""

import json
import re
from collections.abc import Collection

from lotfit.model.values import Value, written
from lotfit.reading.values import comparable

MAX_DEPTH = 10

# A leading zero marks a code, such as 0110, which a number would not keep.
# Three zeros after a point may be thousands.
_WHOLE = re.compile(r"([-+−]?(?:0|[1-9][0-9]{0,99}))(?:[.,]00?|\.0{4,})?")
_TOKEN = re.compile(r"""\s*([\[\],]|"(?:[^"\\]|\\.)*"|'[^']*'|“[^”]*”|‘[^’]*’|[^\[\],]*[^\[\],\s])""")
_NOT_A_LIST = "begins like a list, but is not one such as [3, 1, 2]"


def is_whole(text: str) -> bool:
    return bool(_WHOLE.fullmatch(text))


def as_whole(text: str) -> int:
    return int(_WHOLE.sub(r"\1", text).replace("−", "-"))


def spelt(text: str) -> str:
    """Spell a cell as all cells of the same value are. A ValueError completes a sentence about the cell."""
    return written(_list(text)) if text.startswith("[") else comparable(text)


def typed_values(texts: Collection[str]) -> dict[str, Value]:
    """Return the value of each of a column's texts. They are whole numbers only if all of them are."""
    if all(map(is_whole, texts)):
        return {text: as_whole(text) for text in texts}
    return {text: _list(text) if text.startswith("[") else comparable(text) for text in texts}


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
