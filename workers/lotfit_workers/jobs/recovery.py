"""A recovery: each task simulates a dataset and fits it."""

from dataclasses import replace
from functools import partial

import numpy as np

from lotfit.model.observations import Observations
from lotfit.model.predictor import Predictor
from lotfit.specs.recovery import RecoverySpec
from lotfit.store import tables
from lotfit.store.copying import copy_records
from lotfit.store.packing import Arrays
from lotfit.store.queue.finishing import Outcome, Stage
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.estimates import convergence, describe
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.inference.mode import find_mode
from lotfit_workers.inference.posterior import Geometry, Whitened
from lotfit_workers.jobs.shared import inputs
from lotfit_workers.jobs.shared.inputs import COMPLETION, STARTS, TRUTH
from lotfit_workers.jobs.shared.sampling import new_chain, run_chain
from lotfit_workers.jobs.shared.task import Task, prefixed, unprefixed


def start(task: Task, spec: RecoverySpec) -> Outcome:
    stage = Stage("replicate", spec.replicates, None, (0.0, 1.0))
    return Outcome(space_id=inputs.first_space_id(task, spec), next_stage=stage)


def replicate(task: Task, spec: RecoverySpec) -> Outcome:
    number, components, design = (
        task.claim.position,
        inputs.components(task, spec),
        inputs.training_data(task, spec),
    )
    model, terms = components.model, inputs.terms(task, spec, inputs.own_space_id(task))
    if not model.needs_participants:
        design = Observations.of_counts(design.universe, design.stimuli, *design.counts)
    rng = inputs.generator(spec, TRUTH, number)
    truth = components.draw_from_prior(rng) if spec.truth is None else np.array(spec.truth)
    # The plain predictor simulates, so that a recovery also tests the kernels that fit.
    yes = Predictor.in_space(model, design.stimuli, terms).simulate(truth, design.trials, rng)
    draws, divergences = _sample(
        task, spec, make_likelihood(model, terms, replace(design, yes=yes)), components
    )
    records = [
        {
            "position": at,
            "nonterminal": nonterminal,
            "name": name,
            "truth": float(truth[at]),
            **describe(draws[..., at]),
            "rank": float((draws[..., at] < truth[at]).mean()),
            "r_hat": convergence(draws[..., at])["r_hat"],
        }
        for at, (nonterminal, name) in enumerate(model.labels)
    ]
    shared = {"computation_id": task.claim.computation_id, "replicate": number, "divergences": divergences}
    return Outcome(write=lambda to: copy_records(to, tables.recovered, records, **shared))


def _sample(
    task: Task, spec: RecoverySpec, likelihood: Likelihood, components: Components
) -> tuple[np.ndarray, int]:
    """Return draws of shape (chains, draws, estimates), and the number of divergences."""
    number, saved = task.claim.position, task.resume()
    if saved:
        geometry = Geometry(**unprefixed("geometry_", saved))
    else:
        geometry = find_mode(likelihood, components, inputs.generator(spec, STARTS, number)).geometry
    density = Whitened(likelihood, components, geometry)
    chains = [new_chain(spec, spec.sampling, density, number, at) for at in range(spec.sampling.chains)]

    def state() -> Arrays:
        parts = [
            ("geometry_", geometry._asdict()),
            *((f"{at}_", chain.state()) for at, chain in enumerate(chains)),
        ]
        return {name: array for part in parts for name, array in prefixed(*part).items()}

    def report(chains_done: int, progress: float) -> None:
        task.report((chains_done + progress) / len(chains), state)

    if saved:
        for at, chain in enumerate(chains):
            chain.restore(unprefixed(f"{at}_", saved))
    for at, chain in enumerate(chains):
        run_chain(chain, spec.sampling, partial(report, at))
    rng = inputs.generator(spec, COMPLETION, number)
    draws = np.array([components.complete(density.components(chain.positions), rng)[0] for chain in chains])
    return draws, int(sum(chain.statistics[:, 2].sum() for chain in chains))


SPEC = RecoverySpec
STAGES = {"start": start, "replicate": replicate}
