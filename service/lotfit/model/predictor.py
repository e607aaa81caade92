"""The plain NumPy predictor. It predicts, evaluates and simulates, and the kernels are tested against it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lotfit.model.assembly import Model
from lotfit.model.beliefs import Beliefs, Spaces
from lotfit.model.guessing import Guessing
from lotfit.model.observations import Observations
from lotfit.model.population.base import People
from lotfit.model.responding.base import Responding
from lotfit.model.space.hypotheses import Terms
from lotfit.model.stimuli import Stimulus
from lotfit.model.trials import Trials


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model's predictions for some stimuli."""

    model: Model
    stimuli: Sequence[Stimulus]
    spaces: Spaces

    @classmethod
    def in_space(cls, model: Model, stimuli: Sequence[Stimulus], terms: Terms) -> Self:
        return cls(model, stimuli, [(terms, np.arange(len(stimuli)))])

    @property
    def responding(self) -> Responding:
        return self.model.responding

    @cached_property
    def guessing(self) -> Guessing:
        return self.model.guessing(self.stimuli)

    def beliefs(self, vector: np.ndarray) -> Beliefs:
        return Beliefs(
            self.model.universe, self.stimuli, self.spaces, self.model.learner(vector), self.guessing
        )

    def people(self, estimates: np.ndarray) -> People:
        return self.model.population.people(self, estimates)

    def restricted(self, stimuli: np.ndarray) -> Self:
        spaces = [(terms, np.flatnonzero(np.isin(stimuli, served))) for terms, served in self.spaces]
        shown = [self.stimuli[at] for at in stimuli.tolist()]
        return type(self)(self.model, shown, [(terms, served) for terms, served in spaces if len(served)])

    def predict(self, estimates: np.ndarray) -> np.ndarray:
        """Return the chance of each choice, as a grid of shape (stimuli, columns)."""
        return self.people(estimates).q_and_p()[1].reshape(len(self.stimuli), -1)

    def simulated_data(
        self, estimates: np.ndarray, trials: Trials, participants: tuple[str, ...], rng: np.random.Generator
    ) -> Observations:
        """Return the trials in their order, with simulated answers."""
        stimulus, target, participant, total = trials
        yes = self.simulate(estimates, trials, participants, rng)
        shown = tuple(self.stimuli)
        return Observations(
            self.model.universe, shown, participants, stimulus, target, participant, yes, total
        )

    def simulate(
        self,
        estimates: np.ndarray,
        trials: Trials,
        participants: Sequence[str],
        rng: np.random.Generator,
        random_participants: Sequence[int] = (),
    ) -> np.ndarray:
        """Draw each trial's answer. `random_participants` answer at random."""
        at_random = np.isin(trials.participant, random_participants)
        answers = self.people(estimates).simulate(trials, participants, at_random, rng)
        return answers.astype(float if self.responding.gives_ratings else np.int32)
