"""A fit: find the mode, refine and measure the space, and run the chains until they converge."""

from dataclasses import replace
from functools import partial

import numpy as np

from lotfit.query.warnings import Convergence
from lotfit.specs.fit import FitNotes, FitSpec, Sampling, values_a_draw
from lotfit.specs.settings import MIN_PARTICIPANTS, most_draws
from lotfit.store.copying import copy_records
from lotfit.store.packing import Arrays
from lotfit.store.queue.finishing import Outcome, Stage
from lotfit.store.results import computations
from lotfit.store.results.spaces import store_space
from lotfit_workers.inference.clustering import cluster
from lotfit_workers.inference.converging import next_sampling
from lotfit_workers.inference.density import density_to_sample
from lotfit_workers.inference.drawing import Generalising
from lotfit_workers.inference.fitting import new_chain, prefixed, run_chain, unprefixed
from lotfit_workers.inference.intervals import Fitted
from lotfit_workers.jobs.shared import inputs, optimising
from lotfit_workers.jobs.shared.measuring import measuring
from lotfit_workers.jobs.shared.optimising import Optimum
from lotfit_workers.jobs.shared.reporting import BY_PARTICIPANT, CHOSEN, Sampled
from lotfit_workers.jobs.shared.task import Task

# The share of the progress bar that measuring the space takes, and where the first draws end.
_MEASURING_SHARE, _SAMPLED = 0.1, 0.95


def start(task: Task, spec: FitSpec) -> Outcome:
    shorter = computations.find_shorter_fit(task.connection, task.claim.computation_id)
    if shorter is None:
        return optimising.start(task, spec, partial(_begin_measuring, task, spec))
    assert shorter.space_id is not None, "a finished fit has a space"
    arrays = computations.load_arrays(task.connection, shorter.id)
    notes = FitNotes.model_validate(shorter.notes)
    space = inputs.space(task, spec, shorter.space_id)
    stage = _measuring_stage(spec, measuring(task, spec, space, arrays["map_values"]).tasks)
    return Outcome(arrays=arrays, notes=notes, space_id=shorter.space_id, next_stage=stage)


def refit(task: Task, spec: FitSpec) -> Outcome:
    return optimising.refit(task, spec, partial(_begin_measuring, task, spec))


def _begin_measuring(task: Task, spec: FitSpec, optimum: Optimum) -> Outcome:
    mode = optimum.mode
    refined = optimum.refined and optimum.refined(
        inputs.model(task, spec).central_learner(mode.map_values).theta
    )
    space = inputs.space(task, spec, inputs.first_space_id(task, spec)) if refined is None else refined
    return Outcome(
        write=None if refined is None else lambda to: store_space(to, task.claim.computation_id, space),
        arrays={"map_values": mode.map_values, **mode.geometry._asdict()},
        notes=optimum.notes.model_copy(update={"has_rival_mode": mode.has_rival}),
        next_stage=_measuring_stage(spec, measuring(task, spec, space, mode.map_values).tasks),
    )


def _measuring_stage(spec: FitSpec, tasks: int) -> Stage:
    done = optimising.REFINING_SHARE if spec.refine else 0.03
    if not tasks:
        return Stage("widen", 1, None, (done, done))
    return Stage("measure", tasks, "widen", (done, done + _MEASURING_SHARE))


def _own_arrays(task: Task) -> Arrays:
    return computations.load_arrays(task.connection, task.claim.computation_id)


def _earlier_results(task: Task) -> list[Arrays]:
    own_id, stage = task.claim.computation_id, task.claim.stage_number - 1
    return list(computations.load_task_results(task.connection, own_id, stage))


def measure(task: Task, spec: FitSpec) -> Outcome:
    space = inputs.space(task, spec, inputs.own_space_id(task))
    return measuring(task, spec, space, _own_arrays(task)["map_values"]).run(task, task.claim.position)


def widen(task: Task, spec: FitSpec) -> Outcome:
    """Work out how the draws are to generalise. That depends on no draw, so it is done once."""
    arrays, results = dict(_own_arrays(task)), _earlier_results(task)
    fitted, map_values = inputs.fitted(task, spec, arrays), arrays["map_values"]
    measured = measuring(task, spec, inputs.space(task, spec, inputs.own_space_id(task)), map_values)
    coverage = measured.coverage_records(results)
    sum_errors = [result["sum_error"] for result in results if "sum_error" in result]
    arrays |= prefixed(CHOSEN, Generalising.of(fitted, map_values, spec.intervals, sum_errors).arrays())
    if len(fitted.data.participants) >= MIN_PARTICIPANTS:
        arrays |= _over_participants(fitted, spec, map_values, sum_errors)
    done = (optimising.REFINING_SHARE if spec.refine else 0.03) + _MEASURING_SHARE * bool(measured.tasks)
    shorter = computations.load_shorter_chains(task.connection, task.claim.computation_id)
    return replace(
        _sampling(spec.sampling, shorter, done),
        write=lambda to: copy_records(to, "coverage", coverage, computation_id=task.claim.computation_id),
        arrays=arrays,
    )


def _over_participants(fitted: Fitted, spec: FitSpec, map_values: np.ndarray, sum_errors: list) -> Arrays:
    """Return what `difference` and the clustered columns need, whatever the fit's own intervals are."""
    people = fitted.data.participants
    clustering = cluster(fitted.likelihood, fitted.layout, fitted.geometry, len(people))
    arrays = {**clustering._asdict(), "participants": np.array(people)}
    if sum_errors:
        moved = fitted.layout.model.population.reported(
            np.array(list(map(fitted.density.estimates, sum_errors)))
        )
        arrays["prior_variance"] = clustering.prior_variance + moved.var(axis=0, ddof=1)
    if spec.intervals != "participants":
        arrays |= prefixed(
            BY_PARTICIPANT, Generalising.of(fitted, map_values, "participants", sum_errors).arrays()
        )
    return arrays


def _sampling(sampling: Sampling, chains: list[Arrays], done: float) -> Outcome:
    """Start a round of sampling, which goes on from the states of these chains if there are any."""
    states = {
        name: array for at, state in enumerate(chains) for name, array in prefixed(f"{at}_", state).items()
    }
    stage = Stage("sample", sampling.chains, "summarise", (done, _SAMPLED))
    return Outcome(result=states, notes=FitNotes(sampling=sampling), next_stage=stage)


def _current_sampling(task: Task) -> Sampling:
    return Sampling.model_validate(task.claim.notes["sampling"])


def sample(task: Task, spec: FitSpec) -> Outcome:
    sampling, number = _current_sampling(task), task.claim.position
    likelihood = inputs.likelihood(task, spec, inputs.own_space_id(task))
    density = density_to_sample(likelihood, inputs.components(task, spec), inputs.geometry(_own_arrays(task)))
    chain = new_chain(spec.seed, sampling, density, number)
    if saved := task.resume() or unprefixed(f"{number}_", _earlier_results(task)[0]):
        chain.restore(saved)
    run_chain(chain, sampling, lambda progress: task.report(progress, chain.state))
    return Outcome(result=chain.state())


def summarise(task: Task, spec: FitSpec) -> Outcome:
    sampling = _current_sampling(task)
    sampled = Sampled(task, spec, _own_arrays(task), _earlier_results(task))
    checked = [
        Convergence(estimate.title, estimate.r_hat, estimate.ess_bulk, estimate.ess_tail)
        for estimate in sampled.estimates
    ]
    storable = most_draws(sampling.chains, values_a_draw(sampled.model, sampled.fitted.data))
    further = next_sampling(sampling, checked, sampled.divergences, storable)
    if further is None:
        return sampled.outcome()
    # Draws from before a divergence may lack part of the posterior, so shorter steps start afresh.
    return _sampling(further, sampled.chains if further.draws > sampling.draws else [], _SAMPLED)


SPEC = FitSpec
STAGES = {
    "start": start,
    "refit": refit,
    "measure": measure,
    "widen": widen,
    "sample": sample,
    "summarise": summarise,
}
