"""The version of the store's format, and migrations to it."""

from importlib.resources import files
from typing import TYPE_CHECKING

import sqlalchemy

from lotfit.errors import StoreError
from lotfit.store.database import Database
from lotfit.version import VERSION

if TYPE_CHECKING:
    from alembic.config import Config

# Oldest first. Listed here so that an ordinary connection need not load Alembic.
REVISIONS = ("0001",)
HEAD = REVISIONS[-1]


def current_revision(database: Database) -> str | None:
    known = database.row(
        "SELECT FROM pg_views WHERE schemaname = 'lotfit_private' AND viewname = 'schema_revision'"
    )
    found = None if known is None else database.row("SELECT revision FROM lotfit_private.schema_revision")
    return found and found.revision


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


def alembic_config(connection: sqlalchemy.Connection | None = None) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("lotfit_migrations")).replace("%", "%%"))
    return config


def migrate(connection: sqlalchemy.Connection, revision: str = HEAD) -> None:
    """Migrate inside the caller's transaction, after any other migration has finished."""
    from alembic import command

    connection.exec_driver_sql("SELECT pg_advisory_xact_lock(7301, 0)")
    command.upgrade(alembic_config(connection), revision)


def upgrade(database: Database) -> None:
    revision = current_revision(database)
    if revision is not None and revision not in REVISIONS:
        raise StoreError(
            f"No release up to lotfit {VERSION} made this store's schema ({revision}). Upgrade lotfit."
        )
    with database.sqlalchemy_transaction() as connection:
        migrate(connection)
