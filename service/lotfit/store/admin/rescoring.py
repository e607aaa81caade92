"""Work out afresh the noise ceilings and warnings of stored results, after an upgrade.

Both follow from what else is stored, so old fits get today's definitions, and keep their draws.
"""

from functools import lru_cache, partial

import numpy as np

from lotfit.model.metrics import noise_ceiling
from lotfit.model.observations import Observations
from lotfit.query.held_out import POOLED
from lotfit.specs.comparison import ComparisonSpec
from lotfit.store.data.content import load_observations
from lotfit.store.database import Connection, with_named_rows
from lotfit.store.results.warnings import store_warnings

_FINISHED = """
SELECT id, kind, spec, data_digest FROM lotfit_private.computation
WHERE state = 'done' AND kind IN ('fit', 'comparison') ORDER BY data_digest
"""
_SET_CEILING = "UPDATE lotfit_private.{} SET noise_ceiling = %s WHERE computation_id = %s"

# Each resumes from its checkpoint, and the interrupted attempt is not counted.
_REQUEUE = """
UPDATE lotfit_private.task
SET state = 'queued', claim = NULL, lease_seconds = NULL, heartbeat_at = NULL,
    attempts = greatest(attempts - 1, 0)
WHERE state = 'running'
"""


def requeue_running_tasks(connection: Connection) -> None:
    connection.execute(_REQUEUE)


def rescore(connection: Connection) -> None:
    # A worker of the older lotfit must not finish a task by the old definitions.
    requeue_running_tasks(connection)
    connection.execute("DELETE FROM lotfit_private.warning")
    observations = lru_cache(maxsize=1)(partial(load_observations, connection))
    with with_named_rows(connection):
        for done in connection.execute(_FINISHED).fetchall():
            data = observations(done.data_digest)
            if done.kind == "fit":
                connection.execute(_SET_CEILING.format("score"), [_ceiling(data), done.id])
                store_warnings(connection, done.id, data)
            else:
                _rescore_folds(connection, done.id, ComparisonSpec.model_validate(done.spec), data)


def _rescore_folds(
    connection: Connection, computation_id: int, spec: ComparisonSpec, data: Observations
) -> None:
    statement, fold = _SET_CEILING.format("held_out_score") + " AND fold = %s", spec.partition.assign(data)
    for number in (POOLED, *range(spec.partition.folds)):
        held_out = data if number == POOLED else data.select(np.flatnonzero(fold == number))
        connection.execute(statement, [_ceiling(held_out), computation_id, number])


def _ceiling(data: Observations) -> float | None:
    if data.are_ratings:
        return None
    yes, total = data.counts
    return noise_ceiling(yes[total > 0], total[total > 0])
