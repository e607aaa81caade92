"""What a store holds, read from PostgreSQL's catalog so that it is right for every schema revision."""

from graphlib import TopologicalSorter

from psycopg import sql

from lotfit.errors import StoreError
from lotfit.store.database import Connection

SCHEMA = "lotfit_private"

_COLUMNS = """
SELECT relname::text, array_agg(attname::text ORDER BY attnum)
FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
WHERE relnamespace = to_regnamespace(%s) AND relkind = 'r' AND relname <> 'alembic_version'
  AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
GROUP BY relname ORDER BY relname
"""

_REFERENCES = """
SELECT child.relname::text AS child, parent.relname::text AS parent
FROM pg_constraint JOIN pg_class AS child ON child.oid = conrelid
JOIN pg_class AS parent ON parent.oid = confrelid
WHERE connamespace = to_regnamespace(%s) AND conrelid <> confrelid ORDER BY 1, 2
"""

_OWNER = """
SELECT pg_get_userbyid(owner)::text, pg_has_role(session_user, owner, 'MEMBER')
FROM (SELECT nspowner AS owner FROM pg_namespace WHERE nspname = %s) AS store
"""


def private(name: str) -> sql.Identifier:
    return sql.Identifier(SCHEMA, name)


def tables(connection: Connection) -> dict[str, list[str]]:
    """Return each table's columns, with every table listed after those that its foreign keys refer to."""
    columns = dict(connection.execute(_COLUMNS, [SCHEMA]).fetchall())
    order: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(columns, ()))
    for child, parent in connection.execute(_REFERENCES, [SCHEMA]):
        order.add(child, parent)
    return {name: columns[name] for name in order.static_order()}


def sequences(connection: Connection) -> list[str]:
    query = "SELECT relname::text FROM pg_class WHERE relnamespace = to_regnamespace(%s) AND relkind = 'S'"
    return sorted(name for (name,) in connection.execute(query, [SCHEMA]))


def require_administrator(connection: Connection, action: str) -> str | None:
    """Raise an error unless the login is a member of the role that owns the store.

    Return that role, or None if there is no store yet. `action` is for the message, as in "back it up".
    """
    owner, allowed = connection.execute(_OWNER, [SCHEMA]).fetchone() or (None, True)
    if not allowed:
        raise StoreError(f"Only the store's administrator, the database role {owner!r}, may {action}.")
    return owner
