"""Find the code that runs a task, among the modules of `lotfit_workers.jobs`."""

import pkgutil
from importlib import import_module

from pydantic import TypeAdapter

from lotfit.store.queue.finishing import Outcome
from lotfit_workers import jobs
from lotfit_workers.jobs.shared.task import Task

_MODULES = {
    found.name: import_module(f"{jobs.__name__}.{found.name}")
    for found in pkgutil.iter_modules(jobs.__path__)
    if not found.ispkg
}
_SPECS = {kind: TypeAdapter(module.SPEC) for kind, module in _MODULES.items()}


def run_stage(task: Task) -> Outcome:
    claim = task.claim
    return _MODULES[claim.kind].STAGES[claim.stage](task, _SPECS[claim.kind].validate_python(claim.spec))
