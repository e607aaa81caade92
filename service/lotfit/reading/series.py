"""Turn a series of n symbols into a sequence: n trials with labels, and one more for the response."""

import hashlib
import re
from dataclasses import replace

import numpy as np

from lotfit.errors import InputError
from lotfit.model.limits import MAX_SEQUENCE, MAX_SHOWN
from lotfit.model.sequences import SERIES_INPUTS
from lotfit.model.values import Value, written
from lotfit.reading.limits import MAX_ID_LENGTH, check_limit
from lotfit.reading.roles import feature_roles
from lotfit.reading.sheet import Column, Sheet
from lotfit.reading.typed import list_or_text, spelt, typed_values
from lotfit.reading.values import ROUNDED_ID, WHOLE_WITH_DECIMALS, is_missing
from lotfit.text import listed, quoted

Series = tuple[Value, ...]

# The header of the columns that a series stands for.
MADE_UP = "the series"
_SEPARATOR = re.compile(r"\s*,\s*|\s+")
_MEND = "Put spaces between the symbols, as in 0 1 1, or read the column as text"


def with_last_trials(sheet: Sheet) -> Sheet:
    """Give each row the roles of the trial that follows its series. A row with no series has none."""
    column = sheet.by_role["series"]
    found = _parsed(sheet, column)
    trials = [None if series is None else _trial(series, len(series)) for series in found]
    sheet = sheet.with_values(
        "series", replace(column, values=["" if series is None else written(series) for series in found])
    )
    return _with_trials(sheet, trials, column.codes)


def earlier_trials(sheet: Sheet) -> Sheet:
    """Take what `with_last_trials` gave, and return a row for each symbol of each distinct series."""
    column = sheet.by_role["series"]
    first_rows = [row for row in np.unique(column.keys, return_index=True)[1] if column.at(row)]
    distinct = [_symbols(column.at(row)) for row in first_rows]
    check_limit(sheet.name, sum(map(len, distinct)), MAX_SHOWN, "symbols in its distinct series")
    trials = [_trial(series, seen) for series in distinct for seen in range(len(series))]
    rows = np.repeat(np.array(first_rows, int), list(map(len, distinct)))
    return _with_trials(replace(sheet, columns=[], roles={}).take(rows), trials, np.arange(len(trials)))


def check_responses(sheet: Sheet) -> None:
    """Refuse responses that must be keys or words for the symbols."""
    symbols = set(earlier_trials(sheet).by_role["label"].values)
    given = {text for text in sheet.parse_distinct(sheet.by_role["response"], spelt) if not is_missing(text)}
    are_numbers = all(isinstance(value, int) for value in typed_values(symbols | given).values())
    if given and symbols and given.isdisjoint(symbols) and not (are_numbers and len(symbols) > 2):
        raise InputError(
            f"In {sheet.name}, the responses are {listed(sorted(given), 5)}, but the series are made of "
            f"{listed(sorted(symbols), 5)}. Write each response as the symbol that it stands for, or if "
            "these are right, name all the --choices."
        )


def _trial(series: Series, seen: int) -> tuple[str, ...]:
    label = written(series[seen]) if seen < len(series) else ""
    return _name(series), str(seen + 1), label, written(series[:seen]), str(seen + 1)


def _name(series: Series) -> str:
    name = (
        " ".join(map(written, series))
        if all(" " not in written(symbol) for symbol in series)
        else written(series)
    )
    if len(name) <= MAX_ID_LENGTH:
        return name or "[]"
    return f"{name[:40]}… {hashlib.sha256(name.encode()).hexdigest()[:12]}"


def _with_trials(sheet: Sheet, trials: list, codes: np.ndarray) -> Sheet:
    for at, role in enumerate(["sequence", "trial", "label", *feature_roles(SERIES_INPUTS)]):
        sheet = sheet.with_values(
            role, Column.of(MADE_UP, [trial[at] if trial else "" for trial in trials]).take(codes)
        )
    return sheet


def _symbols(text: str) -> Series:
    symbols = list_or_text(text)
    if not isinstance(symbols, tuple):
        raise ValueError("is no series")
    return symbols


def _parsed(sheet: Sheet, column: Column) -> list[Series | None]:
    """If any series parts its symbols, all do. The symbols are whole numbers only if all of them are."""
    plain = [text for text in column.values if not (is_missing(text) or _is_list(text))]
    are_parted = any(map(_SEPARATOR.search, plain))

    def split(text: str) -> list[str] | None:
        if is_missing(text):
            return None
        if ROUNDED_ID.fullmatch(text) or WHOLE_WITH_DECIMALS.fullmatch(text) and "." in text:
            raise ValueError(f"is a series that a program has taken for a number. {_MEND}")
        symbols = (
            list(map(written, _symbols(text)))
            if _is_list(text)
            else _SEPARATOR.split(text)
            if are_parted
            else list(text)
        )
        if any(map(is_missing, symbols)):
            raise ValueError("has a symbol that is empty or missing")
        if len(symbols) >= MAX_SEQUENCE:
            raise ValueError(f"has more than {MAX_SEQUENCE - 1:,} symbols, the limit")
        return symbols

    found = sheet.parse_distinct(column, split)
    digits = "".join(plain)
    lacks_zeros = not any(text[0] == "0" and text[1:] for text in plain) and len(set(map(len, plain))) > 1
    if digits.isdigit() and "0" in digits and lacks_zeros:
        raise InputError(
            f"In {sheet.name}, the series in {quoted(column.header)} differ in length and none begins with "
            f"0, so a program may have dropped their leading zeros. {_MEND}."
        )
    values = typed_values({symbol for symbols in found for symbol in symbols or ()})
    return [None if symbols is None else tuple(map(values.__getitem__, symbols)) for symbols in found]


def _is_list(text: str) -> bool:
    return text.startswith("[") and text.endswith("]")
