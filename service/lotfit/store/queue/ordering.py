"""SQL fragments that say which computations are wanted, which can run, and whose turn it is.

The queue fills and empties faster than PostgreSQL updates its statistics, and a query plan made for an empty
queue can take cubic time on a full one. These fragments therefore leave the planner no choice of joins: each
join is a lateral subquery or an array, and OFFSET 0 stops a subquery from being flattened.
"""

from lotfit.store.admin.schema import HEAD
from lotfit.version import ALGORITHM_VERSION

# An owner's recent use of the workers, in seconds. It decays exponentially, with a time constant of 2
# minutes.
DECAYED_USE = "usage.seconds * exp(greatest(extract(epoch FROM usage.counted_at - now())::float8 / 120, -50))"


def use_by(owner: str) -> str:
    return f"coalesce((SELECT {DECAYED_USE} FROM usage WHERE usage.owner = {owner}), 0)"


def _needed_by(computation_id: str) -> str:
    needed = f"SELECT needed_id FROM computation_need AS need WHERE need.computation_id = {computation_id}"
    return f"ANY (ARRAY({needed}))"


# A row for each pair of an open computation and a live request that depends on it. A request is live if it is
# not cancelled and nothing that it needs has failed. Its cost is that of all the computations, including its
# search and its folds, that were unfinished when it was made.
WANTED = f"""(
    SELECT unnest(whole.open) AS computation_id, asked.id AS asked_id, request.id AS request_id,
        request.owner, whole.cost
    FROM computation AS asked
    CROSS JOIN LATERAL (
        SELECT id, owner, created_at FROM request WHERE computation_id = asked.id AND NOT cancelled OFFSET 0
    ) AS request
    CROSS JOIN LATERAL (
        SELECT array_agg(id) FILTER (WHERE state = 'open') AS open, bool_or(state = 'failed') AS failed,
            sum(cost::numeric)::float8 AS cost
        FROM computation
        WHERE id = {_needed_by("asked.id")} AND (finished_at IS NULL OR finished_at > request.created_at)
    ) AS whole
    WHERE asked.state = 'open' AND NOT whole.failed
) AS wanted"""

# The owner with the least recent use of the workers goes first, starting with their cheapest request.
TURN = "used, cost, request_id, computation_id"
IN_TURN = f"(SELECT *, {use_by('wanted.owner')} AS used FROM {WANTED} ORDER BY {TURN} OFFSET 0) AS wanted"

# The tasks of a wanted computation that this worker could start now.
STARTABLE = f"""
FROM task WHERE task.computation_id = wanted.computation_id AND task.state = 'queued'
AND (task.disk_full_at IS NULL OR task.disk_full_at < now() - interval '10 seconds')
AND (SELECT revision FROM schema_revision) = '{HEAD}'
AND (SELECT algorithm_version FROM computation WHERE id = wanted.computation_id) = {ALGORITHM_VERSION}
AND (SELECT bool_and(state = 'done' OR id = wanted.computation_id)
    FROM computation WHERE id = {_needed_by("wanted.computation_id")})
"""
