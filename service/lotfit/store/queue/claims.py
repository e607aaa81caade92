"""The queue of tasks, as workers see it.

A running task has a unique claim number. Its worker holds the advisory lock with that number, which
PostgreSQL releases as soon as the worker dies. The worker also renews a lease, which expires if it freezes.
Every write to a task matches on the claim number, so a worker that has lost the task cannot change it.
"""

from typing import Any, NamedTuple

from lotfit.specs.base import Key
from lotfit.store.database import Connection
from lotfit.store.queue.ordering import DECAYED_USE, IN_TURN, STARTABLE, TURN, WANTED, use_by
from lotfit.store.tuning import KEEPALIVES, configure
from lotfit.version import ALGORITHM_VERSION

CHANNEL = "lotfit_work"

_CLAIM = f"""
WITH next AS (
    SELECT computation_id, stage_number, position, owner, cost FROM {IN_TURN}
    CROSS JOIN LATERAL (
        SELECT stage_number, position {STARTABLE} ORDER BY position LIMIT 1 FOR UPDATE SKIP LOCKED
    ) AS task
    ORDER BY {TURN} LIMIT 1
), claimed AS (
    UPDATE task SET state = 'running', claim = nextval('claim_number'), attempts = attempts + 1,
        worker = %(worker)s, lease_seconds = %(lease)s, heartbeat_at = now()
    FROM next
    WHERE (task.computation_id, task.stage_number, task.position)
        = (next.computation_id, next.stage_number, next.position)
    RETURNING task.claim, task.computation_id, task.stage_number, task.position, next.owner, next.cost
)
SELECT claimed.*, computation.key, computation.kind, computation.stage, computation.spec,
    computation.notes, computation.space_id, pg_advisory_lock(claim)::text
FROM claimed JOIN computation ON computation.id = claimed.computation_id
"""

_READY = f"FROM {WANTED} CROSS JOIN LATERAL (SELECT {STARTABLE} OFFSET 0) AS task"

_IDLE = f"""
SELECT count(*) AS idle FROM (
    SELECT {_READY}
    LIMIT greatest(%s - (SELECT count(*) FROM task WHERE state = 'running' AND worker = %s), 0)
) AS ready
"""

_OUTRANKED = f"""
SELECT {_READY}
WHERE CASE WHEN wanted.owner = %(owner)s THEN wanted.cost < %(cost)s
    ELSE {use_by("wanted.owner")} < {use_by("%(owner)s")} END
LIMIT 1
"""

OWN = "computation_id = %(computation_id)s AND claim = %(claim)s"

_BEAT = f"""
WITH beat AS (
    UPDATE task SET heartbeat_at = now(), progress = greatest(progress, %(progress)s)
    WHERE {OWN} RETURNING worker
)
SELECT EXISTS (SELECT FROM worker WHERE name = beat.worker)
    AND EXISTS (
        SELECT FROM {WANTED}
        WHERE asked_id = ANY (ARRAY(
            SELECT computation_id FROM computation_need WHERE needed_id = %(computation_id)s))
    ) AS go_on
FROM beat
"""

_CHARGE = f"""
WITH charged AS (
    INSERT INTO usage VALUES (%(owner)s, %(seconds)s, now())
    ON CONFLICT (owner) DO UPDATE SET seconds = {DECAYED_USE} + excluded.seconds, counted_at = now()
)
UPDATE computation SET busy_seconds = busy_seconds + %(seconds)s, started_at = coalesce(started_at, now())
WHERE id IN (
    SELECT id FROM computation WHERE id = %(computation_id)s AND state = 'open' FOR NO KEY UPDATE SKIP LOCKED)
"""


class Claim(NamedTuple):
    """A task that a worker has taken, with what it needs to know of the computation."""

    claim: int
    computation_id: int
    stage_number: int
    position: int
    owner: str
    cost: float
    key: Key
    kind: str
    stage: str
    spec: dict[str, Any]
    notes: dict[str, Any]
    space_id: int | None

    def arguments(self, **more: Any) -> dict[str, Any]:
        return {
            "claim": self.claim,
            "computation_id": self.computation_id,
            "owner": self.owner,
            "cost": self.cost,
            **more,
        }


def prepare_session(connection: Connection, lease_seconds: float) -> None:
    settings = {
        "search_path": "lotfit_private",
        "idle_in_transaction_session_timeout": f"{lease_seconds * 1000:.0f}",
        # Override the server's defaults: a claim's connection must survive idling, waiting and long writes,
        # and the last task of a stage needs READ COMMITTED to see that the others have finished.
        **{f"{limit}_timeout": "0" for limit in ("idle_session", "statement", "lock", "transaction")},
        "default_transaction_isolation": "read committed",
        "jit": "off",
        # A cached query plan may be made while the tables are tiny, and used when they are large.
        "enable_seqscan": "off",
    }
    configure(connection, KEEPALIVES | settings, local=False)


def listen(connection: Connection) -> None:
    connection.execute(f"LISTEN {CHANNEL}")


def await_news(connection: Connection, seconds: float) -> None:
    """After `listen`, return when there may be new work, or when the time is up."""
    list(connection.notifies(timeout=seconds, stop_after=1))


def claim_next(connection: Connection, worker: str, lease_seconds: float) -> Claim | None:
    row = connection.execute(_CLAIM, {"worker": worker, "lease": lease_seconds}).fetchone()
    return row and Claim(*row[:-1])


def unlock(connection: Connection) -> None:
    connection.execute(f"SELECT pg_advisory_unlock_all(), pg_notify('{CHANNEL}', '')")


def count_to_wake(connection: Connection, worker: str, processes: int) -> int:
    """Return how many of a worker's processes are idle and may find a task."""
    return connection.execute(_IDLE, [processes, worker]).fetchall()[0].idle


def foreign_versions(connection: Connection) -> list[int]:
    """Return the algorithm versions, other than this worker's, that wanted computations need."""
    query = f"""
        SELECT DISTINCT algorithm_version FROM computation
        WHERE state = 'open' AND algorithm_version <> {ALGORITHM_VERSION}
          AND id = ANY (ARRAY(SELECT computation_id FROM {WANTED}))
    """
    return [version for (version,) in connection.execute(query)]


def beat(connection: Connection, claim: Claim, progress: float) -> bool:
    """Renew the lease. Return False if the task is lost or unwanted, or its worker is stopping."""
    row = connection.execute(_BEAT, claim.arguments(progress=progress)).fetchone()
    return bool(row and row.go_on)


def charge(connection: Connection, claim: Claim, seconds: float) -> None:
    """Add `seconds` to the owner's recent use of the workers, and to the computation's busy time."""
    connection.execute(_CHARGE, claim.arguments(seconds=seconds))


def is_outranked(connection: Connection, claim: Claim) -> bool:
    """Return whether a task that could start now should go ahead of this one.

    It should if its owner has used the workers less, or if it is for a cheaper request of the same owner.
    """
    return bool(connection.execute(_OUTRANKED, claim.arguments()).rowcount)


def save_checkpoint(connection: Connection, claim: Claim, checkpoint: bytes, progress: float) -> None:
    """Save a task's checkpoint and reset its attempts to 1, so that only consecutive crashes fail it."""
    query = f"""
        UPDATE task SET checkpoint = %(checkpoint)b, progress = %(progress)s, attempts = 1,
            disk_full_at = NULL
        WHERE {OWN}
    """
    connection.execute(query, claim.arguments(checkpoint=checkpoint, progress=progress))


def load_checkpoint(connection: Connection, claim: Claim) -> bytes | None:
    row = connection.execute(
        f"SELECT checkpoint FROM task WHERE {OWN}", claim.arguments(), binary=True
    ).fetchone()
    return row and row.checkpoint
