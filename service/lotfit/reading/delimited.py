"""Text with commas, tabs or semicolons between its fields."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, islice

from lotfit.errors import InputError
from lotfit.reading.header import check_header, likeliest_header
from lotfit.reading.limits import MAX_TITLE_LINES, check_shape
from lotfit.reading.roles import Roles
from lotfit.reading.sheet import BATCH_ROWS, Batch, Sheet, collect_rows
from lotfit.text import counted, quoted

DELIMITERS = ",\t;"
LINE_END = re.compile(r"\r\n?|\n")
RESAVE = 'Save it again as "CSV UTF-8" or as .xlsx'


def read_delimited(name: str, content: bytes, roles: Roles) -> Sheet:
    _check_text(name, content)
    top, delimiter = _find_header(name, content, roles)
    sheet = collect_rows(name, "line", top, _batches(name, content, top, delimiter))
    return replace(sheet, columns=[replace(each, decimal_comma=delimiter == ";") for each in sheet.columns])


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", newline="")


def _count_line_ends(content: bytes) -> int:
    return max(content.count(b"\n"), content.count(b"\r"))


def _check_text(name: str, content: bytes) -> None:
    check_shape(name, _count_line_ends(content) - MAX_TITLE_LINES - 1, 1)
    try:
        content.decode("utf-8")
    except UnicodeDecodeError as error:
        line = _count_line_ends(content[: error.start]) + 1
        raise InputError(f"{name} is not UTF-8 text (see line {line}). {RESAVE}.") from None
    if (position := content.find(b"\0")) >= 0:
        line = _count_line_ends(content[:position]) + 1
        raise InputError(f"{name} is not UTF-8 text: line {line} holds a NUL character. {RESAVE}.")


def _find_header(name: str, content: bytes, roles: Roles) -> tuple[list[list[str]], str]:
    """The lines down to the header, and the delimiter that splits them."""
    # Truncate each line, so that splitting it at the wrong delimiter cannot exceed csv's field size limit.
    lines = [line[: csv.field_size_limit()] for line in islice(_lines(content), MAX_TITLE_LINES + 1)] or [""]
    splits = [_split(line, delimiter) for line in lines for delimiter in DELIMITERS]
    title_lines, choice = divmod(likeliest_header(splits, roles), len(DELIMITERS))
    top = splits[choice :: len(DELIMITERS)][: title_lines + 1]
    check_header(name, "line", top, roles)
    if any(map(LINE_END.search, top[-1])):
        raise InputError(f"{name}, line {len(top)}: a column name has a line break or an unclosed quote.")
    return top, DELIMITERS[choice]


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _batches(name: str, content: bytes, top: list[list[str]], delimiter: str) -> Iterator[Batch]:
    """The rows under the header, with the lines on which they start."""
    lines = islice(_lines(content), len(top), None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    width = len(top[-1])
    while True:
        first = len(top) + reader.line_num + 1
        rows: list[list[str]] = []
        try:
            rows.extend(islice(reader, BATCH_ROWS))
        except csv.Error as error:
            line = _starts(first, rows)[-1]
            raise InputError(f"{name}, line {line} cannot be split ({error}). Check its quotes.") from None
        if not rows:
            return
        span = range(first, len(top) + reader.line_num + 1)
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
