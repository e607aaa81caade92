"""Write the whole store to one file, from one snapshot, while work goes on."""

import hashlib
import io
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from psycopg import sql

from lotfit.errors import InputError, StoreError
from lotfit.store.admin import archive, catalog, schema
from lotfit.store.admin.archive import Manifest, TableEntry
from lotfit.store.database import Connection, Database
from lotfit.version import VERSION


def back_up(database: Database, path: Path) -> Manifest:
    """Write a backup to `path`, where it appears only once complete. An older schema is not migrated."""
    with database.translated_errors(), closing(database.session()) as session:
        catalog.require_administrator(session, "back it up")
        # Lock out migrations before taking the snapshot, in which a table that a migration rewrote would look
        # empty.
        session.execute(f"SELECT pg_advisory_lock_shared({schema.LOCK})")
        session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        archive.use_portable_text(session)
        if (revision := schema.read_revision(session)) is None:
            raise StoreError(f"The {database!r} holds no lotfit store, so there is nothing to back up.")
        schema.require_known(revision)
        with (
            _new_file(path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped,
        ):
            tables = archive.kept_tables(session)
            manifest = Manifest(
                format="lotfit backup",
                revision=revision,
                lotfit_version=VERSION,
                created_at=datetime.now(UTC),
                postgres_version=session.info.server_version,
                tables={
                    name: _write_table(session, zipped, name, columns) for name, columns in tables.items()
                },
                sequences={name: _last_value(session, name) for name in catalog.sequences(session)},
            )
            zipped.writestr(archive.MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


def _write_table(session: Connection, zipped: zipfile.ZipFile, table: str, columns: list[str]) -> TableEntry:
    statement = sql.SQL("COPY {} ({}) TO STDOUT").format(
        catalog.private(table), sql.SQL(", ").join(map(sql.Identifier, columns))
    )
    digest = hashlib.sha256()
    cursor = session.cursor()
    with (
        zipped.open(archive.member_name(table), "w", force_zip64=True) as member,
        io.BufferedWriter(member, archive.BLOCK_BYTES) as buffered,
        cursor.copy(statement) as copy,
    ):
        for row in copy:
            digest.update(row)
            buffered.write(row)
    return TableEntry(columns=columns, rows=cursor.rowcount, sha256=digest.hexdigest())


def _last_value(session: Connection, sequence: str) -> int:
    query = sql.SQL("SELECT last_value FROM {}").format(catalog.private(sequence))
    return session.execute(query).fetchall()[0].last_value


@contextmanager
def _new_file(path: Path) -> Iterator[IO[bytes]]:
    """Yield a temporary file that is renamed to `path` if the block succeeds.

    Only its owner may read the file, since it holds participants' data.
    """
    try:
        _require_absent(path)
        handle, draft = tempfile.mkstemp(prefix=f".{path.name[:40]}.", suffix=".partial", dir=path.parent)
        try:
            with os.fdopen(handle, "wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _require_absent(path)
            Path(draft).rename(path)
            _sync_folder(path.parent)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _require_absent(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and a backup never replaces a file. Choose another name.")


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Some network file systems cannot sync a folder.
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
