"""Load a backup into an empty store, all or nothing."""

import psycopg
from psycopg import sql

from lotfit.errors import StoreError
from lotfit.store.admin import archive, catalog, schema
from lotfit.store.admin.archive import Archive
from lotfit.store.admin.rescoring import requeue_running_tasks
from lotfit.store.database import Connection, Database

_LOCK_ATTEMPTS = 200

_VIEWS = """
SELECT oid::regclass::text FROM pg_class
WHERE relkind = 'v' AND relnamespace::regnamespace::text IN ('public', 'lotfit_private')
  AND pg_get_userbyid(relowner) = current_user
"""


def restore(database: Database, backup: Archive) -> None:
    """Create the backup's schema revision, load its data, and migrate to the newest, in one transaction."""
    with schema.administration(database, "restore into it") as transaction:
        connection = schema.driver(transaction)
        revision = backup.manifest.revision
        archive.use_portable_text(connection)
        if present := schema.read_revision(connection):
            schema.require_known(present)
            _require_empty(connection, database)
            _lock(connection, against_readers=present != revision)
            _require_empty(connection, database)
            if present != revision:
                schema.drop(connection)
        schema.migrate(transaction, revision)
        _load(connection, backup)
        schema.migrate(transaction)
        # Their workers belong to another store.
        requeue_running_tasks(connection)
        for table in archive.kept_tables(connection):
            connection.execute(sql.SQL("ANALYZE {}").format(catalog.private(table)))
        connection.execute("NOTIFY lotfit_work")


def _lock(connection: Connection, against_readers: bool) -> None:
    """Lock every table against writers. With `against_readers`, lock the views too, and block readers.

    Idle workers lock the same tables in other orders. A short timeout therefore releases the locks and tries
    again, before PostgreSQL would declare a deadlock.
    """
    names = [catalog.private(table).as_string() for table in catalog.tables(connection)]
    names += [name for (name,) in connection.execute(_VIEWS)] if against_readers else []
    statement = f"LOCK {', '.join(names)} IN {'ACCESS EXCLUSIVE' if against_readers else 'EXCLUSIVE'} MODE"
    for _ in range(_LOCK_ATTEMPTS):
        try:
            with connection.transaction():
                connection.execute("SET LOCAL lock_timeout = '200ms'")
                connection.execute(statement)
                connection.execute("SET LOCAL lock_timeout = 0")
            return
        except psycopg.errors.LockNotAvailable:
            continue
    raise StoreError("Another session keeps the store busy. Try again when it has finished.")


def _require_empty(connection: Connection, database: Database) -> None:
    for table in archive.kept_tables(connection):
        if connection.execute(sql.SQL("SELECT FROM {} LIMIT 1").format(catalog.private(table))).rowcount:
            raise StoreError(
                f"The {database!r} holds datasets or jobs, and a backup goes only into an empty store. "
                "Use a new database, or a new LOTFIT_HOME."
            )


def _load(connection: Connection, backup: Archive) -> None:
    tables = archive.kept_tables(connection)
    manifest = backup.manifest
    listed = {name: sorted(entry.columns) for name, entry in manifest.tables.items()}
    expected = {name: sorted(columns) for name, columns in tables.items()}
    if listed != expected or sorted(manifest.sequences) != catalog.sequences(connection):
        raise backup.damaged(f"its tables are not those of schema {manifest.revision}")
    for table in tables:
        _load_table(connection, backup, table)
    for sequence, last in manifest.sequences.items():
        # Unlike setval, this is undone with the transaction.
        restart = sql.SQL("ALTER SEQUENCE {} RESTART WITH {}")
        connection.execute(restart.format(catalog.private(sequence), last + 1))


def _load_table(connection: Connection, backup: Archive, table: str) -> None:
    entry = backup.manifest.tables[table]
    name = catalog.private(table)
    cursor = connection.cursor()
    columns = sql.SQL(", ").join(map(sql.Identifier, entry.columns))
    # The triggers check members' inserts, and expect rows in the order that members add them. Keys and check
    # constraints still apply.
    connection.execute(sql.SQL("ALTER TABLE {} DISABLE TRIGGER USER").format(name))
    try:
        with cursor.copy(sql.SQL("COPY {} ({}) FROM STDIN").format(name, columns)) as copy:
            for block in backup.blocks(table):
                copy.write(block)
    except (psycopg.DataError, psycopg.IntegrityError) as error:
        raise backup.damaged(f"in the table {table}, {error.diag.message_primary}") from None
    if cursor.rowcount != entry.rows:
        raise backup.damaged(f"the table {table} has {cursor.rowcount} rows instead of {entry.rows}")
    connection.execute(sql.SQL("ALTER TABLE {} ENABLE TRIGGER USER").format(name))
