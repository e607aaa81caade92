"""A finished fit, as the input of another computation."""

from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from lotfit.model.grammar import Grammar
from lotfit.model.space.hypotheses import Space, Terms
from lotfit.specs.base import Key
from lotfit.specs.fit import FitNotes, FitSpec
from lotfit.store.results.computations import find_computation, load_arrays, load_chain_states, load_draws
from lotfit.store.results.spaces import load_space
from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.inference.posterior import Whitened
from lotfit_workers.jobs.shared import inputs
from lotfit_workers.jobs.shared.task import Task


def united_space(task: Task, keys: Sequence[Key], grammar: Grammar) -> Space:
    ids = [find_computation(task.connection, key).space_id for key in keys]
    return reduce(Space.union, [load_space(task.connection, space_id, grammar) for space_id in ids])


class FinishedFit:
    def __init__(self, task: Task, key: Key) -> None:
        stored = find_computation(task.connection, key)
        assert stored.space_id is not None, "a task starts only when all that it needs has finished"
        self._task, self._key, self._id, self._space_id = task, key, stored.id, stored.space_id
        self.spec, arrays = FitSpec.model_validate(stored.spec), load_arrays(task.connection, stored.id)
        self.components, self.data = inputs.components(task, self.spec), inputs.training_data(task, self.spec)
        self.model, self.map_values = self.components.model, arrays["map_values"]
        self.geometry = inputs.geometry(arrays)
        self._sampling = FitNotes.model_validate(stored.notes).sampling or self.spec.sampling

    @property
    def terms(self) -> Terms:
        return inputs.terms(self._task, self.spec, self._space_id)

    @property
    def likelihood(self) -> Likelihood:
        return inputs.likelihood(self._task, self.spec, self._space_id)

    @cached_property
    def draws(self) -> np.ndarray:
        """The model's own vector of estimates, with shape (chains, draws, estimates)."""
        shape = self._sampling.chains, self._sampling.draws, len(self.model.reported_labels)
        return load_draws(self._task.connection, self._id, shape)[..., len(self.model.population.derived) :]

    def posterior(self, step: int) -> np.ndarray:
        """Return every `step`th draw as the chains made it, before it was widened."""
        density = Whitened(self.likelihood, self.components, self.geometry)
        chains = load_chain_states(self._task.connection, self._id)
        positions = [chain["positions"][::step, : density.dimensions] for chain in chains]
        return self.components.estimates(np.array(list(map(density.components, positions))))

    def plausible(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(np.concatenate(self.draws), count)

    def terms_in(self, spaces: Sequence[Key]) -> Terms:
        """Return the terms of the union of these spaces, which serves stimuli that are new to the fit."""
        return inputs.remembered(
            "union", tuple(spaces), lambda: united_space(self._task, spaces, self.model.grammar).terms
        )
