"""Parse single values.

The message of each ValueError completes a sentence that starts with the value: "is not a yes or a no".
"""

import math
import re

from lotfit.reading.limits import MAX_COUNT, MAX_ID_LENGTH
from lotfit.text import as_number

MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "<na>"})
ANSWERS = {"yes": 1, "y": 1, "true": 1, "t": 1, "no": 0, "n": 0, "false": 0, "f": 0}

THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
ROUNDED_ID = re.compile(r"[0-9]([.,][0-9]+)?[eE]\+[0-9]+")


def is_missing(text: str) -> bool:
    return text.lower() in MISSING


def parse_response(text: str) -> int:
    answer = ANSWERS.get(text.lower(), as_number(text.replace(",", ".")))
    if answer not in (0, 1):
        raise ValueError(
            "is not a yes or a no. Responses are 1/0, yes/no or true/false. "
            "For ratings, give their scale, as in --scale 1..7"
        )
    return int(answer)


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
