"""Score the folds of several fits against one another."""

import numpy as np

from lotfit.model.folds import units
from lotfit.model.metrics import cell_log_scores
from lotfit.query.held_out import score_models
from lotfit.specs.comparison import ComparisonSpec
from lotfit.store import tables
from lotfit.store.copying import copy_records
from lotfit.store.queue.finishing import Outcome
from lotfit.store.results.computations import find_computation, load_arrays
from lotfit_workers.inference.memory import require_memory
from lotfit_workers.jobs.shared import inputs
from lotfit_workers.jobs.shared.task import Task

# How often scoring holds the predictions at once, in one form or another.
_COPIES = 6


def start(task: Task, spec: ComparisonSpec) -> Outcome:
    data = inputs.observations(task, spec.data)
    fold = spec.partition.assign(data)
    require_memory(
        _COPIES * 8 * len(spec.models) * len(fold),
        f"Comparing {len(spec.models)} fits on {len(fold):,} rows of data",
        "Compare fewer fits at a time",
    )
    p_yes, log_scores = np.empty((2, len(spec.models), len(fold)))
    for model, keys in enumerate(spec.models):
        for number, key in enumerate(keys):
            arrays, rows = (
                load_arrays(task.connection, find_computation(task.connection, key).id),
                fold == number,
            )
            p_yes[model, rows] = arrays["p_yes"].ravel()[data.cell[rows]]
            if "log_scores" in arrays:
                log_scores[model, rows] = arrays["log_scores"]
            else:
                log_scores[model, rows] = cell_log_scores(
                    p_yes[model, rows], data.yes[rows], data.total[rows]
                )
    records = score_models(
        data, p_yes, log_scores, fold, units(data, spec.partition.by, spec.partition.groups)[1]
    )
    own_id = task.claim.computation_id
    return Outcome(write=lambda to: copy_records(to, tables.held_out_score, records, computation_id=own_id))


SPEC = ComparisonSpec
STAGES = {"start": start}
