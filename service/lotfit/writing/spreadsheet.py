"""CSV files that are safe to open in a spreadsheet."""

import csv
import json
import os
import re
from collections.abc import Sequence
from functools import cache
from numbers import Number
from pathlib import Path
from types import SimpleNamespace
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
# Some spreadsheets start a new cell at these. `csv` quotes them only if they are in its line terminator.
SEPARATORS = ";\t\r\n"


def write_csv(frame: pd.DataFrame, destination: Path | str | TextIO) -> None:
    """Write UTF-8 without the index. Text that would run as a formula gains a leading apostrophe."""
    if isinstance(destination, Path | str):
        with Path(destination).open("w", encoding="utf-8", newline="") as stream:
            return write_csv(frame, stream)
    lines = SimpleNamespace(write=lambda line: destination.write(line.removesuffix(SEPARATORS) + "\n"))
    writer = csv.writer(lines, lineterminator=SEPARATORS)
    writer.writerow(map(_cell, frame.columns))
    for start in range(0, len(frame), BATCH_ROWS):
        batch = frame.iloc[start : start + BATCH_ROWS]
        writer.writerows(zip(*(_cells(column) for _, column in batch.items()), strict=True))
    return None


def check_csv_path(given: str | os.PathLike[str] | None, inputs: Sequence[object] = ()) -> None:
    """Refuse a path, before any long work, that is not a CSV file's or would overwrite one of the inputs."""
    if given is None:
        return
    if (path := Path(given)).suffix.lower() != ".csv":
        raise InputError(f"The table is written as CSV, so end the name {path} in .csv.")
    if any(isinstance(source, str | Path) and Path(source).resolve() == path.resolve() for source in inputs):
        raise InputError(f"Writing {path} would overwrite the table that is read. Choose another name.")


def save_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a file that the user named, in a folder that may be new."""
    with drafting(path.parent) as draft:
        write_csv(frame, draft / path.name)


def _cells(column: pd.Series) -> list[Any]:
    cells = column.tolist()
    if column.dtype.kind not in "biuf":
        text_cell = cache(_cell)
        cells = [text_cell(value) if isinstance(value, str) else _cell(value) for value in cells]
    for row in np.flatnonzero(column.isna()).tolist():
        cells[row] = ""
    return cells


def _cell(value: Any) -> str:
    if isinstance(value, tuple | list | dict | np.ndarray):
        return json.dumps(value, ensure_ascii=False, default=_plain)
    text = str(value)
    is_formula = FORMULA.match(text) and not (isinstance(value, Number) or NEGATIVE_NUMBER.fullmatch(text))
    return "'" + text if is_formula else text


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
