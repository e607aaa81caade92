"""Which rows have the attribute values that a keep or drop rule lists."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.specs.platforms import NOT_PARTICIPANTS
from lotfit.text import as_number, listed, natural_key, quoted

# In a rule, NA matches missing values, as in R. It also matches the text "NA", which is how R writes a
# missing value in a column of text.
MISSING = "NA"


def rows_with_values(attribute: pd.Series, values: Sequence[str]) -> np.ndarray:
    matching = attribute.isna().to_numpy() & (MISSING in values)
    # A rule may name Qualtrics' previews, though the import has left them out.
    marks = NOT_PARTICIPANTS.get(str(attribute.name), set())
    present = {MISSING, *marks, *attribute.dropna().unique()}
    if pd.api.types.is_numeric_dtype(attribute):
        for value in values:
            if value in marks:
                matching |= attribute.to_numpy() == as_number(value)
            elif value != MISSING:
                matching |= _rows_with_number(attribute, value)
        return matching
    for value in values:
        if value not in present:
            raise _unknown(attribute, value, " It holds text, and a range needs numbers." * (".." in value))
    return matching | attribute.isin(values).to_numpy()


def _rows_with_number(attribute: pd.Series, value: str) -> np.ndarray:
    numbers = attribute.to_numpy()
    if ".." in value:
        lowest, highest = _parse_range(value)
        return (numbers >= lowest) & (numbers <= highest)
    matching = numbers == as_number(value)
    if not matching.any():
        raise _unknown(attribute, value)
    return matching


def _parse_range(text: str) -> tuple[float, float]:
    start, _, end = text.partition("..")
    lowest = as_number(start) if start else -math.inf
    highest = as_number(end) if end else math.inf
    if "..." in text or not (start or end) or not lowest <= highest:
        raise InputError(f"{quoted(text)} is not a range. Write 18..30, 18.. or ..30, the lower end first")
    return lowest, highest


def _unknown(attribute: pd.Series, value: str, hint: str = "") -> InputError:
    distinct = attribute.dropna().unique()
    present = sorted(
        (value if isinstance(value, str) else f"{value:.15g}" for value in distinct), key=natural_key
    )
    return InputError(
        f"no row has the value {quoted(value)} for {attribute.name!r}.{hint} "
        f"Its values are {listed(present) or 'all missing'}"
    )
