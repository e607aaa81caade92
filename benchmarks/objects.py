"""Objects: the gradient beside a dense one and at ten times the sequences."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import Figure, median_seconds
from benchmarks.workload import FEATURES, Workload
from lotfit.model.assembly import Model
from lotfit.model.evidence.labels import Labels
from lotfit.model.grammar import applied_to
from lotfit.model.observations import Observations
from lotfit.model.space.hypotheses import Terms
from lotfit.reading.grammars import load_grammar
from lotfit.reading.responses import read_responses
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.likelihood.prior import FastPrior


def dense_gradient(model: Model, terms: Terms, data: Observations) -> Callable[[np.ndarray], np.ndarray]:
    """Matrix products over every extension, for θ and the decay. It borrows lotfit's pass over the prior."""
    labels = model.evidence
    assert isinstance(labels, Labels)
    sequences = labels.sequences
    yes, total = data.counts
    prior = FastPrior.over_all(model.named, terms)
    prepared = []
    for sequence, rows in sequences.by_sequence(data.stimuli):
        span = sequences.span(sequence)
        scenes = sequences.inputs_of(data.stimuli)[rows]
        answers = terms.answers(labels.distinct_input[span]).astype(float)
        step = sequences.step[span]
        in_trial = step == np.arange(step[-1] + 1)[:, None]
        ages = (step[scenes[:, :1] - span.start] - np.arange(len(in_trial))).astype(float)
        errors = in_trial @ np.abs(answers - sequences.shown.label[span, None])
        prepared.append((rows, ages, errors, answers[(scenes - span.start).clip(min=0)]))

    def gradient(estimates: np.ndarray) -> np.ndarray:
        learner = model.learner(estimates)
        slopes = np.zeros(len(estimates))
        mass = prior.weigh(learner)
        log_ratio = np.log(0.1 / 1.9)
        in_decay = 0.0
        for rows, ages, errors, answers in prepared:
            weights = log_ratio * (ages > 0) * ages.clip(min=1) ** -learner.values["decay"]
            joint = mass * np.exp(weights @ errors)
            whole = joint.sum(axis=1, keepdims=True)
            q = (answers @ joint[..., None])[..., 0] / whole
            in_q = 0.9 * (yes[rows] / (0.9 * q + 0.05) - (total - yes)[rows] / (0.95 - 0.9 * q)) / whole
            joint *= (in_q[:, None] @ answers)[:, 0] - (in_q * q).sum(axis=1, keepdims=True)
            prior.arrays.mass_slope[:] += joint.sum(axis=0) / mass
            in_decay -= (joint @ errors.T * weights * np.log(ages.clip(min=1))).sum()
        prior.pull_back(learner, slopes)
        slopes[-1] = in_decay * learner.values["decay"]
        return slopes

    return gradient


def _prepared(trials: pd.DataFrame) -> tuple[Model, Terms, Observations]:
    data = Observations.of(read_responses(trials, features=FEATURES).table)
    model = Model(applied_to(load_grammar("boolean"), data.universe), {"decay": "fit"})
    space = model.space.build()
    assert space is not None
    return model, space.terms, data


def _gradients(file: Path) -> Iterator[Figure]:
    trials = pd.read_csv(file).query("list == 'L1' and kind == 'boolean'")
    copies = pd.concat(trials.assign(sequence=trials["sequence"] + f" {copy}") for copy in range(10))
    few = _prepared(trials)
    many = _prepared(copies)
    estimates = few[0].initial_estimates
    small = make_likelihood(*few)
    large = make_likelihood(*many)
    for likelihood in (small, large):
        likelihood.focus(estimates[None])
    dense = dense_gradient(*few)
    gradients = small.gradient, small.whole.gradient, dense, large.gradient
    np.testing.assert_allclose(dense(estimates), small.whole.gradient(estimates)[1], rtol=1e-6)
    sampled, exact, densely, tenfold = median_seconds(
        *(partial(gradient, estimates) for gradient in gradients), repeats=15
    )
    yield Figure("Objects: a gradient of `boolean`", 1000 * sampled, "ms")
    yield Figure("Objects: dense gradient over the chains' gradient", densely / sampled, "times")
    yield Figure("Objects: dense gradient over the exact gradient", densely / exact, "times")
    yield Figure("Objects: a gradient at 10 times the sequences", tenfold / sampled, "times", at_most=12)


def run(workload: Workload) -> Iterator[Figure]:
    yield from _gradients(workload.beside("piantadosi2016_trials.csv.gz"))
