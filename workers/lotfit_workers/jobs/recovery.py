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
from lotfit_workers.inference.density import density_to_sample
from lotfit_workers.inference.estimates import convergence, describe
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.inference.mode import find_mode
from lotfit_workers.inference.posterior import Geometry, LogRatios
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
    if model.is_binomial:
        design = Observations.of_counts(design.universe, design.stimuli, *design.counts)
    rng = inputs.generator(spec, TRUTH, number)
    truth = components.draw_from_prior(rng) if spec.truth is None else np.array(spec.truth)
    # The plain predictor simulates, so that a recovery also tests the kernels that fit.
    yes = Predictor.in_space(model, design.stimuli, terms).simulate(
        truth, design.trials, design.participants, rng
    )
    likelihood, population = make_likelihood(model, terms, replace(design, yes=yes)), model.population
    draws, divergences, mode = _sample(task, spec, likelihood, components)
    # The draws' classes are matched to the mode's, and so are the truth's. Numbering a random truth's
    # classes by their true size would select on the truth, and make the estimates look biased.
    truth = population.aligned(truth, mode)
    numbers, truth, draws = (
        population.class_numbers(mode if spec.truth is None else truth),
        population.reported(truth),
        population.reported(draws),
    )
    labels = [label._replace(class_=numbers.get(label.class_)) for label in model.reported_labels]
    records = [
        {
            "position": model.reported_labels.index(label),
            "nonterminal": label.nonterminal,
            "name": label.title,
            "truth": float(truth[at]),
            **describe(draws[..., at]),
            "rank": float((draws[..., at] < truth[at]).mean()),
            "r_hat": convergence(draws[..., at])["r_hat"],
        }
        for at, label in enumerate(labels)
    ]
    shared = {"computation_id": task.claim.computation_id, "replicate": number, "divergences": divergences}
    return Outcome(write=lambda to: copy_records(to, tables.recovered, records, **shared))


def _sample(
    task: Task, spec: RecoverySpec, likelihood: Likelihood, components: Components
) -> tuple[np.ndarray, int, np.ndarray]:
    """Return draws of shape (chains, draws, estimates), the number of divergences, and the mode."""
    number, saved = task.claim.position, task.resume()
    if saved:
        geometry = Geometry(**unprefixed("geometry_", saved))
    else:
        geometry = find_mode(likelihood, components, inputs.generator(spec, STARTS, number)).geometry
    density = density_to_sample(likelihood, components, geometry)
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
    mode = LogRatios(likelihood, components, geometry.free).estimates(geometry.mode)
    draws = [components.complete(density.components(chain.positions), rng)[0] for chain in chains]
    aligned = np.array([components.model.population.aligned(each, mode) for each in draws])
    return aligned, int(sum(chain.statistics[:, 2].sum() for chain in chains)), mode


SPEC = RecoverySpec
STAGES = {"start": start, "replicate": replicate}
