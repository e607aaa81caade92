"""A recovery: each task simulates a dataset and fits it."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lotfit.model.observations import Observations
from lotfit.model.predictor import Predictor
from lotfit.model.space.hypotheses import Terms
from lotfit.specs.recovery import RecoverySpec
from lotfit.store.copying import copy_records
from lotfit.store.queue.finishing import Outcome, Stage
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.crowds import Leanings, crowd_size, group_of
from lotfit_workers.inference.estimates import convergence, describe
from lotfit_workers.inference.fitting import TRUTH, fit, generator
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.sizing import Study, redesigned_shares
from lotfit_workers.jobs.shared import inputs, pilots
from lotfit_workers.jobs.shared.finished import FinishedFit
from lotfit_workers.jobs.shared.task import Task


class Replicate(NamedTuple):
    """A made-up study, with what it is fitted by and what that should find."""

    components: Components
    terms: Terms
    truth: np.ndarray
    data: Observations


def start(task: Task, spec: RecoverySpec) -> Outcome:
    stage = Stage("replicate", spec.replicates, None, (0.0, 1.0))
    return Outcome(space_id=inputs.first_space_id(task, spec), next_stage=stage)


def replicate(task: Task, spec: RecoverySpec) -> Outcome:
    number = task.claim.position
    rng = generator(spec.seed, TRUTH, number)
    study = (_resampled if spec.resampled else _simulated)(task, spec, rng)
    model = study.components.model
    population = model.population
    draws, divergences, mode = fit(
        model,
        study.terms,
        study.data,
        spec.sampling,
        spec.intervals,
        spec.seed,
        number,
        task.resume(),
        task.report,
    )
    # The draws' classes are matched to the mode's, and so are the truth's. Numbering a random truth's
    # classes by their true size would select on the truth, and make the estimates look biased.
    truth = population.aligned(study.truth, mode)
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
    return Outcome(write=lambda to: copy_records(to, "recovered", records, **shared))


def _resampled(task: Task, spec: RecoverySpec, rng: np.random.Generator) -> Replicate:
    assert spec.pilot, "its people are the ones drawn"
    pilot = FinishedFit(task, spec.pilot)
    size = len(inputs.training_data(task, spec).participants)
    group = group_of(pilot.data, rng.integers(len(pilot.data.participants), size=size))
    return Replicate(
        pilot.components, pilot.terms, pilot.map_values, group.select(np.arange(len(group.total)))
    )


def _simulated(task: Task, spec: RecoverySpec, rng: np.random.Generator) -> Replicate:
    components = inputs.components(task, spec)
    design = inputs.training_data(task, spec)
    terms = inputs.terms(task, spec, inputs.own_space_id(task))
    truth = components.draw_from_prior(rng) if spec.truth is None else np.array(spec.truth)
    # The plain predictor simulates, so that a recovery also tests the kernels that fit.
    predictor = Predictor.in_space(components.model, design.stimuli, terms)
    if spec.pilot:
        make = partial(_leanings, task, spec, predictor, Replicate(components, terms, truth, design))
        yes = inputs.remembered("leanings", task.claim.key, make).answers(design, rng)
    else:
        if (
            components.model.is_binomial
            and spec.intervals != "participants"
            and design.universe.choices.bits == 1
        ):
            design = Observations.of_counts(design.universe, design.stimuli, *design.counts)
        yes = predictor.simulate(truth, design.trials, design.participants, rng)
    return Replicate(components, terms, truth, replace(design, yes=yes))


def _leanings(task: Task, spec: RecoverySpec, predictor: Predictor, unanswered: Replicate) -> Leanings:
    """Make people differ so much that the design has the errors that a power analysis gives it."""
    assert spec.pilot, "it shows how much people differ"
    pilot = FinishedFit(task, spec.pilot)
    components, terms, truth, design = unanswered
    rng = generator(spec.seed, TRUTH)
    size = len(design.participants)
    people = max(crowd_size(len(design.total) / size) // size, 1) * size
    crowd = group_of(design, np.arange(people) % size)
    crowd = replace(crowd, yes=predictor.simulate(truth, crowd.trials, crowd.participants, rng))
    planned = Study(make_likelihood(components.model, terms, crowd), people, components, pilot.geometry)
    near = planned.of_size(size)
    variances = redesigned_shares(pilots.as_study(pilot), pilots.by_sitting(pilot), near, size).sum(axis=0)
    return Leanings.tuned(predictor.predict(truth).ravel(), design, planned.likelihood, near, variances, rng)


SPEC = RecoverySpec
STAGES = {"start": start, "replicate": replicate}
