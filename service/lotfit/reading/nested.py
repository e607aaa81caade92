"""Reach into cells that hold several values, as `response.Q0` and `key_resp.keys.last` do."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from lotfit.reading.json_text import nested_value
from lotfit.reading.sheet import Column, Sheet, positions_of

SEVERAL = re.compile(r"\[.+,.+\]")
_ENDS = {"first": 0, "last": -1}


def with_nested(sheet: Sheet, headers: Iterable[str]) -> Sheet:
    """Add those of the headers that are no column, but a path into one."""
    added = []
    for header in headers:
        outer = [one for one in sheet.columns if header.casefold().startswith(f"{one.header}.".casefold())]
        if outer and not positions_of(header, sheet.headers):
            column = max(outer, key=lambda column: len(column.header))
            members = sheet.parse_distinct(column, partial(_member, path=header[len(column.header) + 1 :]))
            if any(members):
                added.append(Column.of(header, members).take(column.codes))
    return replace(sheet, columns=[*sheet.columns, *added])


def _member(text: str, path: str) -> str:
    if text.startswith("{"):
        return nested_value(text, path)
    return text.strip("[]").split(",")[_ENDS[path]].strip().strip("'\"") if path in _ENDS else ""
