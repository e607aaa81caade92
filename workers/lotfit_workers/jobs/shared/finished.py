"""A finished fit, as the input of another computation."""

from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from lotfit.model.grammar import Grammar
from lotfit.model.space.hypotheses import Space, Terms
from lotfit.specs.base import Key
from lotfit.specs.fit import FitSpec
from lotfit.specs.settings import MIN_PARTICIPANTS
from lotfit.store.results.computations import find_computation, load_arrays, load_draws
from lotfit.store.results.spaces import load_space
from lotfit_workers.inference.clustering import Linearised, widened
from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.inference.posterior import Geometry, LogRatios
from lotfit_workers.jobs.shared import inputs
from lotfit_workers.jobs.shared.task import Task


def united_space(task: Task, keys: Sequence[Key], grammar: Grammar) -> Space:
    ids = [find_computation(task.connection, key).space_id for key in keys]
    return reduce(Space.union, [load_space(task.connection, each, grammar) for each in ids])


class FinishedFit:
    def __init__(self, task: Task, key: Key) -> None:
        stored = find_computation(task.connection, key)
        assert stored.space_id is not None, "a task starts only when all that it needs has finished"
        self._task, self._key, self._id, self._space_id = task, key, stored.id, stored.space_id
        self.spec, arrays = FitSpec.model_validate(stored.spec), load_arrays(task.connection, stored.id)
        self.components, self.data = inputs.components(task, self.spec), inputs.training_data(task, self.spec)
        self.model, self.map_values = self.components.model, arrays["map_values"]
        self.geometry = Geometry(*(arrays[name] for name in Geometry._fields))

    @property
    def terms(self) -> Terms:
        return inputs.terms(self._task, self.spec, self._space_id)

    @property
    def likelihood(self) -> Likelihood:
        return inputs.likelihood(self._task, self.spec, self._space_id)

    @cached_property
    def draws(self) -> np.ndarray:
        """The model's own vector of estimates, with shape (chains, draws, estimates)."""
        shape = self.spec.sampling.chains, self.spec.sampling.draws, len(self.model.reported_labels)
        return load_draws(self._task.connection, self._id, shape)[..., len(self.model.population.derived) :]

    def plausible(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return some of the draws, widened to the covariance clustered by participant if there is one."""
        chosen = rng.choice(np.concatenate(self.draws), count)
        if len(self.data.participants) < MIN_PARTICIPANTS or not self.model.labels:
            return chosen
        posterior = LogRatios(self.likelihood, self.components, self.geometry.free)
        excess = inputs.remembered("excess", self._key, lambda: self._excess(posterior))
        return np.array([widened(each, posterior, excess, rng) for each in chosen])

    def _excess(self, posterior: LogRatios) -> np.ndarray:
        likelihood, mode = self.likelihood, self.geometry.mode
        likelihood.focus(posterior.estimates(mode)[None])
        return Linearised(posterior, mode).excess(likelihood, len(self.data.participants))

    def terms_in(self, spaces: Sequence[Key]) -> Terms:
        """Return the terms of the union of these spaces, which serves stimuli that are new to the fit."""
        return inputs.remembered(
            "union", tuple(spaces), lambda: united_space(self._task, spaces, self.model.grammar).terms
        )
