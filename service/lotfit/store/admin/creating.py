"""Check that a new server answers, and create its database.

A private store's start-up uses this module, so it imports little.
"""

import psycopg
from psycopg import sql

from lotfit.errors import StoreError


def answers(url: str, database: str) -> bool:
    try:
        _connect(url, database).close()
    except psycopg.OperationalError:
        return False
    return True


def ensure_database(url: str, name: str) -> None:
    try:
        with _connect(url, "postgres") as connection:
            if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
                connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
    except psycopg.Error as error:
        raise StoreError(str(error)) from None


def _connect(url: str, database: str) -> psycopg.Connection:
    return psycopg.connect(url, dbname=database, autocommit=True, connect_timeout=5)
