"""Parse single values.

The message of each ValueError completes a sentence that starts with the value: "is not a yes or a no".
"""

import json
import math
import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from lotfit.reading.limits import MAX_COUNT, MAX_ID_LENGTH
from lotfit.text import as_number

MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "<na>"})

THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
ROUNDED_ID = re.compile(r"[0-9]([.,][0-9]+)?[eE]\+[0-9]+")
WHOLE_WITH_DECIMALS = re.compile(r"(-?[0-9]+)[.,]0")
LIST_OF_ONE = re.compile(r"""\[\s*(['"]?)([^,'"]*?)\1\s*\]""")


def cell_text(value: Any) -> str:
    """Spell a typed cell of a workbook or DataFrame, so that all sources share the same checks."""
    if isinstance(value, str):
        return value
    if isinstance(value, set | frozenset):
        value = sorted(map(cell_text, value), key=lambda text: (len(text), text))
    if isinstance(value, np.ndarray):
        return cell_text(value.tolist())
    if isinstance(value, dict):
        return json.dumps(value, default=lambda member: getattr(member, "tolist", member.__str__)())
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_member_text, value))}]"
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 2**53:
        return str(int(value))
    return str(value)


def _member_text(member: Any) -> str:
    if isinstance(member, str) and not set(member).isdisjoint(",[]"):
        return json.dumps(member, ensure_ascii=False)
    return cell_text(member) or "NA"


def is_missing(text: str) -> bool:
    return text.lower() in MISSING


def comparable(text: str) -> str:
    """Spell alike what programs write in different ways: 1 and 1.0, or true, True and TRUE."""
    if whole := WHOLE_WITH_DECIMALS.fullmatch(text):
        return whole[1]
    return text.lower() if text.lower() in ("true", "false") else text


def letters(text: str) -> str:
    """What is left of a word however it was typed."""
    return unicodedata.normalize("NFKC", text).casefold().strip(" .,;:!")


def unlisted(text: str) -> str:
    """Return the only member of a list. PsychoPy writes ['left'] and [0.42] if it stores all keys."""
    return only[2] if len(text) < 100 and (only := LIST_OF_ONE.fullmatch(text)) else text


def parse_whole(text: str, lowest: int, highest: int) -> int:
    if THOUSANDS.fullmatch(text) and float(text.replace(",", ".")) * 1000 <= highest:
        raise ValueError("is ambiguous: it may hold a thousands separator. Write digits alone")
    number = as_number(text.replace(",", "."))
    if not (number.is_integer() and lowest <= number <= highest):
        raise ValueError(f"is not a whole number from {lowest} to {highest}")
    return int(number)


def parse_count(text: str) -> int:
    return parse_whole(text, 0, MAX_COUNT)


def parse_trial(text: str) -> float:
    return math.nan if is_missing(text) else parse_count(text)


def parse_participant(text: str) -> str:
    if not text:
        raise ValueError("is empty, but each response needs its participant")
    if len(text) > MAX_ID_LENGTH:
        raise ValueError(f"is longer than the {MAX_ID_LENGTH} characters that an id may have")
    if ROUNDED_ID.fullmatch(text):
        raise ValueError("looks like a long id that was rounded, which may merge people. Export ids as text")
    return text
