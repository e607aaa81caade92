"""What a fit says of each participant, as rows to store. A model that does not ask a question gives none."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lotfit.model.predictor import Predictor
from lotfit.query.draws import thinned
from lotfit.query.held import most_probably_held
from lotfit.specs.fit import FitSpec
from lotfit.store.packing import Arrays
from lotfit.text import natural_key
from lotfit_workers.inference.estimates import describe
from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.jobs.shared import inputs
from lotfit_workers.jobs.shared.task import Task

Rows = list[dict[str, Any]]

_MEMBERSHIP_DRAWS = 400


def own_estimates(task: Task, spec: FitSpec, states: list[Arrays]) -> Rows:
    population = inputs.model(task, spec).population
    if not population.own_values:
        return []
    draws = np.concatenate([state["own_values"] for state in states])
    return _numbered(
        {"participant": name, "parameter": label.parameter, "sd": float(own.std(ddof=1)), **describe(own)}
        for person, name in enumerate(inputs.training_data(task, spec).participants)
        for label, own in zip(population.varying_labels, draws[:, person].T, strict=True)
    )


def classes(task: Task, spec: FitSpec, likelihood: Likelihood, draws: np.ndarray) -> Rows:
    numbers = inputs.model(task, spec).population.class_numbers(draws.mean(axis=(0, 1)))
    if not numbers:
        return []
    probabilities = np.mean(
        np.array(list(map(likelihood.memberships, thinned(draws, _MEMBERSHIP_DRAWS)))), axis=0
    )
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
    if not model.responding.needs_participants:
        return []
    space = inputs.space(task, spec, inputs.own_space_id(task))
    held = most_probably_held(Predictor.in_space(model, data.stimuli, space.terms), space, map_values, data)
    return _numbered(
        {
            "participant": data.participants[person],
            "examples": list(data.stimuli[stimulus].code),
            "hypothesis": hypothesis,
            "probability": probability,
        }
        for person, stimulus, hypothesis, probability in sorted(held)
    )


def _numbered(rows: Iterable[dict[str, Any]]) -> Rows:
    by_name = sorted(rows, key=lambda row: natural_key(row["participant"]))
    return [{"position": at, **row} for at, row in enumerate(by_name)]
