"""The paper's population: everyone is the same learner."""

from collections.abc import Sequence

import numpy as np

from lotfit.model.parameters import Block
from lotfit.model.population.base import Experiment, Population
from lotfit.model.population.mixture import Mixture


class Pooled(Population):
    needs_participants = False
    scattered_starts = 3

    @property
    def declared(self) -> Sequence[Block]:
        return self.own

    def people(self, experiment: Experiment, estimates: np.ndarray) -> Mixture:
        return Mixture(experiment, np.ones(1), estimates[None])
