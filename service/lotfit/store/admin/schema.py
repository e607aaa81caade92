"""The version of the store's format, and migrations to it."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from psycopg import sql
from psycopg.rows import tuple_row

from lotfit.errors import StoreError
from lotfit.store.admin import catalog, roles
from lotfit.store.database import Connection, Database
from lotfit.version import VERSION

if TYPE_CHECKING:
    import sqlalchemy
    from alembic.config import Config

_VERSIONS = files("lotfit_migrations.versions")

# Oldest first. Taken from the files' names, so that an ordinary connection need not load Alembic.
REVISIONS = tuple(sorted(f.name[:4] for f in _VERSIONS.iterdir() if re.fullmatch(r"\d{4}_\w+\.py", f.name)))
HEAD = REVISIONS[-1]

# The key of an advisory lock, held exclusively to change the schema or its grants, and shared by backups.
LOCK = "7301, 0"

# Alembic keeps its context in a global.
_ALEMBIC = threading.Lock()

_ACCESS = """
SELECT has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(pg_class.oid, 'SELECT'),
    session_user
FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE nspname = 'lotfit_private' AND relname = 'schema_revision'
"""


def read_revision(connection: Connection) -> str | None:
    if (found := connection.execute(_ACCESS).fetchone()) is None:
        return None
    allowed, login = found
    if not allowed:
        raise StoreError(
            f"{login!r} has no role in this store. An administrator gives one with `lotfit db user`."
        )
    row = connection.execute("SELECT revision FROM lotfit_private.schema_revision").fetchone()
    return row and row[0]


def current_revision(database: Database) -> str | None:
    with database.connection() as connection:
        return read_revision(connection)


def is_behind(revision: str | None) -> bool:
    return revision is None or revision < HEAD


def problem_with(revision: str | None) -> str | None:
    if revision is None:
        return "The database holds no lotfit store yet. Its administrator should run `lotfit db upgrade`."
    if revision < HEAD:
        return (
            f"The store's schema ({revision}) is older than lotfit {VERSION} needs ({HEAD}). "
            "Its administrator should back it up and run `lotfit db upgrade`."
        )
    if revision > HEAD:
        return (
            f"The store's schema ({revision}) is newer than lotfit {VERSION} knows ({HEAD}). Upgrade lotfit."
        )
    return None


def require_current(database: Database) -> None:
    if problem := problem_with(current_revision(database)):
        raise StoreError(problem)


def require_unchanged(connection: Connection) -> None:
    """For a client that connected when the schema was current. It may have been open for days."""
    (revision,) = connection.execute("SELECT revision FROM lotfit_private.schema_revision").fetchall()[0]
    if problem := problem_with(revision):
        raise StoreError(f"The store has changed since this program connected. {problem} Then restart it.")


def require_known(revision: str | None) -> None:
    if revision is not None and revision > HEAD:
        raise StoreError(problem_with(revision))
    if revision is not None and revision not in REVISIONS:
        raise StoreError(f"No release of lotfit made this store's schema ({revision}).")


def driver(connection: "sqlalchemy.Connection") -> Any:
    """Return the psycopg connection under a SQLAlchemy one. The two share a transaction."""
    return connection.connection.driver_connection


@contextmanager
def _sqlalchemy_transaction(database: Database) -> Iterator["sqlalchemy.Connection"]:
    """Only Alembic needs SQLAlchemy, which takes long to import."""
    import sqlalchemy

    def connect() -> Connection:
        connection = database.session()
        connection.autocommit, connection.row_factory = False, tuple_row
        return connection

    engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=connect, poolclass=sqlalchemy.NullPool)
    with database.translated_errors():
        try:
            with engine.begin() as connection:
                yield connection
        except sqlalchemy.exc.DBAPIError as error:
            raise error.orig or error from None


@contextmanager
def administration(database: Database, action: str) -> Iterator["sqlalchemy.Connection"]:
    """Open a transaction as the store's owner, once any other migration, restore or backup has finished."""
    with _sqlalchemy_transaction(database) as connection:
        raw = driver(connection)
        catalog.require_administrator(raw, action)
        raw.execute("SET LOCAL statement_timeout = 0")
        raw.execute(f"SELECT pg_advisory_xact_lock({LOCK})")
        # Act as the existing owner. Whoever owns the store's functions is its administrator, so a superuser
        # who runs a migration must not become their owner.
        if owner := catalog.require_administrator(raw, action):
            raw.execute(sql.SQL("SET LOCAL ROLE {}").format(sql.Identifier(owner)))
        yield connection


def alembic_config(connection: "sqlalchemy.Connection | None" = None) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("lotfit_migrations")).replace("%", "%%"))
    return config


def migrate(connection: "sqlalchemy.Connection", revision: str = HEAD) -> None:
    """Migrate inside a transaction of `administration`."""
    from alembic import command

    _require_suitable(driver(connection))
    with _ALEMBIC:
        command.upgrade(alembic_config(connection), revision)
    if revision == HEAD and roles.exist(driver(connection)):
        roles.grant(driver(connection))


def upgrade(database: Database) -> str | None:
    """Migrate to the newest schema, all or nothing. Return the revision that the store had."""
    with administration(database, "upgrade it") as connection:
        before = read_revision(driver(connection))
        require_known(before)
        migrate(connection)
    return before


def drop(connection: Connection) -> None:
    """Remove what the migrations made. The views go with their tables."""
    scripts = "".join(f.read_text("utf-8") for f in _VERSIONS.iterdir() if f.name.endswith(".sql"))
    query = """
        SELECT oid::regprocedure::text FROM pg_proc
        WHERE pronamespace = 'public'::regnamespace AND proname = ANY (%s)
    """
    connection.execute("DROP SCHEMA lotfit_private CASCADE")
    for (function,) in connection.execute(query, [re.findall(r"FUNCTION public\.(\w+)", scripts)]).fetchall():
        connection.execute(sql.SQL("DROP FUNCTION IF EXISTS {} CASCADE").format(sql.SQL(function)))


def _require_suitable(connection: Connection) -> None:
    major = connection.info.server_version // 10_000
    encoding = connection.info.parameter_status("server_encoding")
    if major < 15:
        raise StoreError(f"lotfit needs PostgreSQL 15 or newer, but this server is version {major}.")
    if encoding != "UTF8":
        raise StoreError(
            f"lotfit needs a database encoded in UTF8, not {encoding}. "
            "Make one with: createdb --encoding UTF8 --template template0 NAME"
        )
