"""Settings that keep a client that has vanished from holding its locks."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from lotfit.store.database import Connection, Database

# With default keep-alives, the server takes two hours to notice a vanished client, such as a closed laptop.
KEEPALIVES = {
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
}


def configure(connection: Connection, settings: Mapping[str, str], local: bool) -> None:
    """Apply settings for the session or, if `local`, the transaction. Skip any that the server lacks."""
    query = """
        SELECT set_config(name, value, %s) FROM unnest(%s::text[], %s::text[]) AS given (name, value)
        WHERE current_setting(name, true) IS NOT NULL
    """
    connection.execute(query, [local, list(settings), list(settings.values())])


@contextmanager
def contended_transaction(database: Database, idle_seconds: int) -> Iterator[Connection]:
    """Open a transaction that may wait for others' locks, and whose locks others may wait for.

    It is READ COMMITTED, so that after waiting it sees what the other transaction did. The server ends it if
    its client vanishes, or is idle for `idle_seconds`.
    """
    with database.transaction() as connection:
        connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        limit = {"idle_in_transaction_session_timeout": f"{idle_seconds}s"}
        configure(connection, KEEPALIVES | limit, local=True)
        yield connection
