"""Opening the files of an import."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from lotfit.errors import InputError
from lotfit.reading.frames import read_frame
from lotfit.reading.header import under_own_headers
from lotfit.reading.limits import check_bytes
from lotfit.reading.options import Source, Table
from lotfit.reading.roles import Roles
from lotfit.reading.sheet import UNSTORABLE, Sheet, trimmed
from lotfit.reading.text_files import read_text
from lotfit.reading.workbook import read_workbook

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_BLOCK_BYTES = 1 << 20


def distinct_paths(source: Source) -> list[Path]:
    given = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    paths: dict[Path, Path] = {}
    for source in given:
        if not isinstance(source, str | Path):
            raise InputError(f"Give a path, a list of paths or one DataFrame, not {type(source).__name__}.")
        path = Path(source).expanduser()
        if UNSTORABLE.search(path.name):
            raise InputError(f"The file name {path.name!r} is not UTF-8 text. Rename the file.")
        if path.resolve() in paths:
            raise InputError(f"{path} is given twice, which would count its responses twice.")
        paths[path.resolve()] = path
    if not paths:
        raise InputError("There are no files to import.")
    return list(paths.values())


def read_file(path: Path, name: str, roles: Roles, verbatim: bool = False) -> tuple[Sheet, dict[str, str]]:
    """Return the file's table, and its fingerprint."""
    stored = _read_bytes(path, name)
    content = stored if _unzipped(path) == path else _decompress(name, stored)
    read = read_workbook if _unzipped(path).suffix.lower() in WORKBOOK_SUFFIXES else read_text
    sheet = read(name, content, roles)
    if not verbatim:
        sheet = replace(sheet, columns=[column.composed() for column in sheet.columns])
    return sheet, _fingerprint(path, stored)


def read_table(table: Table, name_of_frame: str, roles: Roles) -> Sheet:
    """Read a table that goes with the responses, without its blank rows."""
    if isinstance(table, pd.DataFrame):
        whole = read_frame(table, name_of_frame, len(roles.items))
    else:
        (path,) = distinct_paths(table)
        whole = read_file(path, path.name, roles)[0]
    sheet, *others = under_own_headers(whole, roles)
    if any(other.headers != whole.headers for other in others):
        raise InputError(f"{whole.name} has a second header, unlike the first. Put all its rows under one.")
    sheet = whole if others else sheet
    return sheet.take(sheet.filled)


def fingerprint(table: Table) -> dict[str, str]:
    """Return a file's name and SHA-256, without reading its table. A DataFrame has none."""
    path = None if isinstance(table, pd.DataFrame) else Path(table).expanduser()
    return _fingerprint(path, _read_bytes(path, path.name)) if path else {}


def _fingerprint(path: Path, stored: bytes) -> dict[str, str]:
    return {"file": path.name, "sha256": hashlib.sha256(stored).hexdigest()}


def _read_bytes(path: Path, name: str) -> bytes:
    try:
        check_bytes(name, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _decompress(name: str, stored: bytes) -> bytes:
    """Read in blocks, since one read of up to the limit would reserve that much memory."""
    zipped = gzip.GzipFile(fileobj=io.BytesIO(stored))
    content = io.BytesIO()
    try:
        while block := zipped.read(_BLOCK_BYTES):
            content.write(block)
            check_bytes(name, content.tell())
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is damaged or not gzipped ({error}).") from None
    return content.getvalue()


def file_stem(path: Path) -> str:
    """p01 for p01.csv and for p01.csv.gz."""
    return trimmed(_unzipped(path).stem)


def _unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path
