"""Response times, in milliseconds whatever the file's unit."""

import math
import re

import numpy as np

from lotfit.reading.sheet import Column, Sheet
from lotfit.reading.values import is_missing, unlisted
from lotfit.text import as_number

_NAMED = r"(rt|time|[\W_])({})\W*$"
SECONDS = re.compile(_NAMED.format("secs?|seconds") + r"|[\W_]s\W*$", re.IGNORECASE)
MILLISECONDS = re.compile(_NAMED.format("ms|msec|milliseconds"), re.IGNORECASE)
THOUSANDS = re.compile(r"[1-9][0-9]?[.,][0-9]{3}")
AMBIGUOUS = "is ambiguous: it may hold a thousands separator. Write times without one"

# Nobody's median time is below this in milliseconds, and hardly anybody's is above it in seconds.
IMPLAUSIBLE_MEDIAN = 30


def read_times(sheet: Sheet, column: Column, unit: str | None) -> np.ndarray:
    """Without a `unit`, the header may give it."""
    in_seconds = unit == "s" if unit else bool(SECONDS.search(column.header))
    times = sheet.parse(
        column, lambda text: _parse_time(unlisted(text), column.decimal_comma, in_seconds), np.float64
    )
    given = times[times > 0]
    look_like_seconds = (given % 1).any() and np.median(given) < IMPLAUSIBLE_MEDIAN
    if look_like_seconds and not (unit or in_seconds or MILLISECONDS.search(column.header)):
        doubt = "looks like seconds, as does most of its column. Give --rt-unit s if so, or else --rt-unit ms"
        raise sheet.refusal(column, (times > 0) & (times < IMPLAUSIBLE_MEDIAN), doubt)
    if not in_seconds and (doubtful := _look_like_thousands(times)).any():
        raise sheet.refusal(column, doubtful, AMBIGUOUS)
    return times


def _parse_time(text: str, decimal_comma: bool, in_seconds: bool) -> float:
    if is_missing(text):
        return math.nan
    if decimal_comma and not in_seconds and THOUSANDS.fullmatch(text):
        raise ValueError(AMBIGUOUS)
    time = as_number(text.replace(",", ".") if decimal_comma else text)
    if in_seconds:
        time = round(time * 1000, 9)  # 1.001 * 1000 alone falls just short of 1001.
    if not 0 <= time < math.inf:
        raise ValueError("is not a response time. Write a number of 0 or more, like 1250.5, or nothing")
    return time


def _look_like_thousands(times: np.ndarray) -> np.ndarray:
    """Mark the times that seem to hold a thousands separator, such as 1.002 among times like 420.

    Fractional times are marked only if all of them lie from 1 to 100, since a clock that gave fractions of a
    millisecond would give them for larger times too.
    """
    fractional = times % 1 > 0
    return fractional & ((times[fractional] >= 1) & (times[fractional] < 100)).all()
