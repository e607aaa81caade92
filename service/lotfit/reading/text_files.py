"""Text files: JSON, or fields with commas, tabs or semicolons between them."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice

from lotfit.errors import InputError
from lotfit.reading.header import likeliest_header, read_under_header
from lotfit.reading.json_text import is_json, is_psiturk, read_json, read_psiturk
from lotfit.reading.limits import MAX_BYTES, MAX_ITEMS, MAX_TITLE_LINES
from lotfit.reading.roles import Roles
from lotfit.reading.sheet import BATCH_ROWS, Batch, Sheet
from lotfit.text import counted, quoted

DELIMITERS = ",\t;"
LINE_END = re.compile(r"\r\n?|\n")
RESAVE = 'Save it again as "CSV UTF-8" or as .xlsx'
_LONGEST_HEADER = 50 * MAX_ITEMS
_reader = partial(csv.reader, skipinitialspace=True)


def read_text(name: str, stored: bytes, roles: Roles) -> Sheet:
    """The content says which kind of text it is, since JATOS saves JSON as .txt."""
    text = _decode(name, stored)
    if is_json(text):
        return read_json(name, text, len(roles.items))
    # Only the rows that are kept have a limit on their fields.
    csv.field_size_limit(MAX_BYTES)
    lines = [line[:_LONGEST_HEADER] for line in islice(_lines(text), MAX_TITLE_LINES + 1)] or [""]
    splits = [next(_reader([line], delimiter=delimiter)) for line in lines for delimiter in DELIMITERS]
    header = likeliest_header(splits, roles)
    # psiTurk writes no header.
    trials = [] if roles.suffice(splits[header]) else [at for at, row in enumerate(splits) if is_psiturk(row)]
    above, choice = divmod(min(trials, default=header), len(DELIMITERS))
    top = splits[choice :: len(DELIMITERS)][: above + 1]
    # In a list with one column, a comma is part of the value.
    delimiter = "\t" if len(top[-1]) == 1 and roles.suffice(top[-1]) else DELIMITERS[choice]
    batches = _batches(name, text, above if trials else above + 1, len(top[-1]), delimiter)
    if trials:
        sheet = read_psiturk(name, batches, len(roles.items))
        note = f"{name}: ignored {counted(above, 'line')} above the first trial."
        return sheet.noting(note) if above else sheet
    if any(map(LINE_END.search, top[-1])):
        raise InputError(f"{name}, line {len(top)}: a column name has a line break or an unclosed quote.")
    sheet = read_under_header(name, "line", top, batches, roles)
    return replace(sheet, columns=[replace(one, decimal_comma=delimiter == ";") for one in sheet.columns])


def _decode(name: str, stored: bytes) -> str:
    try:
        text = stored.decode(json.detect_encoding(stored))
    except UnicodeDecodeError as error:
        line = len(stored[: error.end].splitlines())
        raise InputError(f"{name} is not UTF-8 or UTF-16 text (see line {line}). {RESAVE}.") from None
    if "\0" in text:
        line = len(LINE_END.findall(text.partition("\0")[0])) + 1
        raise InputError(f"{name} is not text: line {line} holds a NUL character. {RESAVE}.")
    # Files that were joined keep their byte-order marks.
    return text.replace("\ufeff", "")


def _lines(text: str) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")


def _batches(name: str, text: str, above: int, width: int, delimiter: str) -> Iterator[Batch]:
    """The rows after so many lines `above`, with the lines on which they start."""
    # Skipping spaces would lose the space bar, so it is done only where a space comes before a quote.
    is_spaced = bool(re.search(rf'[{delimiter}\r\n] +"[^"]', text))
    lines = islice(_lines(text), above, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=is_spaced, strict=True)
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
            quotes = f" Put quotes around a value that holds {delimiter!r}." * (len(cells) > width)
            raise InputError(
                f"{name}, line {line}: {quoted(delimiter.join(cells))} has {counted(len(cells), 'field')}, "
                f"but the header has {width}.{quotes} If files were joined here, import them unjoined."
            )
    return list(full), list(full.values())
