"""Small helpers for reading, sorting and quoting users' text."""

import math
import re
from collections.abc import Iterable

NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(texts: Iterable[str], most: int = 20) -> str:
    names = list(texts)
    shown = ", ".join(map(quoted, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def joined(words: Iterable[str]) -> str:
    """Write words as in a sentence: 'a, b and c'."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def as_number(text: str) -> float:
    """Parse a plain decimal number, and return NaN for anything else. `float` would read 1_6 as 16."""
    return float(text) if NUMBER.fullmatch(text) else math.nan


def natural_key(text: str) -> tuple[list[tuple[int, str]], str]:
    """A sort key that puts p2 before p10, and never ties two different texts."""
    pieces = re.split(r"([0-9]+)", text)
    key = [(len(p.lstrip("0")), p.lstrip("0")) if at % 2 else (0, p) for at, p in enumerate(pieces)]
    return key, text
