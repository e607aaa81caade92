"""A fit: find the mode, refine the space if asked, run one chain in each task, and summarise."""

from functools import partial

import numpy as np

from lotfit.model.metrics import score_cells
from lotfit.model.predictor import Predictor
from lotfit.model.space.hypotheses import Space
from lotfit.query.learning import leading_hypotheses
from lotfit.specs.fit import FitNotes, FitSpec
from lotfit.store import tables
from lotfit.store.copying import copy_records
from lotfit.store.database import Connection
from lotfit.store.packing import Arrays, pack
from lotfit.store.queue.finishing import Outcome, Stage
from lotfit.store.results import computations
from lotfit.store.results.spaces import store_space
from lotfit.store.results.warnings import store_warnings
from lotfit_workers.inference.clustering import cluster
from lotfit_workers.inference.density import density_to_sample, focus_on_posterior
from lotfit_workers.inference.estimates import posterior_predictions, shortfall, summarise_draws
from lotfit_workers.inference.mode import is_running_away
from lotfit_workers.inference.posterior import Geometry
from lotfit_workers.inference.samplers.chain import Chain
from lotfit_workers.jobs.shared import inputs, optimising, participants
from lotfit_workers.jobs.shared.measuring import measuring
from lotfit_workers.jobs.shared.optimising import Optimum
from lotfit_workers.jobs.shared.sampling import new_chain, run_chain
from lotfit_workers.jobs.shared.task import Task

_LEADERS = 3


def start(task: Task, spec: FitSpec) -> Outcome:
    shorter = computations.find_shorter_fit(task.connection, task.claim.computation_id)
    if shorter is None:
        return optimising.start(task, spec, partial(_begin_sampling, task, spec))
    assert shorter.space_id is not None, "a finished fit has a space"
    arrays = computations.load_arrays(task.connection, shorter.id)
    notes = FitNotes.model_validate(shorter.notes)
    stage = _sampling_stage(task, spec, inputs.space(task, spec, shorter.space_id), arrays["map_values"])
    return Outcome(arrays=arrays, notes=notes, space_id=shorter.space_id, next_stage=stage)


def refit(task: Task, spec: FitSpec) -> Outcome:
    return optimising.refit(task, spec, partial(_begin_sampling, task, spec))


def _begin_sampling(task: Task, spec: FitSpec, optimum: Optimum) -> Outcome:
    mode, components = optimum.mode, inputs.components(task, spec)
    refined = optimum.refined and optimum.refined(components.model.central_learner(mode.map_values).theta)
    space = inputs.space(task, spec, inputs.first_space_id(task, spec)) if refined is None else refined
    found = {
        "has_rival_mode": mode.has_rival,
        "is_running_away": is_running_away(components, mode.map_values),
    }
    return Outcome(
        write=None if refined is None else lambda to: store_space(to, task.claim.computation_id, space),
        arrays={"map_values": mode.map_values, **mode.geometry._asdict()},
        notes=optimum.notes.model_copy(update=found),
        next_stage=_sampling_stage(task, spec, space, mode.map_values),
    )


def _sampling_stage(task: Task, spec: FitSpec, space: Space, map_values: np.ndarray) -> Stage:
    """The sampling chains come first, and after them the tasks that measure the space at the MAP."""
    tasks = spec.sampling.chains + measuring(task, spec, space, map_values).tasks
    return Stage("sample", tasks, "summarise", (optimising.REFINING_SHARE if spec.refine else 0.03, 0.95))


def _map_and_geometry(task: Task) -> tuple[np.ndarray, Geometry]:
    arrays = computations.load_arrays(task.connection, task.claim.computation_id)
    return arrays["map_values"], Geometry(*(arrays[name] for name in Geometry._fields))


def sample(task: Task, spec: FitSpec) -> Outcome:
    (map_values, geometry), number = _map_and_geometry(task), task.claim.position
    if number >= spec.sampling.chains:
        space = inputs.space(task, spec, inputs.own_space_id(task))
        return measuring(task, spec, space, map_values).run(task, number - spec.sampling.chains)
    likelihood, components = (
        inputs.likelihood(task, spec, inputs.own_space_id(task)),
        inputs.components(task, spec),
    )
    density = density_to_sample(likelihood, components, geometry)
    chain = new_chain(spec, spec.sampling, density, number)
    if saved := task.resume():
        chain.restore(saved)
    elif shorter := computations.find_shorter_fit(task.connection, task.claim.computation_id):
        chain.restore(computations.load_chain_state(task.connection, shorter.id, number))
    run_chain(chain, spec.sampling, lambda progress: task.report(progress, chain.state))
    rng = inputs.generator(spec, inputs.COMPLETION, number)
    (estimates, sums), population = (
        components.complete(density.components(chain.positions), rng),
        components.model.population,
    )
    values = population.reported(population.aligned(estimates, map_values))
    weights = values[:, : sums.shape[1]] * sums
    state = {**chain.state(), **participants.own_draws(density, chain.positions)}
    return Outcome(write=lambda to: _store_chain(to, task, chain, state, values, weights))


def _store_chain(
    connection: Connection, task: Task, chain: Chain, state: Arrays, values: np.ndarray, weights: np.ndarray
) -> None:
    own = {"computation_id": task.claim.computation_id, "chain": task.claim.position}
    acceptance, evaluations, diverged = chain.statistics.T
    summary = {"draws": len(values), "divergences": int(diverged.sum()), "state": pack(state)}
    summary |= {"acceptance": float(acceptance.mean()), "evaluations": float(evaluations.mean())}
    copy_records(connection, tables.chain, [summary], **own)
    draws = [
        {"position": at, "value": values[:, at], "weight": weights[:, at] if at < weights.shape[1] else None}
        for at in range(values.shape[1])
    ]
    copy_records(connection, tables.draw, draws, **own)


def summarise(task: Task, spec: FitSpec) -> Outcome:
    own_id, (map_values, geometry) = task.claim.computation_id, _map_and_geometry(task)
    components, data = inputs.components(task, spec), inputs.training_data(task, spec)
    likelihood = inputs.likelihood(task, spec, inputs.own_space_id(task))
    model = components.model
    focus_on_posterior(likelihood, components, geometry)
    shape = spec.sampling.chains, spec.sampling.draws, len(model.reported_labels)
    reported = computations.load_draws(task.connection, own_id, shape)
    draws = reported[..., len(model.population.derived) :]
    clustering = cluster(likelihood, components, geometry, len(data.participants))
    estimates = summarise_draws(components, reported, map_values, clustering)
    yes, total = data.counts
    grids = {
        "yes": yes,
        "total": total,
        "p_initial": likelihood.predict(model.initial_estimates),
        "p_map": likelihood.predict(map_values),
        **posterior_predictions(likelihood, draws, yes.shape),
    }
    predictions = [
        {"position": at, "examples": list(stimulus), **{name: grid[at] for name, grid in grids.items()}}
        for at, stimulus in enumerate(data.stimuli)
    ]
    asked, scores = total > 0, []
    for stage, values in (("initial", model.initial_estimates), ("map", map_values)):
        cells = grids[f"p_{stage}"][asked], yes[asked], total[asked]
        scores.append({"stage": stage, **score_cells(*cells, _joint(task, spec, values), data.are_ratings)})
    space = inputs.space(task, spec, inputs.own_space_id(task))
    records = {
        tables.coverage: measuring(task, spec, space, map_values).coverage_records(task),
        tables.estimate: [each.record() for each in estimates],
        tables.prediction: predictions,
        tables.score: scores,
        tables.participant_estimate: participants.own_estimates(task, spec),
        tables.participant_class: participants.classes(task, spec, likelihood, draws),
        tables.held_hypothesis: participants.held_hypotheses(task, spec, map_values),
    }
    if space.is_summed and not model.grammar.objects:
        log_priors = space.log_prior(model.central_learner(map_values).theta)
        records[tables.summed_prior_at_map] = [{"log_priors": log_priors}]
    if model.grammar.objects:
        leaders = leading_hypotheses(space, model.central_learner(map_values), data.stimuli, _LEADERS)
        records[tables.leading_hypothesis] = leaders.to_dict("records")
    notes = FitNotes(shortfall=shortfall(likelihood, draws))

    def write(connection: Connection) -> None:
        for table, rows in records.items():
            copy_records(connection, table, rows, computation_id=own_id)
        store_warnings(connection, own_id, data, notes)

    arrays = {"map_values": map_values, **geometry._asdict()}
    if clustering:
        arrays |= {**clustering._asdict(), "participants": np.array(data.participants)}
    return Outcome(write=write, arrays=arrays, notes=notes)


def _joint(task: Task, spec: FitSpec, estimates: np.ndarray) -> float | None:
    """Return the log probability of the responses from the plain model, unless the cells' counts give it."""
    model, data = inputs.model(task, spec), inputs.training_data(task, spec)
    if model.is_binomial:
        return None
    predictor = Predictor.in_space(model, data.stimuli, inputs.terms(task, spec, inputs.own_space_id(task)))
    return predictor.people(estimates).log_probabilities(data, data.participant.clip(min=0)).sum()


SPEC = FitSpec
STAGES = {
    "start": start,
    "search": optimising.skip_search,
    "refit": refit,
    "sample": sample,
    "summarise": summarise,
}
