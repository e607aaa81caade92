"""Work out afresh the scores and warnings of stored results, after an upgrade.

Both follow from what else is stored, so old fits get today's definitions, and keep their draws.
"""

from functools import lru_cache, partial

import numpy as np

from lotfit.model import metrics
from lotfit.model.observations import Observations
from lotfit.query.held_out import score_comparison
from lotfit.specs.base import Key
from lotfit.specs.comparison import ComparisonSpec
from lotfit.store.copying import copy_records
from lotfit.store.data.content import load_observations
from lotfit.store.database import Connection, with_named_rows
from lotfit.store.packing import Arrays, float_array, unpack
from lotfit.store.results.warnings import store_warnings

_FINISHED = """
SELECT id, kind, spec, data_digest FROM lotfit_private.computation
WHERE state = 'done' AND kind IN ('fit', 'comparison') ORDER BY data_digest
"""
_SCORES = "SELECT stage, log_score FROM lotfit_private.score WHERE computation_id = %s"
_PREDICTIONS = """
SELECT array_send(p_initial) AS initial, array_send(p_map) AS map
FROM lotfit_private.prediction WHERE computation_id = %s ORDER BY position
"""
_SET_SCORES = """
UPDATE lotfit_private.score
SET log_likelihood = %(log_likelihood)s, r2_cells = %(r2_cells)s, r2_binned = %(r2_binned)s,
    noise_ceiling = %(noise_ceiling)s, baseline = %(baseline)s
WHERE computation_id = %(id)s AND stage = %(stage)s
"""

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
                _rescore_fit(connection, done.id, data)
                store_warnings(connection, done.id, data)
            else:
                _rescore_folds(connection, done.id, ComparisonSpec.model_validate(done.spec), data)


def _rescore_fit(connection: Connection, computation_id: int, data: Observations) -> None:
    """The log score stays, since only the model can give the joint probability of a person's answers."""
    choices = data.universe.choices
    _, hits, total = data.cells
    baseline = metrics.constant_log_scores(choices, data.hits, data.total, data.total > 0).sum() / total.sum()
    predictions = connection.execute(_PREDICTIONS, [computation_id], binary=True).fetchall()
    for stage, log_score in connection.execute(_SCORES, [computation_id]).fetchall():
        p = data.in_cells(np.array([float_array(getattr(row, stage)) for row in predictions]))
        scores = metrics.score_cells(choices, p, hits, total, log_score * total.sum(), data.are_ratings)
        connection.execute(
            _SET_SCORES, {**scores, "baseline": float(baseline), "id": computation_id, "stage": stage}
        )


def _rescore_folds(
    connection: Connection, computation_id: int, spec: ComparisonSpec, data: Observations
) -> None:
    def arrays_of(key: Key) -> Arrays:
        query = "SELECT arrays FROM lotfit_private.computation WHERE key = %s"
        return unpack(connection.execute(query, [key], binary=True).fetchall()[0].arrays)

    records = score_comparison(spec, data, arrays_of)
    connection.execute(
        "DELETE FROM lotfit_private.held_out_score WHERE computation_id = %s", [computation_id]
    )
    copy_records(connection, "held_out_score", records, computation_id=computation_id)
