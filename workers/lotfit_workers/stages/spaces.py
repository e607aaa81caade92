"""The stages that make a space: enumerate it, or search, merge and measure its coverage."""

from collections.abc import Iterator

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.grammar import is_searched
from lotfit.model.learner import unexplained
from lotfit.model.space import Space
from lotfit.store import results
from lotfit.store.finishing import Outcome, Stage
from lotfit.store.spaces import store_space
from lotfit_workers.search.found import Found
from lotfit_workers.stages import inputs
from lotfit_workers.stages.tree_chains import SEARCH, Chains, coverage_batch, gather, search_batch
from lotfit_workers.task import Task


def _chains(task: Task) -> Chains:
    spec = task.spec
    theta = np.array(spec["theta"]) if spec["theta"] else inputs.grammar(task).initial_theta
    return Chains(spec["example_sets"], theta, spec["alpha"], spec["steps"], spec["seed"], (SEARCH, 0))


def start(task: Task) -> Outcome:
    grammar = inputs.grammar(task)
    if is_searched(grammar):
        return Outcome(next_stage=Stage("search", _chains(task).tasks, "merge", (0.0, 0.85)))
    space = Space.enumerate(grammar)
    return Outcome(write=lambda to: store_space(to, task.claim.job_id, space))


def search(task: Task) -> Outcome:
    return search_batch(task, _chains(task), task.spec["keep"])


def just_found(task: Task) -> Iterator[Found]:
    """Yield what each task of the previous stage found."""
    for part in results.load_task_results(task.connection, task.claim.job_id, task.claim.stage_number - 1):
        yield Found(**part)


def merge(task: Task) -> Outcome:
    space = gather(just_found(task)).to_space(inputs.grammar(task))
    if not len(space) and task.spec["alpha"] == 1:
        raise unexplained(task.spec["example_sets"][0])
    if not len(space):
        raise GrammarError(
            "The search found no hypothesis with a non-empty set. Try `lotfit grammar sample`."
        )
    stage = Stage("coverage", _chains(task).for_coverage().tasks, None, (0.9, 1.0))
    return Outcome(write=lambda to: store_space(to, task.claim.job_id, space), next_stage=stage)


def measure(task: Task) -> Outcome:
    return coverage_batch(task, _chains(task).for_coverage(), task.claim.position, inputs.own_space_id(task))
