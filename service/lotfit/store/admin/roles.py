"""The three roles of a store, and what each may do."""

from collections.abc import Iterable

from psycopg import sql

from lotfit.errors import StoreError
from lotfit.store.admin import catalog
from lotfit.store.database import Connection

KINDS = ("reader", "member", "worker")
MAX_NAME_BYTES = 63

# Members add rows to these. Everything else they do goes through a function that checks the owner.
_INPUTS = (
    "dataset",
    "example_set",
    "shown_input",
    "participant",
    "response",
    "content",
    "request",
    "exclusion",
    "compared_fit",
)
_SET_BY_THE_STORE = {"id", "owner", "created_at", "cancelled"}
_ACTIONS = (
    "ensure_computation",
    "cancel_request",
    "retry_request",
    "delete_request",
    "delete_dataset",
    "rename_request",
    "rename_dataset",
)

# Workers may insert, update and delete rows of these tables. To the tables of results they may only add.
_QUEUE = ("task", "worker", "usage")
_WHAT_IS_COMPUTED = {"id", "key", "kind", "algorithm_version", "spec", "grammar_digest", "data_digest"}

_READABLE = """
WITH store AS (SELECT nspowner AS owner FROM pg_namespace WHERE nspname = 'lotfit_private')
SELECT 'SELECT ON ' || oid::regclass::text FROM pg_class, store
WHERE relkind = 'v' AND relowner = owner AND relnamespace::regnamespace::text IN ('public', 'lotfit_private')
UNION ALL
SELECT 'EXECUTE ON FUNCTION ' || oid::regprocedure::text FROM pg_proc, store
WHERE prokind = 'f' AND provolatile <> 'v' AND proowner = owner AND pronamespace = 'public'::regnamespace
"""


def names(connection: Connection) -> dict[str, str]:
    """Return each kind's role name, such as lab_member for the database lab.

    Roles are shared by the whole server, so their names include the database's.
    """
    return {kind: f"{connection.info.dbname}_{kind}" for kind in KINDS}


def exist(connection: Connection) -> bool:
    return not _missing(connection)


def create(connection: Connection) -> None:
    """Make the roles that are missing, and set what all three may do."""
    for name in _missing(connection):
        # PostgreSQL would truncate a longer name, and the three roles could end up with the same one.
        if len(name.encode()) > MAX_NAME_BYTES:
            raise StoreError(
                f"The role name {name!r} is over {MAX_NAME_BYTES} bytes. Shorten the database's name."
            )
        connection.execute(sql.SQL("CREATE ROLE {} NOLOGIN").format(sql.Identifier(name)))
    grant(connection)


def grant(connection: Connection) -> None:
    reader, member, worker = map(sql.Identifier, names(connection).values())
    everyone = sql.SQL(", ").join([reader, member, worker])
    for kind in ("TABLES", "SEQUENCES", "FUNCTIONS"):
        revoke = sql.SQL("REVOKE ALL ON ALL {} IN SCHEMA lotfit_private FROM {}")
        connection.execute(revoke.format(sql.SQL(kind), everyone))
    tables = catalog.tables(connection)
    for grantee, rights in [
        (everyone, _reading(connection)),
        (member, _asking(tables)),
        (worker, _working(tables)),
    ]:
        for right in rights:
            connection.execute(sql.SQL("GRANT {} TO {}").format(right, grantee))


def _missing(connection: Connection) -> list[str]:
    query = (
        "SELECT name FROM unnest(%s::text[]) AS name WHERE name NOT IN (SELECT rolname::text FROM pg_roles)"
    )
    return [name for (name,) in connection.execute(query, [list(names(connection).values())])]


def _reading(connection: Connection) -> Iterable[sql.Composable]:
    yield sql.SQL("CONNECT ON DATABASE {}").format(sql.Identifier(connection.info.dbname))
    yield sql.SQL("USAGE ON SCHEMA public, lotfit_private")
    yield from (sql.SQL(right) for (right,) in connection.execute(_READABLE).fetchall())


def _asking(tables: dict[str, list[str]]) -> Iterable[sql.Composable]:
    for table in _INPUTS:
        yield _on_columns("INSERT", table, (name for name in tables[table] if name not in _SET_BY_THE_STORE))
    for table in ("dataset", "request"):
        yield _on_columns("SELECT", table, ["id", "name"])  # For ON CONFLICT and RETURNING.
    for action in _ACTIONS:
        yield sql.SQL("EXECUTE ON FUNCTION {}").format(catalog.private(action))


def _working(tables: dict[str, list[str]]) -> Iterable[sql.Composable]:
    yield sql.SQL("USAGE ON SEQUENCE lotfit_private.claim_number")
    yield _on_columns(
        "UPDATE", "computation", (name for name in tables["computation"] if name not in _WHAT_IS_COMPUTED)
    )
    for table in tables:
        if table in _QUEUE:
            rights = "SELECT, INSERT, UPDATE, DELETE"
        else:
            rights = "SELECT" if table in (*_INPUTS, "computation", "computation_need") else "SELECT, INSERT"
        yield sql.SQL("{} ON {}").format(sql.SQL(rights), catalog.private(table))


def _on_columns(right: str, table: str, columns: Iterable[str]) -> sql.Composable:
    listed = sql.SQL(", ").join(map(sql.Identifier, columns))
    return sql.SQL("{} ({}) ON {}").format(sql.SQL(right), listed, catalog.private(table))
