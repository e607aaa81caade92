"""Give the space of deleted rows back to the disk. PostgreSQL would otherwise keep it for new rows."""

import math
from collections.abc import Callable
from contextlib import closing, suppress
from typing import NamedTuple

import psycopg
from psycopg import sql

from lotfit.store.admin import catalog
from lotfit.store.database import Connection, Database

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
    with database.translated_errors(), closing(database.session()) as session:
        catalog.require_administrator(session, "compact it")
        # Everyone else queues behind a rewrite that waits for its table.
        session.execute("SET lock_timeout = '5s'; SET statement_timeout = 0")
        before, skipped = _size(session), []
        _shorten_log(session)
        needs = {table: _copy_bytes(session, table) for table in catalog.tables(session)}
        for table in sorted(needs, key=needs.__getitem__):
            if not _shrink(session, table, may_rewrite=needs[table] < free_bytes() * _SAFE_SHARE):
                skipped.append(table)
        _shorten_log(session)
        return Compaction(before, _size(session), skipped)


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
