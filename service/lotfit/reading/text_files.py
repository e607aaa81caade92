"""Text files: JSON, or fields with commas, tabs or semicolons between them."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, islice

from lotfit.errors import InputError
from lotfit.reading.header import likeliest_header, read_under_header
from lotfit.reading.json_text import is_json, is_psiturk_row, read_json, read_psiturk
from lotfit.reading.limits import MAX_ITEMS, MAX_TITLE_LINES, check_shape
from lotfit.reading.roles import Roles
from lotfit.reading.sheet import BATCH_ROWS, Batch, Sheet
from lotfit.text import counted, quoted

DELIMITERS = ",\t;"
LINE_END = re.compile(r"\r\n?|\n")
RESAVE = 'Save it again as "CSV UTF-8" or as .xlsx'
_LONGEST_HEADER = 50 * MAX_ITEMS


def read_text(name: str, content: bytes, roles: Roles) -> Sheet:
    """The content says which kind of text it is, since JATOS saves JSON as .txt."""
    if is_json(content):
        _check_text(name, content, least_rows=content.count(b"\n{"))
        return read_json(name, content.decode("utf-8-sig"), roles.items)
    _check_text(name, content, least_rows=_count_line_ends(content) - MAX_TITLE_LINES - 1)
    lines = [line[:_LONGEST_HEADER] for line in islice(_lines(content), MAX_TITLE_LINES + 1)] or [""]
    splits = [_split(line, delimiter) for line in lines for delimiter in DELIMITERS]
    header = likeliest_header(splits, roles)
    headerless = (
        []
        if roles.suffice(splits[header])
        else [at for at, each in enumerate(splits) if is_psiturk_row(each)]
    )
    above, choice = divmod(min(headerless, default=header), len(DELIMITERS))
    top, delimiter = splits[choice :: len(DELIMITERS)][: above + 1], DELIMITERS[choice]
    if headerless:
        rows = (
            row
            for batch in _batches(name, content, above, len(top[-1]), delimiter)
            for row in zip(*batch, strict=True)
        )
        notes = (f"{name}: ignored {counted(above, 'line')} above the first trial.",) if above else ()
        return replace(read_psiturk(name, rows, roles.items), notes=notes)
    if len(top[-1]) == 1 and roles.suffice(top[-1]):
        # In a list with one column, a comma is part of the value.
        delimiter = "\t"
    if any(map(LINE_END.search, top[-1])):
        raise InputError(f"{name}, line {len(top)}: a column name has a line break or an unclosed quote.")
    sheet = read_under_header(
        name, "line", top, _batches(name, content, len(top), len(top[-1]), delimiter), roles
    )
    return replace(sheet, columns=[replace(each, decimal_comma=delimiter == ";") for each in sheet.columns])


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", newline="")


def _count_line_ends(content: bytes) -> int:
    return max(content.count(b"\n"), content.count(b"\r"))


def _check_text(name: str, content: bytes, least_rows: int) -> None:
    check_shape(name, least_rows, 1)
    try:
        content.decode("utf-8")
    except UnicodeDecodeError as error:
        line = _count_line_ends(content[: error.start]) + 1
        raise InputError(f"{name} is not UTF-8 text (see line {line}). {RESAVE}.") from None
    if (position := content.find(b"\0")) >= 0:
        line = _count_line_ends(content[:position]) + 1
        raise InputError(f"{name} is not UTF-8 text: line {line} holds a NUL character. {RESAVE}.")


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        # At the wrong delimiter, a long line is one field that exceeds csv's limit.
        return [line[: csv.field_size_limit()].rstrip()]


def _batches(name: str, content: bytes, above: int, width: int, delimiter: str) -> Iterator[Batch]:
    """The rows after so many lines `above`, with the lines on which they start."""
    lines = islice(_lines(content), above, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        first = above + reader.line_num + 1
        rows: list[list[str]] = []
        try:
            rows.extend(islice(reader, BATCH_ROWS))
        except csv.Error as error:
            line = _starts(first, rows)[-1]
            raise InputError(f"{name}, line {line} cannot be split ({error}). Check its quotes.") from None
        if not rows:
            return
        span = range(first, above + reader.line_num + 1)
        batch = span if len(span) == len(rows) else _starts(first, rows)[:-1], rows
        yield batch if set(map(len, rows)) == {width} else _full_rows(name, batch, width, delimiter)


def _starts(first: int, rows: list[list[str]]) -> list[int]:
    """The line on which each row starts, and the line after them. A quoted value may span lines."""
    return list(accumulate((1 + len(LINE_END.findall(",".join(row))) for row in rows), initial=first))


def _full_rows(name: str, batch: Batch, width: int, delimiter: str) -> Batch:
    """Leave out blank lines, and refuse any other row that does not match the header."""
    full = {}
    for line, cells in zip(*batch, strict=True):
        if len(cells) == width:
            full[line] = cells
        elif any(map(str.strip, cells)):
            raise InputError(f"{name}, line {line}: {_wrong_width(cells, width, delimiter)}")
    return list(full), list(full.values())


def _wrong_width(cells: list[str], width: int, delimiter: str) -> str:
    problem = (
        f"{quoted(delimiter.join(cells))} has {counted(len(cells), 'field')}, but the header has {width}."
    )
    return problem + (f" Put quotes around a value that holds {delimiter!r}." if len(cells) > width else "")
