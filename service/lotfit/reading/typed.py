"""Cells as the values of a function: whole numbers, lists and text."""

import json
import re
from collections.abc import Collection

from lotfit.model.values import Value, written
from lotfit.reading.values import comparable

MAX_DEPTH = 10

# A leading zero marks a code, such as 0110, which a number would not keep.
_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
_TOKEN = re.compile(r"""\s*([\[\],]|"(?:[^"\\]|\\.)*"|'[^']*'|[^\[\],]*[^\[\],\s])""")
_NOT_A_LIST = "begins like a list, but is not one such as [3, 1, 2]"


def is_whole(text: str) -> bool:
    return bool(_WHOLE.fullmatch(comparable(text)))


def spelt(text: str) -> str:
    """Spell a cell as all cells of the same value are. A ValueError completes a sentence about the cell."""
    return written(_list(text)) if text.startswith("[") else comparable(text)


def typed_values(texts: Collection[str]) -> dict[str, Value]:
    """Return the value of each of a column's texts. They are whole numbers only if all of them are."""
    if all(map(is_whole, texts)):
        return {text: int(comparable(text)) for text in texts}
    return {text: _list(text) if text.startswith("[") else comparable(text) for text in texts}


def members(text: str) -> list[str]:
    """Split text at the commas that are outside brackets and quotes."""
    return [written(member) for member in _list(f"[{text}]", splits_at_spaces=False)]


def _list(text: str, splits_at_spaces: bool = True) -> tuple[Value, ...]:
    """It may be written as JSON, or as Python or NumPy prints it."""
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
            are_numbers = splits_at_spaces and "," not in text and all(map(is_whole, token.split()))
            open_lists[-1] += map(_member, token.split() if are_numbers else [token])
        previous = token
    if len(open_lists) > 1 or not isinstance(whole := open_lists[0][0], tuple):
        raise ValueError(_NOT_A_LIST)
    return whole


def _member(token: str) -> Value:
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return json.loads(token) if token[0] == '"' else token[1:-1]
    return int(comparable(token)) if is_whole(token) else comparable(token)
