"""The store's use of its disk: whether there is room, and giving back the space of deleted rows."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

import psycopg
from psycopg import sql

from lotfit.errors import StoreError
from lotfit.store.admin import catalog
from lotfit.store.database import Connection, Database, is_disk_full

# A generous estimate of the space that a copy of a table's live rows takes, with its indexes.
_COPY_BYTES = "SELECT coalesce(sum(pg_column_size(live.*) * 1.2 + 60), 0) AS bytes FROM {} AS live"
# PostgreSQL crashes if its log meets a full disk, so a copy must leave some room.
_SAFE_SHARE = 0.7


class Compaction(NamedTuple):
    """The database's size in bytes, and the tables that were too busy or too large to rewrite."""

    before: int
    after: int
    skipped: list[str]


def compact(database: Database, free_bytes: Callable[[], float] = lambda: math.inf) -> Compaction:
    # An idle connection keeps the last log file that it wrote to, even once that has been removed.
    database.close()
    with database.translated_errors(), closing(database.session()) as session:
        catalog.require_administrator(session, "compact it")
        # Everyone else queues behind a rewrite that waits for its table.
        session.execute("SET lock_timeout = '5s'; SET statement_timeout = 0")
        before = _size(session)
        skipped = []
        _shorten_log(session)
        needs = {table: _copy_bytes(session, table) for table in catalog.tables(session)}
        for table in sorted(needs, key=needs.__getitem__):
            if not _shrink(session, table, may_rewrite=needs[table] < free_bytes() * _SAFE_SHARE):
                skipped.append(table)
        _shorten_log(session)
        return Compaction(before, _size(session), skipped)


@contextmanager
def log_kept_short(database: Database) -> Iterator[None]:
    """Make checkpoints while the block runs. A deletion would otherwise log as much as it removes."""
    ended = threading.Event()

    def shorten() -> None:
        # A failure here shows in the block too.
        with suppress(StoreError):
            while not ended.wait(0.02):
                with database.connection() as connection:
                    _shorten_log(connection)

    thread = threading.Thread(target=shorten, name="checkpoints", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def has_room(database: Database) -> bool:
    """Try a temporary file of a few MB. Any role may, and unlike a table's row it is never logged."""
    with database.translated_errors(), closing(database.session()) as session:
        try:
            session.execute("SET work_mem = '64kB'; SELECT count(*) FROM generate_series(1, 200000)")
        except psycopg.Error as error:
            return not is_disk_full(error)
    return True


def _shrink(session: Connection, table: str, may_rewrite: bool) -> bool:
    """A rewrite frees all of the unused space. Failing that, the table's empty end is cut off."""
    failures = psycopg.errors.LockNotAvailable, psycopg.errors.DiskFull
    if may_rewrite:
        with suppress(*failures):
            session.execute(sql.SQL("VACUUM (FULL, ANALYZE) {}").format(catalog.private(table)))
            return True
    with suppress(*failures):
        session.execute(sql.SQL("VACUUM {}").format(catalog.private(table)))
    return False


def _copy_bytes(session: Connection, table: str) -> float:
    return float(session.execute(sql.SQL(_COPY_BYTES).format(catalog.private(table))).fetchall()[0].bytes)


def _shorten_log(session: Connection) -> None:
    """A checkpoint lets PostgreSQL remove its write-ahead log. It makes one every few minutes anyway."""
    with suppress(psycopg.errors.InsufficientPrivilege):
        session.execute("CHECKPOINT")


def _size(session: Connection) -> int:
    return session.execute("SELECT pg_database_size(current_database()) AS bytes").fetchall()[0].bytes
