"""Hand the work that an earlier algorithm version left unfinished to today's workers."""

from psycopg import sql

from lotfit.store.admin import catalog
from lotfit.store.database import Connection
from lotfit.version import ALGORITHM_VERSION

_RESTART = """
UPDATE lotfit_private.computation
SET algorithm_version = %(version)s, stage = DEFAULT, stage_number = DEFAULT, next_stage = NULL,
    progress_from = DEFAULT, progress_to = DEFAULT, busy_seconds = DEFAULT, notes = DEFAULT, space_id = NULL,
    arrays = NULL, started_at = NULL
WHERE state <> 'done' AND algorithm_version < %(version)s RETURNING id
"""
_FIRST_TASKS = """
INSERT INTO lotfit_private.task (computation_id, stage_number, position) SELECT unnest(%s::integer[]), 0, 0
"""
# These say who wants a computation, and every other table with its id holds what it has made.
_WANTING = ("request", "computation_need")


def restart_unfinished(connection: Connection) -> None:
    """Each starts again with its own settings, since half a result of each version would be of neither.

    A failed one stays failed, and a cancelled one cancelled, until it is retried.
    """
    restarted = [row[0] for row in connection.execute(_RESTART, {"version": ALGORITHM_VERSION})]
    if not restarted:
        return
    for table, columns in catalog.tables(connection).items():
        if "computation_id" in columns and table not in _WANTING:
            forget = sql.SQL("DELETE FROM {} WHERE computation_id = ANY (%s)")
            connection.execute(forget.format(catalog.private(table)), [restarted])
    connection.execute(_FIRST_TASKS, [restarted])
