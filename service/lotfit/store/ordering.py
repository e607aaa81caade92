"""Which jobs are wanted, which can run, and whose turn it is, as pieces of SQL.

The queue fills and empties faster than its statistics follow, and a plan made for an empty queue
can take cubic time on a full one. So these pieces leave the planner no choice of joins: each is a
lateral subquery or an array, and OFFSET 0 keeps it from being flattened.
"""

from lotfit.store.schema import HEAD
from lotfit.version import ALGORITHM_VERSION

# Use is forgotten with a time constant of two minutes.
DECAYED_USE = "usage.seconds * exp(greatest(extract(epoch FROM usage.counted_at - now())::float8 / 120, -50))"


def use_by(owner: str) -> str:
    return f"coalesce((SELECT {DECAYED_USE} FROM usage WHERE usage.owner = {owner}), 0)"


def _needed_by(job_id: str) -> str:
    return f"ANY (ARRAY(SELECT needed_id FROM job_need WHERE job_need.job_id = {job_id}))"


# A row for each open job and each live request that rests on it. A request costs all that was left
# to compute when it was made, its search and its folds included.
WANTED = f"""(
    SELECT unnest(whole.open) AS job_id, asked.id AS asked_id, request.id AS request_id, request.owner,
        whole.cost
    FROM job AS asked
    CROSS JOIN LATERAL (
        SELECT id, owner, created_at FROM request WHERE job_id = asked.id AND NOT cancelled OFFSET 0
    ) AS request
    CROSS JOIN LATERAL (
        SELECT array_agg(id) FILTER (WHERE state = 'open') AS open, bool_or(state = 'failed') AS failed,
            sum(cost::numeric)::float8 AS cost
        FROM job
        WHERE id = {_needed_by("asked.id")} AND (finished_at IS NULL OR finished_at > request.created_at)
    ) AS whole
    WHERE asked.state = 'open' AND NOT whole.failed
) AS wanted"""

# Whoever has had least of the workers lately goes first, and of their requests the smallest.
TURN = "used, cost, request_id, job_id"
IN_TURN = f"(SELECT *, {use_by('wanted.owner')} AS used FROM {WANTED} ORDER BY {TURN} OFFSET 0) AS wanted"

# The tasks of a wanted job that this worker could start now.
STARTABLE = f"""
FROM task WHERE task.job_id = wanted.job_id AND task.state = 'queued'
AND (SELECT revision FROM schema_revision) = '{HEAD}'
AND (SELECT algorithm_version FROM job WHERE id = wanted.job_id) = {ALGORITHM_VERSION}
AND (SELECT bool_and(state = 'done' OR id = wanted.job_id) FROM job WHERE id = {_needed_by("wanted.job_id")})
"""
