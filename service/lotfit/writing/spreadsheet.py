"""CSV files that are safe to open in a spreadsheet."""

import json
import re
from collections.abc import Sequence
from functools import cache
from numbers import Number
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.folders import drafting

BATCH_ROWS = 50_000

# Text that a spreadsheet would run as a formula. Spreadsheets skip leading space, and some also accept the
# full-width signs.
FORMULA = re.compile(r"[\t\r]|\s*[-=+@－＝＋＠]")
NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
# Semicolons and tabs are quoted too, since some spreadsheets would start a new cell at them.
NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def write_csv(frame: pd.DataFrame, destination: Path | str | TextIO) -> None:
    """Write UTF-8 without the index. Text that would run as a formula gains a leading apostrophe."""
    if isinstance(destination, Path | str):
        with Path(destination).open("w", encoding="utf-8", newline="") as stream:
            return write_csv(frame, stream)
    # DataFrame.to_csv is slower, and before Python 3.13 it leaves a carriage return unquoted.
    destination.write(_lines([[_text_field(str(name))] for name in frame.columns]))
    for start in range(0, len(frame), BATCH_ROWS):
        batch = frame.iloc[start : start + BATCH_ROWS]
        destination.write(_lines([_fields(column) for _, column in batch.items()]))
    return None


def check_csv_path(path: Path, inputs: Sequence[object] = ()) -> None:
    """Refuse a path, before any long work, that is not a CSV file's or would overwrite one of the inputs."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"The table is written as CSV, so end the name {path} in .csv.")
    if any(isinstance(each, str | Path) and Path(each).resolve() == path.resolve() for each in inputs):
        raise InputError(f"Writing {path} would overwrite the table that is read. Choose another name.")


def save_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a file that the user named, in a folder that may be new."""
    with drafting(path.parent) as draft:
        write_csv(frame, draft / path.name)


def _lines(columns: Sequence[list[str]]) -> str:
    # Readers skip an empty line, so a lone missing value is written as "".
    return "".join([(line or '""') + "\n" for line in map(",".join, zip(*columns, strict=True))])


def _fields(column: pd.Series) -> list[str]:
    values = column.tolist()
    if column.dtype.kind in "biuf":
        fields = list(map(str, values))
    else:
        text_field = cache(_text_field)
        fields = [text_field(value) if isinstance(value, str) else _field(value) for value in values]
    for row in np.flatnonzero(column.isna()).tolist():
        fields[row] = ""
    return fields


def _field(value: Any) -> str:
    if isinstance(value, Number):
        return str(value)
    if isinstance(value, tuple | list | dict | np.ndarray):
        return _text_field(json.dumps(value, ensure_ascii=False, default=_plain))
    return _text_field(str(value))


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _text_field(text: str) -> str:
    if FORMULA.match(text) and not NEGATIVE_NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text
