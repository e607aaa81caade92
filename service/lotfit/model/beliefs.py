"""What one learner believes after each stimulus, computed plainly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lotfit.model.choices import Leaning
from lotfit.model.evidence.base import OnTargets
from lotfit.model.guessing import Guessing
from lotfit.model.parameters import Values
from lotfit.model.space.hypotheses import Terms
from lotfit.model.stimuli import Stimulus
from lotfit.model.trials import Trials
from lotfit.model.universe import Universe

# Each space, with the positions of the stimuli that it serves.
Spaces = Sequence[tuple[Terms, np.ndarray]]


class Learner(NamedTuple):
    """One person's rule probabilities, and their value of every named parameter, fitted or fixed."""

    theta: np.ndarray
    values: Values


def log_extension_prior(terms: Terms, learner: Learner) -> np.ndarray:
    """Return the log of each extension's prior mass, raised to the prior exponent. It is not normalised."""
    with np.errstate(divide="ignore"):
        return np.log(terms.extension_mass(learner.theta) ** learner.values["prior_exponent"])


def normalise(log_joint: np.ndarray, universe: Universe, stimuli: Sequence[Stimulus]) -> np.ndarray:
    """Turn each stimulus's row of log prior plus log likelihood into a posterior."""
    peak = log_joint.max(axis=1, keepdims=True)
    if np.isinf(peak).any():
        raise universe.evidence.unexplained(stimuli[int(np.argmin(peak))])
    joint = np.exp(log_joint - peak)
    return joint / joint.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Beliefs:
    universe: Universe
    stimuli: Sequence[Stimulus]
    spaces: Spaces
    learner: Learner
    guessing: Guessing = Guessing()

    @cached_property
    def leaning(self) -> Leaning:
        return self.guessing.leaning(self.learner.values)

    def probabilities(self, q: np.ndarray, trials: Trials) -> np.ndarray:
        """Return the chance of each choice, given beliefs about the trials of shape (..., trials, bits)."""
        leaning = self.leaning.at(trials.stimulus, trials.target - 1)
        return self.universe.choices.probabilities(q, self.learner.values, leaning)

    def posteriors(self) -> Iterator[tuple[np.ndarray, OnTargets, np.ndarray]]:
        """Yield, a few stimuli at a time: their positions, what the extensions give, and P(h | D).

        The posterior has shape (stimuli, extensions).
        """
        for terms, served in self.spaces:
            log_prior = log_extension_prior(terms, self.learner)
            own = [self.stimuli[row] for row in served]
            for rows, targets, log_likelihoods in self.universe.evidence.weigh(
                terms, own, self.learner.values
            ):
                shown = [own[row] for row in rows]
                yield served[rows], targets, normalise(log_likelihoods + log_prior, self.universe, shown)

    @cached_property
    def q(self) -> np.ndarray:
        """The posterior probability of each bit, with shape (stimuli, targets, bits)."""
        q = np.empty((len(self.stimuli), self.universe.columns))
        for rows, targets, posterior in self.posteriors():
            q[rows] = targets.summed(posterior)
        return np.minimum(q, 1.0).reshape(len(q), self.universe.targets, -1)

    @property
    def p(self) -> np.ndarray:
        """The chance of each choice, with the same shape."""
        return self.universe.choices.probabilities(self.q, self.learner.values, self.leaning)
