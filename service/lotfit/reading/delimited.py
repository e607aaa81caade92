"""Text with commas, tabs or semicolons between its fields."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from lotfit.errors import InputError
from lotfit.reading.header import check_header, likeliest_header
from lotfit.reading.limits import MAX_TITLE_LINES, check_shape
from lotfit.reading.roles import Roles
from lotfit.reading.sheet import NumberedRow, Sheet, collect_rows
from lotfit.reading.wording import counted, quoted

DELIMITERS = ",\t;"
RESAVE = 'Save it again as "CSV UTF-8" or as .xlsx'


def read_delimited(name: str, content: bytes, roles: Roles) -> Sheet:
    _check_text(name, content)
    title_lines, delimiter = _find_header(name, content, roles)
    rows = _rows(name, islice(_lines(content), title_lines, None), delimiter, title_lines + 1)
    sheet = collect_rows(name, "line", next(rows), rows)
    return replace(sheet, decimal_comma=delimiter == ";")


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


def _find_header(name: str, content: bytes, roles: Roles) -> tuple[int, str]:
    """How many lines stand above the header, and the delimiter that splits it."""
    # Cut short, so that a line split at the wrong delimiter cannot exceed the longest field.
    lines = [line[: csv.field_size_limit()] for line in islice(_lines(content), MAX_TITLE_LINES + 1)] or [""]
    splits = [_split(line, delimiter) for line in lines for delimiter in DELIMITERS]
    title_lines, choice = divmod(likeliest_header(splits, roles), len(DELIMITERS))
    check_header(name, "line", splits[choice :: len(DELIMITERS)][: title_lines + 1], roles)
    return title_lines, DELIMITERS[choice]


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _rows(name: str, lines: Iterable[str], delimiter: str, first_line: int) -> Iterator[NumberedRow]:
    """The header and the rows under it, each with the line on which it starts."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line, width = first_line, 0
    try:
        for cells in reader:
            width = width or len(cells)
            if len(cells) == width:
                yield line, cells
            elif any(map(str.strip, cells)):
                raise InputError(f"{name}, line {line}: {_wrong_width(cells, width, delimiter)}")
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"{name}, line {line} cannot be split ({error}). Check its quotes.") from None


def _wrong_width(cells: list[str], width: int, delimiter: str) -> str:
    problem = (
        f"{quoted(delimiter.join(cells))} has {counted(len(cells), 'field')}, but the header has {width}."
    )
    return problem + (f" Put quotes around a value that holds {delimiter!r}." if len(cells) > width else "")
