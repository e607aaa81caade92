"""A task's inputs. The latest few are kept, since a process tends to take several tasks of one job."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from lotfit.model.folds import assign_folds
from lotfit.model.grammar import Grammar
from lotfit.model.learner import FITTED
from lotfit.model.observations import Observations
from lotfit.model.space import Space, Terms
from lotfit.store import results, spaces
from lotfit.store.packing import unpack_observations
from lotfit_workers.fitting.likelihood import Likelihood
from lotfit_workers.fitting.parameters import Parameters
from lotfit_workers.fitting.posterior import Geometry
from lotfit_workers.search.found import digests_of
from lotfit_workers.search.program import Interpreter
from lotfit_workers.task import Task

T = TypeVar("T")

_KEPT_OF_EACH = 2
_recent: dict[str, dict[Hashable, Any]] = {}


def _remembered(kind: str, key: Hashable, make: Callable[[], T]) -> T:
    kept = _recent.setdefault(kind, {})
    if key not in kept and len(kept) == _KEPT_OF_EACH:
        del kept[next(iter(kept))]
    kept[key] = kept.pop(key) if key in kept else make()
    return kept[key]


def grammar(task: Task) -> Grammar:
    return spaces.load_grammar_text(task.connection, task.spec["grammar"])


def interpreter(task: Task) -> Interpreter:
    return _remembered("interpreter", task.spec["grammar"], lambda: Interpreter(grammar(task)))


def parameters(task: Task) -> Parameters:
    key = task.spec["grammar"], str(task.spec["noise"])
    return _remembered("parameters", key, lambda: Parameters(grammar(task), task.spec["noise"]))


def all_observations(task: Task) -> Observations:
    digest = task.spec["data"]
    return _remembered(
        "data", digest, lambda: unpack_observations(spaces.load_content(task.connection, digest))
    )


def observations(task: Task) -> Observations:
    """Return what the task may learn from: for a fold, the rest of the data."""
    data, holdout = all_observations(task), task.spec.get("holdout")
    if not holdout:
        return data
    return data.select(
        assign_folds(data, holdout["by"], holdout["folds"], holdout["seed"]) != holdout["fold"]
    )


def space(task: Task, space_id: int) -> Space:
    return spaces.load_space(task.connection, space_id, grammar(task))


def _space_key(task: Task, space_id: int) -> Hashable:
    # Ids alone could repeat, in a store restored from a backup.
    return space_id, task.spec.get("space"), task.claim.key if task.spec.get("refine") else None


def terms(task: Task, space_id: int) -> Terms:
    return _remembered("terms", _space_key(task, space_id), lambda: space(task, space_id).terms)


def sorted_digests(task: Task, space_id: int) -> np.ndarray:
    return _remembered(
        "digests", (space_id, task.claim.key), lambda: np.sort(digests_of(space(task, space_id)))
    )


def fixed_alpha(task: Task) -> float | None:
    alpha = task.spec["noise"]["alpha"]
    return None if alpha == FITTED else alpha


def likelihood_over(task: Task, given: Terms) -> Likelihood:
    data = observations(task)
    made = Likelihood(given, data.example_sets, *data.counts, fixed_alpha(task))
    made.before_each_evaluation = task.check
    return made


def likelihood(task: Task, space_id: int) -> Likelihood:
    key = _space_key(task, space_id), task.spec["data"], str(task.spec.get("holdout")), fixed_alpha(task)
    found = _remembered("likelihood", key, lambda: likelihood_over(task, terms(task, space_id)))
    found.before_each_evaluation = task.check
    return found


def own_space_id(task: Task) -> int:
    assert task.claim.space_id is not None, "an earlier stage sets it"
    return task.claim.space_id


def map_and_geometry(task: Task) -> tuple[np.ndarray, Geometry]:
    arrays = results.load_job_arrays(task.connection, task.claim.job_id)
    return arrays["map_values"], Geometry(*(arrays[name] for name in Geometry._fields))


def prefixed(prefix: str, arrays: Any) -> dict[str, np.ndarray]:
    return {prefix + name: array for name, array in arrays.items()}


def unprefixed(prefix: str, arrays: Any) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
