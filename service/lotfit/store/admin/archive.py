"""The format of a backup: a zip of `manifest.json` and of each table in COPY's text format.

The format is text so that any version of PostgreSQL can load it, and a person can read it without lotfit.
"""

import hashlib
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from lotfit.errors import InputError
from lotfit.store.admin import catalog, schema
from lotfit.store.database import Connection
from lotfit.version import VERSION

MANIFEST = "manifest.json"
BLOCK_BYTES = 1 << 20

# These tables are not backed up: they describe one store's workers, and hold no data or results.
_TRANSIENT = ("worker", "usage")

# Whatever the server's defaults, the text must hold every digit and mean the same everywhere.
_SETTINGS = """
SET LOCAL extra_float_digits = 3; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL TimeZone = 'UTC';
SET LOCAL bytea_output = 'hex'; SET LOCAL array_nulls = on; SET LOCAL statement_timeout = 0;
SET LOCAL idle_in_transaction_session_timeout = 0
"""


class TableEntry(BaseModel):
    columns: list[str]
    rows: int
    sha256: str


class Header(BaseModel):
    """The part of the manifest that every release must keep."""

    format: Literal["lotfit backup"]
    revision: str
    lotfit_version: str


class Manifest(Header):
    created_at: datetime
    postgres_version: int
    tables: dict[str, TableEntry]
    sequences: dict[str, int]

    def describe(self) -> str:
        return f"{self.tables['dataset'].rows} dataset(s) and {self.tables['request'].rows} job(s)"


def member_name(table: str) -> str:
    return f"tables/{table}.tsv"


def kept_tables(connection: Connection) -> dict[str, list[str]]:
    return {name: columns for name, columns in catalog.tables(connection).items() if name not in _TRANSIENT}


def use_portable_text(connection: Connection) -> None:
    connection.execute(_SETTINGS)


class Archive:
    """A backup opened for reading. Get one from `open_archive`."""

    def __init__(self, path: Path, zipped: zipfile.ZipFile) -> None:
        self.path = path
        self._zipped = zipped
        if MANIFEST not in zipped.namelist():
            raise self.damaged(f"it has no {MANIFEST}")
        with _reading(path):
            text = zipped.read(MANIFEST)
            self._require_known(Header.model_validate_json(text))
            self.manifest = Manifest.model_validate_json(text)

    def damaged(self, reason: str) -> InputError:
        return _damaged(self.path, reason)

    def blocks(self, table: str) -> Iterator[bytes]:
        """Yield a table's text in blocks. Raise after the last block if its SHA-256 is not the manifest's."""
        digest = hashlib.sha256()
        if member_name(table) not in self._zipped.namelist():
            raise self.damaged(f"{member_name(table)} is missing")
        with _reading(self.path), self._zipped.open(member_name(table)) as member:
            while block := member.read(BLOCK_BYTES):
                digest.update(block)
                yield block
        if digest.hexdigest() != self.manifest.tables[table].sha256:
            raise self.damaged(f"{member_name(table)} has changed since it was written")

    def verify(self) -> None:
        for table in self.manifest.tables:
            for _ in self.blocks(table):
                pass

    def _require_known(self, header: Header) -> None:
        if header.revision > schema.HEAD:
            raise InputError(
                f"{self.path} was made by lotfit {header.lotfit_version}, with a schema ({header.revision}) "
                f"newer than lotfit {VERSION} knows ({schema.HEAD}). Upgrade lotfit."
            )
        if header.revision not in schema.REVISIONS:
            raise self.damaged(f"no release of lotfit made its schema ({header.revision})")


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    """Open a backup, having checked every byte of it."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    with file:
        with _reading(path):
            zipped = zipfile.ZipFile(file)
        archive = Archive(path, zipped)
        archive.verify()
        yield archive


def _damaged(path: Path, reason: str) -> InputError:
    return InputError(f"{path} is damaged, or is not a lotfit backup: {reason}.")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except ValidationError:
        raise _damaged(path, f"its {MANIFEST} is malformed") from None
    # A flipped bit can make a member look encrypted, or packed by another method.
    except (
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        OSError,
        RuntimeError,
        ValueError,
    ) as error:
        raise _damaged(path, str(error).rstrip(".") or "it ends early") from None
