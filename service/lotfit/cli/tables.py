"""Lay out a DataFrame as text.

Rich's tables are not used: they truncate long cells, and take a minute to print a fit's predictions.
"""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

import pandas as pd
from rich.cells import cell_len

from lotfit.cli.plain import plain, visible

_GAP = "  "
_MISSING = "-"
_ROOM_FOR_TEXT = 24


def lay_out(frame: pd.DataFrame, formats: Mapping[str, str], width: int | None) -> Iterator[list[str]]:
    """Yield the table as blocks of lines, each starting with its header.

    Columns that do not fit in `width` continue in another block. Every block repeats the first column, or row
    numbers if the first column's values are not unique.
    """
    columns = [_column(str(name), values, formats.get(str(name))) for name, values in frame.items()]
    widths = [cell_len(column[0]) + len(_GAP) for column in columns]
    if columns and frame.dtypes.iloc[-1].kind == "O":
        # Long text at the end of a line reads well enough when the terminal wraps it.
        widths[-1] = min(widths[-1], _ROOM_FOR_TEXT)
    if not width or sum(widths) - len(_GAP) <= width:
        yield from [_lines(columns)] if columns else []
        return
    if len(set(columns[0])) < len(columns[0]):
        columns.insert(0, _column("row", pd.Series(range(1, len(frame) + 1)), None))
        widths.insert(0, len(columns[0][0]) + len(_GAP))
    block = [0]
    for index in range(1, len(columns)):
        if len(block) > 1 and sum(widths[at] for at in [*block, index]) - len(_GAP) > width:
            yield _lines([columns[at] for at in block])
            block = [0]
        block.append(index)
    yield _lines([columns[at] for at in block])


def _lines(columns: list[list[str]]) -> list[str]:
    return [_GAP.join(row).rstrip() for row in zip(*columns, strict=True)]


def _column(name: str, values: pd.Series, specification: str | None) -> list[str]:
    texts = [
        _MISSING if missing else _text(value, specification)
        for value, missing in zip(values.tolist(), values.isna().tolist(), strict=True)
    ]
    cells = [visible(text) for text in (name, *texts)]
    lengths = [cell_len(cell) for cell in cells]
    width, numeric = max(lengths), bool(specification) or values.dtype.kind in "iuf"
    return [
        " " * (width - length) + cell if numeric else cell + " " * (width - length)
        for cell, length in zip(cells, lengths, strict=True)
    ]


def _text(value: Any, specification: str | None) -> str:
    if isinstance(value, str):
        return value
    if specification:
        return format(value, specification)
    if isinstance(value, float):
        return format(value, ".6g" if abs(value) < 1000 else ".12g")
    if isinstance(value, datetime):
        local = pd.Timestamp(value).to_pydatetime(warn=False).astimezone() if value.tzinfo else value
        return f"{local:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, bool | tuple | list | dict):
        return json.dumps(plain(value), ensure_ascii=False)
    return str(value)
