"""Finish a task, and move its computation on, in one transaction."""

from collections.abc import Callable
from dataclasses import dataclass

from psycopg.types.json import Jsonb

from lotfit.specs.base import Record
from lotfit.store.database import Connection
from lotfit.store.packing import Arrays, pack
from lotfit.store.queue.claims import Claim


@dataclass(frozen=True)
class Stage:
    """A stage to start, with `tasks` tasks that can run side by side.

    `then` names a stage with a single task to follow it, if any. `progress` is the share of the computation
    that is done when this stage starts, and when it ends.
    """

    name: str
    tasks: int
    then: str | None
    progress: tuple[float, float]


@dataclass(frozen=True)
class Outcome:
    """What a task produced. `result` is kept for the next stage, and `write` stores permanent results.

    The other fields belong to the whole computation, so a task may set them only if it is the only task of
    its stage. A computation is done when a stage ends with none to follow.
    """

    result: Arrays | None = None
    write: Callable[[Connection], None] | None = None
    next_stage: Stage | None = None
    arrays: Arrays | None = None
    notes: Record = Record()
    space_id: int | None = None


class ClaimLost(Exception):
    """Another worker has the task now."""


_DONE = """
UPDATE task SET state = 'done', claim = NULL, lease_seconds = NULL, checkpoint = NULL, error = NULL,
    progress = 1, heartbeat_at = now(), result = %(result)b
WHERE computation_id = %(computation_id)s AND claim = %(claim)s
"""

_NOTE = """
UPDATE computation SET notes = notes || %(notes)s, arrays = coalesce(%(arrays)b, arrays),
    space_id = coalesce((SELECT id FROM space WHERE computation_id = computation.id), %(space_id)s, space_id)
WHERE id = %(computation_id)s RETURNING next_stage, progress_to
"""

_ADVANCE = """
WITH spent AS (
    DELETE FROM task WHERE computation_id = %(computation_id)s AND stage_number < %(number)s - 1
), fresh AS (
    INSERT INTO task (computation_id, stage_number, position)
    SELECT %(computation_id)s, %(number)s, generate_series(0, %(tasks)s::integer - 1)
)
UPDATE computation SET stage = %(name)s, stage_number = %(number)s, next_stage = %(then)s,
    progress_from = %(start)s, progress_to = %(end)s
WHERE id = %(computation_id)s
"""


def finish(connection: Connection, claim: Claim, outcome: Outcome) -> None:
    result, arrays = (None if given is None else pack(given) for given in (outcome.result, outcome.arrays))
    with connection.transaction():
        # Lock the computation before its task, as deletion does, to avoid a deadlock.
        if not connection.execute(
            "SELECT FROM computation WHERE id = %s FOR KEY SHARE", [claim.computation_id]
        ).rowcount:
            raise ClaimLost
        # Write the large results first: updating the task locks its row, which blocks its heartbeat.
        if outcome.write:
            outcome.write(connection)
        if not connection.execute(_DONE, claim.arguments(result=result)).rowcount:
            raise ClaimLost
        # Updating the computation makes its tasks finish one at a time, so that exactly one is the last.
        changes = claim.arguments(
            notes=Jsonb(outcome.notes.stored()), arrays=arrays, space_id=outcome.space_id
        )
        computation = connection.execute(_NOTE, changes).fetchall()[0]
        if connection.execute(
            "SELECT FROM task WHERE computation_id = %s AND state <> 'done'", [claim.computation_id]
        ).rowcount:
            return
        stage = (
            outcome.next_stage
            or computation.next_stage
            and Stage(computation.next_stage, 1, None, (computation.progress_to,) * 2)
        )
        if stage:
            start, end = stage.progress
            plan = {"name": stage.name, "tasks": stage.tasks, "then": stage.then, "start": start, "end": end}
            connection.execute(_ADVANCE, claim.arguments(number=claim.stage_number + 1, **plan))
        else:
            connection.execute("DELETE FROM task WHERE computation_id = %s", [claim.computation_id])
            query = "UPDATE computation SET state = 'done', error = NULL, finished_at = now() WHERE id = %s"
            connection.execute(query, [claim.computation_id])
