"""The stage in which a fit's chains run, one a task."""

import time
from collections.abc import Callable

import numpy as np

from lotfit.store import models, results
from lotfit.store.copying import copy_records
from lotfit.store.database import Connection
from lotfit.store.finishing import Outcome
from lotfit.store.packing import pack
from lotfit_workers.fitting.chain import Chain
from lotfit_workers.fitting.posterior import Whitened
from lotfit_workers.stages import inputs
from lotfit_workers.stages.optimising import CHAIN, COMPLETION, chains_at, stream
from lotfit_workers.stages.tree_chains import coverage_batch
from lotfit_workers.task import Task

_SLICE_SECONDS = 0.2
# Coverage at the MAP has a stream of its own, apart from the first search's and every round's.
_AT_MAP = 2**31


def new_chain(task: Task, density: Whitened, dimensions: int, *key: int) -> Chain:
    sampling = task.spec["sampling"]
    options = sampling["sampler"], sampling["warmup"], sampling["target_accept"]
    return Chain(density, dimensions, stream(task, CHAIN, *key), *options)


def run_chain(task: Task, chain: Chain, report: Callable[[float], None]) -> None:
    """Run to the end in slices of about equal time. Where they fall changes no draw."""
    end, iterations = task.spec["sampling"]["warmup"] + task.spec["sampling"]["draws"], 1
    while chain.iteration < end:
        started = time.monotonic()
        chain.advance(min(iterations, end - chain.iteration))
        iterations = (
            iterations * 2 if time.monotonic() - started < _SLICE_SECONDS else max(iterations // 2, 1)
        )
        report(chain.iteration / end)


def sample(task: Task) -> Outcome:
    map_values, geometry = inputs.map_and_geometry(task)
    number, space_id = task.claim.position, inputs.own_space_id(task)
    if (batch := number - task.spec["sampling"]["chains"]) >= 0:
        return coverage_batch(task, chains_at(task, map_values, _AT_MAP).for_coverage(), batch, space_id)
    likelihood, parameters = inputs.likelihood(task, space_id), inputs.parameters(task)
    # A chain stops only between slices, where it can be saved.
    likelihood.before_each_evaluation = lambda: None
    density = Whitened(likelihood, parameters, geometry)
    chain = new_chain(task, density, len(geometry.mode), number)
    if saved := task.resume():
        chain.restore(saved)
    elif shorter := results.find_shorter_fit(task.connection, task.claim.job_id):
        chain.restore(results.load_chain_state(task.connection, shorter.id, number))
    run_chain(task, chain, lambda progress: task.report(progress, chain.state))
    rng = np.random.default_rng(stream(task, COMPLETION, number))
    values, weights = parameters.complete(density.components(chain.positions), rng)
    return Outcome(write=lambda to: _store(to, task, chain, values, weights))


def _store(connection: Connection, task: Task, chain: Chain, values: np.ndarray, weights: np.ndarray) -> None:
    own = {"job_id": task.claim.job_id, "chain": task.claim.position}
    acceptance, evaluations, diverged = chain.statistics.T
    summary = {"draws": len(values), "divergences": int(diverged.sum()), "state": pack(chain.state())}
    summary |= {"acceptance": float(acceptance.mean()), "evaluations": float(evaluations.mean())}
    copy_records(connection, models.chain, [summary], **own)
    draws = [
        {"position": at, "value": values[:, at], "weight": weights[:, at] if at < weights.shape[1] else None}
        for at in range(values.shape[1])
    ]
    copy_records(connection, models.draw, draws, **own)
