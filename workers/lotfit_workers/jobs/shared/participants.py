"""What a fit says of each participant, as rows to store. A model that does not ask a question gives none."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lotfit.model.population.varying import Varying
from lotfit.model.predictor import Predictor
from lotfit.model.responding.sample import Sample
from lotfit.query.draws import thinned
from lotfit.query.held import most_probably_held
from lotfit.specs.fit import FitSpec
from lotfit.store.packing import Arrays
from lotfit.text import natural_key
from lotfit_workers.inference.density import Sampled, WithIndividuals
from lotfit_workers.inference.estimates import describe
from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.inference.likelihood.classes import ClassesLikelihood
from lotfit_workers.jobs.shared import inputs
from lotfit_workers.jobs.shared.task import Task

Rows = list[dict[str, Any]]

_MEMBERSHIP_DRAWS = 400


def own_draws(density: Sampled, positions: np.ndarray) -> dict[str, np.ndarray]:
    """Return each person's draws, to store. Another kind of processor might read the positions otherwise."""
    return {"own_values": density.own_values(positions)} if isinstance(density, WithIndividuals) else {}


def own_estimates(task: Task, spec: FitSpec, states: list[Arrays]) -> Rows:
    population = inputs.model(task, spec).population
    if not isinstance(population, Varying):
        return []
    draws = np.concatenate([state["own_values"] for state in states])
    return _numbered(
        {"participant": name, "parameter": label.parameter, "sd": float(own.std(ddof=1)), **describe(own)}
        for person, name in enumerate(inputs.training_data(task, spec).participants)
        for label, own in zip(population.spread.labels, draws[:, person].T, strict=True)
    )


def classes(task: Task, spec: FitSpec, likelihood: Likelihood, draws: np.ndarray) -> Rows:
    if not isinstance(likelihood := likelihood.whole, ClassesLikelihood):
        return []
    numbers = inputs.model(task, spec).population.class_numbers(draws.mean(axis=(0, 1)))
    chosen = thinned(draws, _MEMBERSHIP_DRAWS)
    probabilities = sum(map(likelihood.memberships, chosen), np.zeros(1)) / len(chosen)
    by_size = np.argsort([numbers[at + 1] for at in range(len(numbers))])
    return _numbered(
        {"participant": name, "class": number, "probability": min(probability, 1.0)}
        for name, own in zip(
            inputs.training_data(task, spec).participants, probabilities[by_size].T.tolist(), strict=True
        )
        for number, probability in enumerate(own, 1)
    )


def held_hypotheses(task: Task, spec: FitSpec, map_values: np.ndarray) -> Rows:
    model, data = inputs.model(task, spec), inputs.training_data(task, spec)
    if not isinstance(model.responding, Sample):
        return []
    space = inputs.space(task, spec, inputs.own_space_id(task))
    held = most_probably_held(Predictor.in_space(model, data.stimuli, space.terms), space, map_values, data)
    return _numbered(
        {
            "participant": data.participants[person],
            "examples": list(data.stimuli[stimulus]),
            "hypothesis": hypothesis,
            "probability": probability,
        }
        for person, stimulus, hypothesis, probability in sorted(held)
    )


def _numbered(rows: Iterable[dict[str, Any]]) -> Rows:
    by_name = sorted(rows, key=lambda row: natural_key(row["participant"]))
    return [{"position": at, **row} for at, row in enumerate(by_name)]
