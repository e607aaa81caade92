"""The first stages of a fit or a fold: find the mode, and if asked, refine the space around it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lotfit.model.grammar import is_searched
from lotfit.model.learner import generalise
from lotfit.model.space import Space, Terms
from lotfit.store import results
from lotfit.store.finishing import Outcome, Stage
from lotfit.store.spaces import space_arrays, store_space
from lotfit_workers.fitting.clustering import cluster
from lotfit_workers.fitting.likelihood import Likelihood
from lotfit_workers.fitting.mode import Mode, find_mode, is_running_away
from lotfit_workers.fitting.posterior import Whitened
from lotfit_workers.search.found import Found
from lotfit_workers.search.shortlist import Merit, shortlist
from lotfit_workers.stages import inputs
from lotfit_workers.stages.spaces import just_found
from lotfit_workers.stages.tree_chains import SEARCH, Chains, search_batch
from lotfit_workers.task import Task

# The first number of a random stream, which keeps the streams of one seed apart.
STARTS, CHAIN, COMPLETION, TRUTH = range(4)

# Refinement has settled when a round moves no estimate by more than this many standard errors.
SETTLED = 0.5
_REFINING_SHARE = 0.4


def stream(task: Task, *key: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(task.spec["seed"], spawn_key=key)


def chains_at(task: Task, values: np.ndarray, round_number: int) -> Chains:
    """Describe a search like the fit's first one, but under other weights."""
    first = results.find_job(task.connection, task.spec["space"]).spec
    theta, noise = inputs.parameters(task).split(values)
    return Chains(
        first["example_sets"], theta, noise.alpha, first["steps"], first["seed"], (SEARCH, round_number)
    )


def start(task: Task) -> Outcome:
    if task.claim.kind == "fit" and (shorter := results.find_shorter_fit(task.connection, task.claim.job_id)):
        arrays = results.load_job_arrays(task.connection, shorter.id)
        stage = _sampling_stage(task, arrays["map_values"])
        return Outcome(arrays=arrays, notes=shorter.notes, space_id=shorter.space_id, next_stage=stage)
    space_id = results.find_job(task.connection, task.spec["space"]).space_id
    rng = np.random.default_rng(stream(task, STARTS))
    mode = find_mode(inputs.likelihood(task, space_id), inputs.parameters(task), rng)
    if task.spec["refine"]:
        return _next_round(task, mode, inputs.space(task, space_id), [])
    return replace(_conclude(task, mode, inputs.terms(task, space_id)), space_id=space_id)


def _round_chains(task: Task, values: np.ndarray, rounds_done: int) -> Chains:
    return replace(chains_at(task, values, rounds_done + 1), steps=task.spec["refine"]["steps"])


def _next_round(task: Task, mode: Mode, space: Space, rounds: list[dict]) -> Outcome:
    share = _REFINING_SHARE / task.spec["refine"]["rounds"]
    tasks = _round_chains(task, mode.map_values, len(rounds)).tasks
    stage = Stage("search", tasks, "refit", (share * len(rounds), share * (len(rounds) + 1)))
    arrays = inputs.prefixed("space_", space_arrays(space))
    return Outcome(
        arrays=arrays, notes={"rounds": rounds, "map_values": mode.map_values.tolist()}, next_stage=stage
    )


def search(task: Task) -> Outcome:
    notes = task.claim.notes
    chains = _round_chains(task, np.array(notes["map_values"]), len(notes["rounds"]))
    return search_batch(task, chains, task.spec["refine"]["keep"])


def _candidates(task: Task) -> Iterator[Found]:
    yield Found.of_space(_last_rounds_space(task))
    yield from just_found(task)


def _last_rounds_space(task: Task) -> Space:
    """Loaded afresh for each use, since it is too large to hold beside the next one."""
    arrays = results.load_job_arrays(task.connection, task.claim.job_id)
    return Space(inputs.grammar(task), **inputs.unprefixed("space_", arrays))


def _grown_space(task: Task, values: np.ndarray) -> Space:
    """Return the first space with the best, under these values, of the trees found since."""
    chains, size = chains_at(task, values, 0), task.spec["refine"]["size"]
    merit = Merit(_last_rounds_space(task), chains.theta, chains.alpha, chains.example_sets)
    first = inputs.space(task, results.find_job(task.connection, task.spec["space"]).space_id)
    found = Found.union([Found.of_space(first), shortlist(_candidates(task), merit, size)])
    return found.to_space(first.grammar)


def refit(task: Task) -> Outcome:
    parameters, before = inputs.parameters(task), np.array(task.claim.notes["map_values"])
    space = _grown_space(task, before)
    likelihood = inputs.likelihood_over(task, space.terms)
    mode = find_mode(likelihood, parameters, np.random.default_rng(stream(task, STARTS)), before)
    moves = np.abs(mode.map_values - before) / _standard_errors(task, likelihood, mode)
    shift = float(moves.max(initial=0))
    rounds = [*task.claim.notes["rounds"], {"hypotheses": len(space), "shift": shift}]
    if shift > SETTLED and len(rounds) < task.spec["refine"]["rounds"]:
        return _next_round(task, mode, space, rounds)
    outcome = _conclude(task, mode, space.terms)
    outcome = replace(outcome, notes={**outcome.notes, "rounds": rounds, "settled": shift <= SETTLED})
    if task.claim.kind == "fold":
        return outcome
    return replace(outcome, write=lambda to: store_space(to, task.claim.job_id, space))


def _standard_errors(task: Task, likelihood: Likelihood, mode: Mode) -> np.ndarray:
    """Clustered by participant if the data allow, and else from the normal approximation."""
    parameters = inputs.parameters(task)
    if clustering := cluster(likelihood, parameters, mode.geometry, inputs.observations(task)):
        return np.maximum(clustering.standard_error, 1e-12)
    positions = np.random.default_rng(stream(task, STARTS)).standard_normal((1000, len(mode.geometry.mode)))
    values = parameters.values(Whitened(likelihood, parameters, mode.geometry).components(positions))
    return np.maximum(values.std(axis=0), 1e-12)


def _conclude(task: Task, mode: Mode, terms: Terms) -> Outcome:
    if task.claim.kind == "fold":
        theta, noise = inputs.parameters(task).split(mode.map_values)
        p_yes = noise.p_yes(generalise(terms, theta, noise.alpha, inputs.all_observations(task).example_sets))
        return Outcome(arrays={"map_values": mode.map_values, "p_yes": p_yes})
    running_away = is_running_away(inputs.parameters(task), mode.map_values)
    return Outcome(
        arrays={"map_values": mode.map_values, **mode.geometry._asdict()},
        notes={"has_rival_mode": bool(mode.has_rival), "is_running_away": bool(running_away)},
        next_stage=_sampling_stage(task, mode.map_values),
    )


def _sampling_stage(task: Task, map_values: np.ndarray) -> Stage:
    """The sampling chains come first, and after them the tasks that measure coverage at the MAP."""
    measuring = (
        chains_at(task, map_values, 0).for_coverage().tasks if is_searched(inputs.grammar(task)) else 0
    )
    begun = _REFINING_SHARE if task.spec["refine"] else 0.03
    return Stage("sample", task.spec["sampling"]["chains"] + measuring, "summarise", (begun, 0.95))
