"""People who each belong to one of a few classes."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from lotfit.model.observations import Observations
from lotfit.model.population.base import People
from lotfit.model.sittings import Sittings
from lotfit.model.trials import Trials


class Mixture(People):
    def __init__(self, shares: np.ndarray, classes: Sequence[People]) -> None:
        self._shares = shares
        self._classes = classes

    def q_and_p(self) -> tuple[np.ndarray, np.ndarray]:
        q, p = np.tensordot(self._shares, [people.q_and_p() for people in self._classes], 1)
        return q, p

    def simulate(
        self, trials: Trials, participants: Sequence[str], at_random: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        class_of = rng.choice(len(self._shares), len(participants), p=self._shares)
        answers = np.zeros(len(trials.total))
        for number in np.unique(class_of[trials.participant]):
            rows = np.flatnonzero(class_of[trials.participant] == number)
            members, participant = np.unique(trials.participant[rows], return_inverse=True)
            own = Trials(trials.stimulus[rows], trials.target[rows], participant, trials.total[rows])
            answers[rows] = self._classes[number].simulate(
                own, [participants[at] for at in members], at_random[rows], rng
            )
        return answers

    def log_probabilities(self, data: Observations, unit: np.ndarray) -> np.ndarray:
        return scipy.special.logsumexp(self._log_joint(data, unit), axis=0)

    def held(self, data: Observations, sittings: Sittings) -> Iterator[tuple[slice, np.ndarray]]:
        memberships = None
        for by_class in zip(*(people.held(data, sittings) for people in self._classes), strict=True):
            if memberships is None:
                memberships = scipy.special.softmax(self._log_joint(data, data.participant), axis=0)
            own = by_class[0][0]
            posteriors = np.array([posterior for _, posterior in by_class])
            yield own, np.einsum("ks,kse->se", memberships[:, sittings.person[own]], posteriors)

    def _log_joint(self, data: Observations, unit: np.ndarray) -> np.ndarray:
        return np.log(self._shares)[:, None] + [
            people.log_probabilities(data, unit) for people in self._classes
        ]
