"""Simulate a dataset and fit it, once for each task."""

import numpy as np

from lotfit.model.learner import generalise
from lotfit.store import models, results
from lotfit.store.copying import copy_records
from lotfit.store.finishing import Outcome, Stage
from lotfit_workers.fitting.estimates import convergence, describe, labels
from lotfit_workers.fitting.likelihood import Likelihood
from lotfit_workers.fitting.mode import find_mode
from lotfit_workers.fitting.parameters import Parameters
from lotfit_workers.fitting.posterior import Geometry, Whitened
from lotfit_workers.stages import inputs
from lotfit_workers.stages.optimising import COMPLETION, STARTS, TRUTH, stream
from lotfit_workers.stages.sampling import new_chain, run_chain
from lotfit_workers.task import Task


def start(task: Task) -> Outcome:
    space_id = results.find_job(task.connection, task.spec["space"]).space_id
    return Outcome(
        space_id=space_id, next_stage=Stage("replicate", task.spec["replicates"], None, (0.0, 1.0))
    )


def replicate(task: Task) -> Outcome:
    number, parameters, design = task.claim.position, inputs.parameters(task), inputs.observations(task)
    terms, total = inputs.terms(task, inputs.own_space_id(task)), design.counts[1]
    rng = np.random.default_rng(stream(task, TRUTH, number))
    truth = parameters.draw_from_prior(rng) if task.spec["truth"] is None else np.array(task.spec["truth"])
    theta, noise = parameters.split(truth)
    # Simulated by the plain learner, so that a recovery also tests the kernel that fits.
    yes = rng.binomial(
        total.astype(int), noise.p_yes(generalise(terms, theta, noise.alpha, design.example_sets))
    )
    likelihood = Likelihood(terms, design.example_sets, yes, total, inputs.fixed_alpha(task))
    draws, divergences = _sample(task, likelihood, parameters)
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
        for at, (nonterminal, name) in enumerate(labels(parameters))
    ]
    shared = {"job_id": task.claim.job_id, "replicate": number, "divergences": divergences}
    return Outcome(write=lambda to: copy_records(to, models.recovered, records, **shared))


def _sample(task: Task, likelihood: Likelihood, parameters: Parameters) -> tuple[np.ndarray, int]:
    number, saved = task.claim.position, task.resume()
    if saved:
        geometry = Geometry(**inputs.unprefixed("geometry_", saved))
    else:
        geometry = find_mode(
            likelihood, parameters, np.random.default_rng(stream(task, STARTS, number))
        ).geometry
    density = Whitened(likelihood, parameters, geometry)
    chains = [
        new_chain(task, density, len(geometry.mode), number, at)
        for at in range(task.spec["sampling"]["chains"])
    ]

    def state() -> dict[str, np.ndarray]:
        parts = [
            ("geometry_", geometry._asdict()),
            *((f"{at}_", chain.state()) for at, chain in enumerate(chains)),
        ]
        return {name: array for part in parts for name, array in inputs.prefixed(*part).items()}

    for at, chain in enumerate(chains if saved else []):
        chain.restore(inputs.unprefixed(f"{at}_", saved))
    for at, chain in enumerate(chains):
        run_chain(task, chain, lambda progress, at=at: task.report((at + progress) / len(chains), state))  # type: ignore[misc]
    rng = np.random.default_rng(stream(task, COMPLETION, number))
    draws = np.array([parameters.complete(density.components(chain.positions), rng)[0] for chain in chains])
    return draws, int(sum(chain.statistics[:, 2].sum() for chain in chains))
