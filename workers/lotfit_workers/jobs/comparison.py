"""Score the folds of several fits against one another."""

from lotfit.query.held_out import score_comparison
from lotfit.specs.comparison import ComparisonSpec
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
    require_memory(
        _COPIES * 8 * len(spec.models) * len(data.total),
        f"Comparing {len(spec.models)} fits on {len(data.total):,} rows of data",
        "Compare fewer fits at a time",
    )
    records = score_comparison(
        spec, data, lambda key: load_arrays(task.connection, find_computation(task.connection, key).id)
    )
    own_id = task.claim.computation_id
    return Outcome(write=lambda to: copy_records(to, "held_out_score", records, computation_id=own_id))


SPEC = ComparisonSpec
STAGES = {"start": start}
