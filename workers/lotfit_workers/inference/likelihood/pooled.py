"""The likelihood when everyone is the same learner."""

from dataclasses import dataclass

import numpy as np

from lotfit.model.assembly import Model
from lotfit.model.beliefs import Learner
from lotfit.model.observations import Observations
from lotfit_workers.inference.likelihood.base import FastEvidence, FastResponding, Likelihood, q_from


@dataclass
class PooledLikelihood(Likelihood):
    model: Model
    data: Observations
    evidence: FastEvidence
    responding: FastResponding

    def value(self, estimates: np.ndarray) -> float:
        learner = self.model.learner(estimates)
        return self.responding.score(self._mass(learner), learner.values)[0]

    def gradient(self, estimates: np.ndarray) -> tuple[float, np.ndarray]:
        learner, slopes = self.model.learner(estimates), np.zeros(len(estimates))
        mass = self._mass(learner)
        value, responding_slopes = self.responding.score(mass, learner.values)
        named = {**responding_slopes, **self.evidence.pull_back(learner, mass, slopes)}
        for position, name in enumerate(self.model.fitted_names, len(learner.theta)):
            slopes[position] = named[name] * learner.values[name]
        return value, slopes

    def by_participant(self, estimates: np.ndarray) -> np.ndarray:
        learner = self.model.learner(estimates)
        return self.responding.by_participant(self._mass(learner), learner.values)

    def predict(self, estimates: np.ndarray) -> np.ndarray:
        learner = self.model.learner(estimates)
        q = q_from(self.evidence.on_targets(learner), len(self.data.stimuli))
        return self.model.responding.p_yes(q, learner.values)

    def check(self, estimates: np.ndarray) -> None:
        p_yes = self.predict(estimates)
        for row, _ in np.argwhere(np.isnan(p_yes))[:1]:
            raise self.model.evidence.unexplained(self.data.stimuli[row])
        self.responding.check(p_yes)

    def _mass(self, learner: Learner) -> np.ndarray:
        if self.model.responding.reads_extensions:
            return self.evidence.on_extensions(learner)
        return self.evidence.on_targets(learner)
