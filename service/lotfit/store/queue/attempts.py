"""Requeue unfinished tasks, and fail a computation whose task keeps failing.

An attempt is counted when the task is claimed, since a task that kills its worker leaves no process to count
it afterwards. A process that knows the task was not at fault subtracts the attempt again.
"""

from lotfit.store.database import Connection, Database
from lotfit.store.queue.claims import OWN, Claim

MAX_ATTEMPTS = 4

_REQUEUE = "state = 'queued', claim = NULL, lease_seconds = NULL"
_TAKE_BACK = "attempts = greatest(attempts - 1, 0)"
_EXPIRED = "heartbeat_at < now() - lease_seconds * interval '1 second'"
_DIED = "its process died or froze. It may have run out of memory; see the worker's log"

_EXCUSE = f"""
UPDATE task SET {_TAKE_BACK}
WHERE (computation_id, stage_number, position) = (%s, %s, %s) AND state <> 'done'
"""

# End the database sessions of workers whose lease has expired. A frozen worker may be in the middle of a
# transaction, whose locks would block the next worker to take the task.
_END_FROZEN = f"""
SELECT pg_terminate_backend(pid)
FROM task
JOIN pg_locks ON locktype = 'advisory' AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = claim
JOIN pg_stat_activity USING (pid)
WHERE task.state = 'running' AND {_EXPIRED}
  AND granted AND datname = current_database() AND pg_has_role(usesysid, 'USAGE')
"""

_REAP = f"""
UPDATE task SET {_REQUEUE}, error = %s
WHERE claim IN (
    SELECT claim FROM computation JOIN task ON task.computation_id = computation.id
    WHERE task.state = 'running' AND ({_EXPIRED} OR pg_try_advisory_xact_lock(claim))
    FOR KEY SHARE OF computation SKIP LOCKED FOR UPDATE OF task SKIP LOCKED)
RETURNING computation_id, attempts
"""

_FAIL = "UPDATE computation SET state = 'failed', error = %s WHERE id = %s AND state = 'open'"


def release(connection: Connection, claim: Claim) -> None:
    """Hand a task back without counting the attempt."""
    connection.execute(f"UPDATE task SET {_REQUEUE}, {_TAKE_BACK} WHERE {OWN}", claim.arguments())


def wait_for_room(connection: Connection, claim: Claim) -> None:
    """Hand back a task that met a full disk, without counting the attempt. It is tried again shortly."""
    query = f"UPDATE task SET {_REQUEUE}, {_TAKE_BACK}, disk_full_at = now() WHERE {OWN}"
    connection.execute(query, claim.arguments())


def any_without_room(database: Database) -> bool:
    return bool(database.rows("SELECT true FROM lotfit_private.task_without_room LIMIT 1"))


def excuse(connection: Connection, claim: Claim) -> None:
    """Subtract an attempt that ended because its connection was lost, even if the task has a new worker."""
    connection.execute(_EXCUSE, [claim.computation_id, claim.stage_number, claim.position])


def give_up(connection: Connection, claim: Claim, error: str, final: bool) -> bool:
    """Record a failed attempt and requeue the task. Return False if this claim no longer holds the task.

    The computation fails after MAX_ATTEMPTS attempts, or at once if the error is `final`, meaning that it
    would only recur.
    """
    error = " ".join(error[:2000].split()).replace("\0", "").encode(errors="replace").decode()
    with connection.transaction():
        # Lock the computation before its task, as deletion does, to avoid a deadlock.
        connection.execute("SELECT FROM computation WHERE id = %s FOR KEY SHARE", [claim.computation_id])
        query = f"UPDATE task SET {_REQUEUE}, error = %(error)s WHERE {OWN} RETURNING attempts"
        row = connection.execute(query, claim.arguments(error=error)).fetchone()
        if row and (final or row.attempts >= MAX_ATTEMPTS):
            connection.execute(_FAIL, [error if final else _exhausted(error), claim.computation_id])
    return row is not None


def reap(connection: Connection) -> int:
    """Requeue the tasks of dead and frozen workers, and return how many."""
    # One transaction has one now(), so no lease can run out between the two statements.
    with connection.transaction():
        connection.execute(_END_FROZEN)
        lost = connection.execute(_REAP, [_DIED]).fetchall()
        for row in sorted(lost):
            if row.attempts >= MAX_ATTEMPTS:
                connection.execute(_FAIL, [_exhausted(_DIED), row.computation_id])
    return len(lost)


def _exhausted(error: str) -> str:
    return f"A task failed {MAX_ATTEMPTS} times in a row. The last time: {error.rstrip('.')}."
