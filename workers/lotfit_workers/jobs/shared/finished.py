"""A finished fit, as the input of another computation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np

from lotfit.model.assembly import Model
from lotfit.model.grammar import Grammar, applied_to
from lotfit.model.space.hypotheses import Space, Terms
from lotfit.model.space.summed import SummedSpace
from lotfit.model.sum_errors import check_sum
from lotfit.specs.base import Key
from lotfit.specs.design import FitWithSpaces
from lotfit.specs.fit import FitNotes, FitSpec
from lotfit.store.data.content import load_content
from lotfit.store.results.computations import find_computation, load_arrays, load_chain_states, load_draws
from lotfit.store.results.spaces import load_space
from lotfit.universes import unpack_universe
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

    def shown(self, given: FitWithSpaces) -> tuple[Model, Terms]:
        """Return the model and the terms that serve stimuli which may be new to the fit."""
        return inputs.remembered("shown", given.model_dump_json(), lambda: self._shown(given))

    def _shown(self, given: FitWithSpaces) -> tuple[Model, Terms]:
        if not (given.grammar and given.shown):
            return self.model, united_space(self._task, given.spaces, self.model.grammar).terms
        universe = unpack_universe(load_content(self._task.connection, given.shown)).beside(
            self.model.universe
        )
        model = replace(self.model, grammar=applied_to(inputs.grammar(self._task, given.grammar), universe))
        space = model.space.build()
        assert isinstance(space, SummedSpace) and universe.sequences, "only sequences are shown so"
        space.check(model.named)
        check_sum(space, universe.sequences.stimuli, model.central_learner(self.map_values))
        return model, space.terms
