"""Attributes: the columns that have no role (see `roles`), such as condition or age."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.reading.sheet import Column
from lotfit.reading.values import is_missing
from lotfit.text import quoted

# A leading zero or plus sign marks a code, such as a zip code or a telephone number.
QUANTITY = re.compile(r"-?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
UNNAMED = re.compile(r"(Unnamed: [0-9]+)?")
SAFE_DIGITS = 15


def name_attributes(name: str, columns: dict[int, Column]) -> dict[str, Column]:
    """Return the columns by name, given them by position.

    A column with no header is named like column_3. It is left out if it is empty, or if it is the first
    column and only numbers the rows.
    """
    named: dict[str, Column] = {}
    for position, column in columns.items():
        header = column.header
        if UNNAMED.fullmatch(header):
            is_counter = len(column.values) == len(column.codes) and all(map(str.isdigit, column.values))
            if not any(column.values) or (position == 0 and is_counter):
                continue
            header = f"column_{position + 1}"
        if named.setdefault(header, column) is not column:
            raise InputError(f"{name} has two columns named {quoted(header)}. Rename one.")
    return named


def join_attribute(pieces: Sequence[Column]) -> pd.Series:
    """Join one attribute's columns from all the files: as numbers if that loses nothing, else as text."""
    whole = Column.stacked("", pieces)
    numbers = _exact_numbers([piece.with_point(text) for piece in pieces for text in piece.values])
    if numbers is not None:
        return pd.Series(numbers[whole.codes])
    return pd.Series(pd.array([text or None for text in whole.values], dtype="str").take(whole.codes))


def _exact_numbers(texts: list[str]) -> np.ndarray | None:
    numbers = np.full(len(texts), math.nan)
    for index, text in enumerate(texts):
        if QUANTITY.fullmatch(text) and _survives_as_float(text):
            numbers[index] = float(text)
        elif not is_missing(text):
            return None
    if _merges_labels(texts, numbers):
        return None
    # In a column with no numbers, "NA" and "None" may be real answers, so it stays text.
    return None if np.isnan(numbers).all() and any(texts) else numbers


def _merges_labels(texts: list[str], numbers: np.ndarray) -> bool:
    """Return whether different texts would become one number, like the item codes 1.1 and 1.10."""
    fractions = np.flatnonzero(numbers % 1 > 0)
    return len({texts[at] for at in fractions.tolist()}) > len(pd.unique(numbers[fractions]))


def _survives_as_float(text: str) -> bool:
    if len(text) <= SAFE_DIGITS and "e" not in text.lower():
        return True
    number = float(text)
    if abs(number) >= 2**53:
        return False
    # Programs print a float either as briefly as they can or with 17 digits.
    return text == repr(number) or Decimal(text) in (Decimal(repr(number)), Decimal(f"{number:.17g}"))
