"""The plain NumPy predictor. It predicts, evaluates and simulates, and the kernels are tested against it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lotfit.model.assembly import Model
from lotfit.model.beliefs import Beliefs, Spaces
from lotfit.model.space.hypotheses import Terms
from lotfit.model.trials import Stimulus, Trials


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model's predictions for some stimuli. Grids have shape (stimuli, targets)."""

    model: Model
    stimuli: Sequence[Stimulus]
    spaces: Spaces

    @classmethod
    def in_space(cls, model: Model, stimuli: Sequence[Stimulus], terms: Terms) -> Self:
        return cls(model, stimuli, [(terms, np.arange(len(stimuli)))])

    def beliefs(self, vector: np.ndarray) -> Beliefs:
        return Beliefs(self.model.universe, self.stimuli, self.spaces, self.model.learner(vector))

    def q_and_p_yes(self, estimates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the population's means of q and of P(yes)."""
        mean_q, mean_p_yes = np.zeros((2, len(self.stimuli), self.model.universe.targets))
        for share, vector in self.model.population.mixture(estimates):
            beliefs = self.beliefs(vector)
            q = beliefs.generalise()
            mean_q += share * q
            mean_p_yes += share * self.model.responding.p_yes(q, beliefs.learner.values)
        return mean_q, mean_p_yes

    def p_yes(self, estimates: np.ndarray) -> np.ndarray:
        return self.q_and_p_yes(estimates)[1]

    def simulate(
        self,
        estimates: np.ndarray,
        trials: Trials,
        rng: np.random.Generator,
        random_participants: Sequence[int] = (),
    ) -> np.ndarray:
        """Draw each trial's number of yes answers. `random_participants` answer by a fair coin."""
        yes = np.zeros(len(trials.total), np.int32)
        for vector, rows in self.model.population.draw(estimates, trials.participant, rng):
            own = Trials(*(column[rows] for column in trials))
            at_random = np.isin(own.participant, random_participants)
            yes[rows] = self.model.responding.simulate(self.beliefs(vector), own, at_random, rng)
        return yes
