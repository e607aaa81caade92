"""Run migrations on the connection that the caller gives, or else on the configured store."""

from alembic import context
from sqlalchemy import Connection

from lotfit.local.servers import Servers
from lotfit.store.admin.catalog import SCHEMA
from lotfit.store.admin.rescoring import rescore
from lotfit.store.admin.restarting import restart_unfinished
from lotfit.store.admin.schema import HEAD, administration, driver


def _migrate(connection: Connection) -> None:
    connection.exec_driver_sql(f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}")
    context.configure(connection=connection, version_table_schema=SCHEMA)
    before = context.get_context().get_current_revision()
    context.run_migrations()
    if before is None or context.get_context().get_current_revision() != HEAD:
        return
    restart_unfinished(driver(connection))
    if before != HEAD:
        rescore(driver(connection))


if given := context.config.attributes.get("connection"):
    _migrate(given)
else:
    with administration(Servers.configured().open(), "migrate it") as own:
        _migrate(own)
