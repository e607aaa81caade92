"""The paper's population: everyone is the same learner."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lotfit.model.beliefs import Beliefs
from lotfit.model.observations import Observations
from lotfit.model.parameters import Block
from lotfit.model.population.base import Experiment, People, Population
from lotfit.model.responding.base import Responding
from lotfit.model.sittings import Sittings
from lotfit.model.trials import Trials


@dataclass(frozen=True, eq=False)
class OneLearner(People):
    responding: Responding
    beliefs: Beliefs

    def q_and_p(self) -> tuple[np.ndarray, np.ndarray]:
        return self.beliefs.q, self.beliefs.p

    def simulate(
        self, trials: Trials, participants: Sequence[str], at_random: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        return self.responding.simulate(self.beliefs, trials, at_random, rng)

    def log_probabilities(self, data: Observations, unit: np.ndarray) -> np.ndarray:
        return self.responding.log_probabilities(self.beliefs, data, unit)

    def held(self, data: Observations, sittings: Sittings) -> Iterator[tuple[slice, np.ndarray]]:
        return ((own, posterior) for own, _, posterior in self.responding.held(self.beliefs, data, sittings))


class Pooled(Population):
    name = "pooled"
    needs_participants = False
    scattered_starts = 2

    @property
    def declared(self) -> Sequence[Block]:
        return self.own

    def people(self, experiment: Experiment, estimates: np.ndarray) -> OneLearner:
        return OneLearner(experiment.responding, experiment.beliefs(estimates))
