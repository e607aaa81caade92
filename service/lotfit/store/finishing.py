"""Finish a task, and move its job on, in one transaction."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from psycopg.types.json import Jsonb

from lotfit.store.database import Connection
from lotfit.store.packing import Arrays, pack
from lotfit.store.queue import Claim


@dataclass(frozen=True)
class Stage:
    """`tasks` run side by side, and then the single task of the stage `then`, if there is one."""

    name: str
    tasks: int
    then: str | None
    progress: tuple[float, float]


@dataclass(frozen=True)
class Outcome:
    """`result` is kept for the next stage. Only the single task of a stage may set the fields below `write`.

    A job is done when its stage ends with none to follow.
    """

    result: Arrays | None = None
    write: Callable[[Connection], None] | None = None
    next_stage: Stage | None = None
    arrays: Arrays | None = None
    notes: Mapping[str, Any] = field(default_factory=dict)
    space_id: int | None = None


class ClaimLost(Exception):
    """Another worker has the task now."""


_DONE = """
UPDATE task SET state = 'done', claim = NULL, lease_seconds = NULL, checkpoint = NULL, error = NULL,
    progress = 1, heartbeat_at = now(), result = %(result)b
WHERE job_id = %(job_id)s AND claim = %(claim)s
"""

_NOTE = """
UPDATE job SET notes = notes || %(notes)s, arrays = coalesce(%(arrays)b, arrays),
    space_id = coalesce((SELECT id FROM space WHERE job_id = job.id), %(space_id)s, space_id)
WHERE id = %(job_id)s RETURNING next_stage, progress_to
"""

_ADVANCE = """
WITH spent AS (
    DELETE FROM task WHERE job_id = %(job_id)s AND stage_number < %(number)s - 1
), fresh AS (
    INSERT INTO task (job_id, stage_number, position)
    SELECT %(job_id)s, %(number)s, generate_series(0, %(tasks)s::integer - 1)
)
UPDATE job SET stage = %(name)s, stage_number = %(number)s, next_stage = %(then)s,
    progress_from = %(start)s, progress_to = %(end)s
WHERE id = %(job_id)s
"""


def finish(connection: Connection, claim: Claim, outcome: Outcome) -> None:
    result, arrays = (None if each is None else pack(each) for each in (outcome.result, outcome.arrays))
    with connection.transaction():
        # The job before its task, in the order that deleting takes them.
        if not connection.execute("SELECT FROM job WHERE id = %s FOR KEY SHARE", [claim.job_id]).rowcount:
            raise ClaimLost
        # The bulk goes first, so that the task's row is locked, and its heartbeat held up, only briefly.
        if outcome.write:
            outcome.write(connection)
        if not connection.execute(_DONE, claim.arguments(result=result)).rowcount:
            raise ClaimLost
        # Updating the job makes its tasks finish one at a time, so that exactly one is the last.
        changes = claim.arguments(notes=Jsonb(outcome.notes), arrays=arrays, space_id=outcome.space_id)
        job = connection.execute(_NOTE, changes).fetchall()[0]
        if connection.execute(
            "SELECT FROM task WHERE job_id = %s AND state <> 'done'", [claim.job_id]
        ).rowcount:
            return
        stage = (
            outcome.next_stage or job.next_stage and Stage(job.next_stage, 1, None, (job.progress_to,) * 2)
        )
        if stage:
            start, end = stage.progress
            plan = {"name": stage.name, "tasks": stage.tasks, "then": stage.then, "start": start, "end": end}
            connection.execute(_ADVANCE, claim.arguments(number=claim.stage_number + 1, **plan))
        else:
            connection.execute("DELETE FROM task WHERE job_id = %s", [claim.job_id])
            query = "UPDATE job SET state = 'done', error = NULL, finished_at = now() WHERE id = %s"
            connection.execute(query, [claim.job_id])
