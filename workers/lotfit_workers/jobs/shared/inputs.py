"""A task's inputs. The latest few are kept, as a process often takes several tasks of one computation."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from lotfit.model.assembly import Model
from lotfit.model.grammar import Grammar
from lotfit.model.observations import Observations
from lotfit.model.space.hypotheses import Space, Terms
from lotfit.specs.base import Digest, Key
from lotfit.specs.fit import ModelSpec
from lotfit.specs.space import SearchSpec
from lotfit.store.data.content import load_grammar, load_observations
from lotfit.store.packing import Arrays
from lotfit.store.results.computations import find_computation
from lotfit.store.results.spaces import load_space
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.density import focus_on_posterior
from lotfit_workers.inference.intervals import Fitted
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.inference.posterior import Geometry
from lotfit_workers.jobs.shared.task import Task

T = TypeVar("T")

_KEPT_OF_EACH = 2
_recent: dict[str, dict[Hashable, Any]] = {}


def remembered(kind: str, key: Hashable, make: Callable[[], T]) -> T:
    kept = _recent.setdefault(kind, {})
    if key not in kept and len(kept) == _KEPT_OF_EACH:
        del kept[next(iter(kept))]
    kept[key] = kept.pop(key) if key in kept else make()
    return kept[key]


def grammar(task: Task, digest: Digest, data: Digest | None = None) -> Grammar:
    return load_grammar(task.connection, digest, data=data)


def model(task: Task, spec: ModelSpec) -> Model:
    return components(task, spec).model


def components(task: Task, spec: ModelSpec) -> Components:
    key = spec.grammar, spec.data, str(spec.named), spec.parts.model_dump_json()
    return remembered(
        "components", key, lambda: Components(spec.model(grammar(task, spec.grammar, spec.data)))
    )


def observations(task: Task, digest: Digest) -> Observations:
    return remembered("data", digest, lambda: load_observations(task.connection, digest))


def training_data(task: Task, spec: ModelSpec) -> Observations:
    """The participants are not in the stored order, so results must go by their names."""
    covariates = [covariate.values for covariate in spec.parts.covariates]
    return remembered(
        "training",
        spec.model_dump_json(),
        lambda: spec.training(observations(task, spec.data)).by_content(covariates),
    )


def first_space_id(task: Task, spec: ModelSpec) -> int:
    """Return the space that the computation starts from."""
    space_id = find_computation(task.connection, spec.space).space_id
    assert space_id is not None, "a task starts only when all that it needs has finished"
    return space_id


def search(task: Task, key: Key) -> SearchSpec:
    return SearchSpec.model_validate(find_computation(task.connection, key).spec)


def own_space_id(task: Task) -> int:
    assert task.claim.space_id is not None, "an earlier stage sets it"
    return task.claim.space_id


def space(task: Task, spec: ModelSpec, space_id: int) -> Space:
    key, grammar = _space_key(task, spec, space_id), model(task, spec).grammar
    return remembered("space", key, lambda: load_space(task.connection, space_id, grammar))


def terms(task: Task, spec: ModelSpec, space_id: int) -> Terms:
    return space(task, spec, space_id).terms


def likelihood_over(task: Task, spec: ModelSpec, given: Terms) -> Likelihood:
    return make_likelihood(model(task, spec), given, training_data(task, spec))


def likelihood(task: Task, spec: ModelSpec, space_id: int) -> Likelihood:
    key = _space_key(task, spec, space_id), spec.model_dump_json(exclude={"seed", "sampling", "intervals"})
    return remembered("likelihood", key, lambda: likelihood_over(task, spec, terms(task, spec, space_id)))


def geometry(arrays: Arrays) -> Geometry:
    return Geometry(*(arrays[name] for name in Geometry._fields))


def fitted(task: Task, spec: ModelSpec, arrays: Arrays) -> Fitted:
    """Return the posterior in the computation's own space. `arrays` hold its geometry."""
    space_id = own_space_id(task)
    own = likelihood(task, spec, space_id)
    focus_on_posterior(own, components(task, spec), geometry(arrays))
    data = training_data(task, spec)
    return Fitted(own, terms(task, spec, space_id), data, components(task, spec), geometry(arrays))


def _space_key(task: Task, spec: ModelSpec, space_id: int) -> Hashable:
    # An id alone could repeat, in a store restored from a backup.
    # A space may serve several datasets, but its grammar is applied to one.
    applied = model(task, spec).universe.shapes_rules and spec.data
    return space_id, applied, spec.space if space_id == first_space_id(task, spec) else task.claim.key
