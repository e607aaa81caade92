"""The first stages of a fit or a fold: find the mode, and if asked, refine the space around it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lotfit.model.space.hypotheses import Space, Terms
from lotfit.specs.fit import FitNotes, ModelSpec, ModeSpec, Refining, Round
from lotfit.specs.space import SearchSpec
from lotfit.store.queue.finishing import Outcome, Stage
from lotfit.store.results.computations import find_computation, load_arrays
from lotfit.store.results.spaces import space_arrays
from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.inference.mode import Mode, find_mode
from lotfit_workers.inference.search import refinement
from lotfit_workers.inference.search.found import Found
from lotfit_workers.jobs.shared import inputs
from lotfit_workers.jobs.shared.inputs import STARTS
from lotfit_workers.jobs.shared.task import Task, prefixed, unprefixed
from lotfit_workers.jobs.shared.tree_chains import Chains, just_found, search_batch

# The share of a refined fit's progress bar that the rounds take.
REFINING_SHARE = 0.4


class Optimum(NamedTuple):
    """The final mode, with its likelihood and its space's terms. `refined` is that space if it is new."""

    mode: Mode
    likelihood: Likelihood
    terms: Terms
    notes: FitNotes = FitNotes()
    refined: Space | None = None


Conclude = Callable[[Optimum], Outcome]


def chains_at(task: Task, spec: ModelSpec, estimates: np.ndarray, round_number: int) -> Chains:
    """Describe a search like the one that made the first space, but under these estimates."""
    first, model = find_computation(task.connection, spec.space).spec, inputs.model(task, spec)
    return Chains.of(SearchSpec.model_validate(first), model.central_learner(estimates), round_number)


def start(task: Task, spec: ModeSpec, conclude: Conclude) -> Outcome:
    space_id = inputs.first_space_id(task, spec)
    likelihood, components = inputs.likelihood(task, spec, space_id), inputs.components(task, spec)
    mode = find_mode(likelihood, components, inputs.generator(spec, STARTS))
    if spec.refine:
        return _next_round(task, spec, mode, inputs.space(task, spec, space_id), [])
    optimum = Optimum(mode, likelihood, inputs.terms(task, spec, space_id))
    return replace(conclude(optimum), space_id=space_id)


def search(task: Task, spec: ModeSpec) -> Outcome:
    return search_batch(task, _round_chains(task, spec, *_so_far(task)), _refining(spec).keep)


def refit(task: Task, spec: ModeSpec, conclude: Conclude) -> Outcome:
    (before, rounds), components = _so_far(task), inputs.components(task, spec)
    space = _grown_space(task, spec, before)
    likelihood = inputs.likelihood_over(task, spec, space.terms)
    mode = find_mode(likelihood, components, inputs.generator(spec, STARTS), before)
    people = len(inputs.training_data(task, spec).participants)
    shift = refinement.largest_shift(
        before, mode, likelihood, components, people, inputs.generator(spec, STARTS)
    )
    rounds, settled = [*rounds, Round(hypotheses=len(space), shift=shift)], shift <= refinement.SETTLED
    if not settled and len(rounds) < _refining(spec).rounds:
        return _next_round(task, spec, mode, space, rounds)
    return conclude(Optimum(mode, likelihood, space.terms, FitNotes(rounds=rounds, settled=settled), space))


def _refining(spec: ModeSpec) -> Refining:
    assert spec.refine, "only a computation that refines has these stages"
    return spec.refine


def _so_far(task: Task) -> tuple[np.ndarray, list[Round]]:
    """Return the latest MAP, and the rounds that are done."""
    notes = FitNotes.model_validate(task.claim.notes)
    return np.array(notes.map_values), notes.rounds or []


def _round_chains(task: Task, spec: ModeSpec, estimates: np.ndarray, rounds: list[Round]) -> Chains:
    return replace(chains_at(task, spec, estimates, len(rounds) + 1), steps=_refining(spec).steps)


def _next_round(task: Task, spec: ModeSpec, mode: Mode, space: Space, rounds: list[Round]) -> Outcome:
    share, tasks = (
        REFINING_SHARE / _refining(spec).rounds,
        _round_chains(task, spec, mode.map_values, rounds).tasks,
    )
    return Outcome(
        arrays=prefixed("space_", space_arrays(space)),
        notes=FitNotes(rounds=rounds, map_values=mode.map_values.tolist()),
        next_stage=Stage("search", tasks, "refit", (share * len(rounds), share * (len(rounds) + 1))),
    )


def _grown_space(task: Task, spec: ModeSpec, estimates: np.ndarray) -> Space:
    def last_rounds_space() -> Space:
        # Loaded afresh for each use, since it is too large to hold beside the next one.
        arrays = load_arrays(task.connection, task.claim.computation_id)
        return Space(inputs.model(task, spec).grammar, **unprefixed("space_", arrays))

    def candidates() -> Iterator[Found]:
        yield Found.of_space(last_rounds_space())
        yield from just_found(task)

    chains = chains_at(task, spec, estimates, 0)
    merit = refinement.Merit(last_rounds_space(), chains.learner, chains.stimuli)
    first = inputs.space(task, spec, inputs.first_space_id(task, spec))
    return refinement.grow(first, candidates(), merit, _refining(spec).size)
