"""Lay a DataFrame out as text. Rich's tables cut long cells, and take a minute over a fit's predictions."""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

import pandas as pd
from rich.cells import cell_len

from lotfit.cli.output import plain, visible

_GAP = "  "
_MISSING = "-"


def lay_out(frame: pd.DataFrame, formats: Mapping[str, str], width: int | None) -> Iterator[list[str]]:
    """Yield blocks of lines. Columns past `width` go on in another block, which repeats the first column."""
    columns = [_column(str(name), values, formats.get(str(name))) for name, values in frame.items()]
    if not columns:
        return
    block = columns[:1]
    for column in columns[1:]:
        needed = cell_len(_GAP.join(each[0] for each in [*block, column]))
        if width and needed > width and len(block) > 1:
            yield _lines(block)
            block = columns[:1]
        block.append(column)
    yield _lines(block)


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
