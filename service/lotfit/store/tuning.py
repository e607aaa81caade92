"""Settings that keep a client that has vanished from holding its locks."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from lotfit.store.database import Connection, Database

# By default, the server notices a closed laptop after two hours.
KEEPALIVES = {
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
}


def configure(connection: Connection, settings: Mapping[str, str], local: bool) -> None:
    """`local` settings end with the transaction."""
    query = "SELECT set_config(name, value, %s) FROM unnest(%s::text[], %s::text[]) AS given (name, value)"
    connection.execute(query, [local, list(settings), list(settings.values())])


@contextmanager
def contended_transaction(database: Database, idle_seconds: int) -> Iterator[Connection]:
    """Others may wait for this transaction, and must then see what it did."""
    with database.transaction() as connection:
        connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        limit = {"idle_in_transaction_session_timeout": f"{idle_seconds}s"}
        configure(connection, KEEPALIVES | limit, local=True)
        yield connection
