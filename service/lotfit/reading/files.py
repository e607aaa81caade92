"""Opening the files of an import."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Sequence
from pathlib import Path

from lotfit.errors import InputError
from lotfit.reading.delimited import read_delimited
from lotfit.reading.frames import UNSTORABLE
from lotfit.reading.limits import MAX_BYTES, check_bytes
from lotfit.reading.roles import Roles
from lotfit.reading.sheet import Sheet
from lotfit.reading.workbook import read_workbook

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")


def distinct_paths(source: str | Path | Sequence[str | Path]) -> list[Path]:
    given = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    paths: dict[Path, Path] = {}
    for each in given:
        if not isinstance(each, str | Path):
            raise InputError(f"Give a path, a list of paths or one DataFrame, not {type(each).__name__}.")
        path = Path(each).expanduser()
        if UNSTORABLE.search(path.name):
            raise InputError(f"The file name {path.name!r} is not UTF-8 text. Rename the file.")
        if path.resolve() in paths:
            raise InputError(f"{path} is given twice, which would count its responses twice.")
        paths[path.resolve()] = path
    if not paths:
        raise InputError("There are no files to import.")
    return list(paths.values())


def read_file(path: Path, name: str, roles: Roles) -> tuple[Sheet, str]:
    """The file's table, and the SHA-256 of its bytes on disk."""
    try:
        check_bytes(name, path.stat().st_size)
        stored = path.read_bytes()
        content = gzip.GzipFile(fileobj=io.BytesIO(stored)).read(MAX_BYTES + 1) if _zipped(path) else stored
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is damaged or not gzipped ({error}).") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    check_bytes(name, len(content))
    read = read_workbook if _unzipped(path).suffix.lower() in WORKBOOK_SUFFIXES else read_delimited
    return read(name, content, roles), hashlib.sha256(stored).hexdigest()


def file_stem(path: Path) -> str:
    """p01 for p01.csv and for p01.csv.gz."""
    return _unzipped(path).stem.strip()


def _zipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _unzipped(path: Path) -> Path:
    return path.with_suffix("") if _zipped(path) else path
