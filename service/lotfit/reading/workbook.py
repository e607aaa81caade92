"""Excel workbooks."""

import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

from lotfit.errors import InputError
from lotfit.reading.header import likeliest_header, read_under_header
from lotfit.reading.limits import MAX_TITLE_LINES, check_bytes
from lotfit.reading.roles import Roles
from lotfit.reading.sheet import BATCH_ROWS, Batch, Sheet
from lotfit.reading.values import cell_text
from lotfit.text import listed, quoted

# openpyxl has no error of its own for a damaged file. Errors in XML are SyntaxErrors.
DAMAGE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, LookupError, SyntaxError, TypeError, ValueError)


def read_workbook(name: str, content: bytes, roles: Roles) -> Sheet:
    import openpyxl  # Slow to import, and most files are text.

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_bytes(name, sum(part.file_size for part in archive.infolist()))
        with (
            warnings.catch_warnings(action="ignore", category=UserWarning),  # About styles and extensions.
            closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as book,
        ):
            return _read_data_sheet(name, book.worksheets, roles)
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"{name} is not a readable workbook ({error}). Save it again as .xlsx.") from None


def _read_data_sheet(name: str, worksheets: list[Any], roles: Roles) -> Sheet:
    tops = [_rows_down_to_header(worksheet, roles) for worksheet in worksheets]
    with_data = [sheet.title for sheet, top in zip(worksheets, tops, strict=True) if roles.suffice(top[-1])]
    if len(with_data) > 1:
        raise InputError(f"{name} has data on the sheets {listed(with_data)}. Save each as its own file.")
    index = likeliest_header([top[-1] for top in tops], roles)
    worksheet = worksheets[index]
    top = tops[index]
    sheet = read_under_header(name, "row", top, _batches(name, worksheet, top), roles)
    notes = [f"{name}: read only the sheet {quoted(worksheet.title)}."] if worksheets[1:] else []
    return replace(sheet, notes=(*notes, *sheet.notes))


def _rows(worksheet: Any) -> Iterator[list[str]]:
    worksheet.reset_dimensions()  # Some programs record a size that is too small, which would cut off rows.
    for values in worksheet.iter_rows(values_only=True):
        cells = ["" if value is None else cell_text(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        yield cells


def _rows_down_to_header(worksheet: Any, roles: Roles) -> list[list[str]]:
    rows = list(islice(_rows(worksheet), MAX_TITLE_LINES + 1)) or [[]]
    return rows[: likeliest_header(rows, roles) + 1]


def _batches(name: str, worksheet: Any, top: list[list[str]]) -> Iterator[Batch]:
    width = len(top[-1])
    below = islice(enumerate(_rows(worksheet), 1), len(top), None)
    filled = ((number, cells) for number, cells in below if cells)
    while rows := dict(islice(filled, BATCH_ROWS)):
        for number, cells in rows.items():
            if any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{name}, row {number}, column {len(cells)}: {quoted(cells[-1])} has no header above it. "
                    "Name its column, or delete it."
                )
        yield list(rows), [(cells + [""] * width)[:width] for cells in rows.values()]
