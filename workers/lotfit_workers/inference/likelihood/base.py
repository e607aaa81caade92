"""What the fast form of each part of a model provides. The plain forms are in `lotfit.model`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lotfit.model.assembly import Model
from lotfit.model.beliefs import Learner
from lotfit.model.choices import Leaning
from lotfit.model.observations import Observations
from lotfit.model.parameters import Named, Values
from lotfit.model.space.hypotheses import Terms
from lotfit.model.stimuli import Stimulus
from lotfit_workers.inference.likelihood.prior import FastPrior


class FastEvidence(ABC):
    """One learner's posterior mass, which is not normalised. Likelihoods are measured against their scale."""

    @abstractmethod
    def on_targets(self, learner: Learner) -> np.ndarray:
        """Return shape (blocks, columns + 1, lanes). A lane is a stimulus, and the last row the total."""

    @abstractmethod
    def pull_back(self, learner: Learner, slopes: np.ndarray, theta_slopes: np.ndarray) -> Values:
        """Take slopes in the mass last returned. Add those in log θ to `theta_slopes`.

        Return the slopes in the parameters of the evidence and of the space.
        """

    def check(self, learner: Learner) -> None:
        """Refuse stimuli whose mass is too small to be computed."""
        return


# It may use the prior that it is given, which is over all the terms, in place of one of its own.
MakeEvidence = Callable[[Named, Terms, Sequence[Stimulus], FastPrior | None], FastEvidence]


class Inputs(NamedTuple):
    model: Model
    terms: Terms
    data: Observations
    fast_evidence: MakeEvidence
    prior: FastPrior | None = None


class OfEstimates(ABC):
    """A log density, as a function of a model's estimates."""

    @abstractmethod
    def value(self, estimates: np.ndarray) -> float: ...

    @abstractmethod
    def gradient(self, estimates: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the value, and its slope in the log of each estimate, or in an effect itself."""


class Likelihood(OfEstimates):
    """The log likelihood of all the data, without binomial coefficients.

    One that is not `exact` is accurate only near the estimates that it was last given to `focus` on.
    """

    is_exact = True
    # Whether it leaves out hypotheses that hardly matter.
    is_abridged = False
    _focused_on: np.ndarray | None = None

    @abstractmethod
    def gradient(self, estimates: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        """With `weights`, each participant's log likelihood counts so many times."""

    @abstractmethod
    def by_participant(self, estimates: np.ndarray) -> np.ndarray:
        """Return the log likelihood of each participant's responses."""

    @abstractmethod
    def predict(self, estimates: np.ndarray) -> np.ndarray:
        """Return the chance of each choice, as a grid of shape (stimuli, columns)."""

    @abstractmethod
    def check(self, estimates: np.ndarray) -> None:
        """Refuse stimuli or responses that the model holds impossible."""

    def focus(self, points: np.ndarray) -> None:
        """Become accurate around these vectors of estimates, of which the first is the most central."""
        if self._focused_on is None or not _are_alike(points, self._focused_on):
            self._focused_on = None
            self._refocus(points)
            self._focused_on = points.copy()

    def _refocus(self, points: np.ndarray) -> None:
        return

    def memberships(self, estimates: np.ndarray) -> np.ndarray | None:
        """Return the probability of any classes for each participant, with shape (classes, participants)."""
        return None

    def unabridged(self, points: np.ndarray) -> np.ndarray:
        """Return `by_participant` at each vector of estimates, with no hypothesis left out for speed."""
        return np.array(list(map(self.by_participant, points)))

    def shortfall(self, points: np.ndarray) -> float | None:
        """Say how far the hypotheses that it leaves out would move the log likelihood among some draws."""
        if not self.is_abridged:
            return None
        return float((self.unabridged(points).sum(axis=1) - list(map(self.value, points))).max())

    def predict_nearby(self, estimates: np.ndarray) -> np.ndarray:
        """Do as `predict` does, perhaps sooner, for estimates near the focus."""
        return self.predict(estimates)

    @property
    def whole(self) -> "Likelihood":
        """The likelihood that this one stands in for, or else itself."""
        return self

    def given_individuals(self) -> "GivenIndividuals | None":
        """Return the form to sample, if people have values of their own that this one integrates out."""
        return None


def _are_alike(one: np.ndarray, other: np.ndarray) -> bool:
    return one.shape == other.shape and np.allclose(one, other, rtol=1e-12, atol=0)


class Candidates(NamedTuple):
    """Some positions of everyone. A person's likelihood is the sum over them of exp(joint + offset)."""

    positions: np.ndarray
    offsets: np.ndarray


class GivenIndividuals(ABC):
    """The joint density of each person's responses and of their own values.

    People are placed by a `position` of this `shape`, (people, dimensions). A posteriori it is roughly a
    standard normal. Several `positions` have a first axis of points.
    """

    shape: tuple[int, int]

    @abstractmethod
    def joint(self, estimates: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Return the log densities, with shape (points, people)."""

    @abstractmethod
    def joint_gradient(
        self, estimates: np.ndarray, positions: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return `joint`, and the slopes of its weighted sum in the estimates and in the positions."""

    @abstractmethod
    def candidates(self, position: np.ndarray, rng: np.random.Generator) -> Candidates:
        """Add fresh draws to a position. To choose among them by their shares keeps people's posterior."""

    @abstractmethod
    def own_values(self, estimates: np.ndarray, position: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return each person's value of all that varies, with shape (people, values)."""


class LearnerLikelihood(Likelihood):
    """The likelihood if everyone is one learner, as a function of that learner's vector."""

    def __init__(self, inputs: Inputs) -> None:
        self._model = inputs.model
        self._data = inputs.data
        self._choices = inputs.model.universe.choices
        self._evidence = inputs.fast_evidence(
            inputs.model.named, inputs.terms, inputs.data.stimuli, inputs.prior
        )
        self._guessing = inputs.model.guessing(inputs.data.stimuli)

    def predict(self, estimates: np.ndarray) -> np.ndarray:
        learner = self._model.learner(estimates)
        mass = self._evidence.on_targets(learner)
        q = by_stimulus(q_from(mass, self._choices.bits), len(self._data.stimuli))
        p = self._choices.probabilities(q, learner.values, self._guessing.leaning(learner.values))
        return p.reshape(len(p), -1)

    def check(self, estimates: np.ndarray) -> None:
        self._evidence.check(self._model.learner(estimates))
        check_explained(self.predict(estimates), self._model, self._data)

    def _guess_slopes(self, learner: Learner, in_guesses: np.ndarray) -> Values:
        """Turn slopes in the guesses, of shape (stimuli, targets, bits), into those in named parameters."""
        values = learner.values
        in_rates = (in_guesses * self._guessing.leaning(values).scale).sum(axis=(0, 1))
        in_scale = (in_guesses * self._choices.base_rates(values)).sum(axis=2, keepdims=True)
        named = self._guessing.pull_back(values, Leaning(in_guesses, in_scale))
        return named | {name: float(slope) for name, slope in self._choices.of_base_rates(in_rates).items()}


def check_explained(p: np.ndarray, model: Model, data: Observations) -> None:
    for row, _ in np.argwhere(np.isnan(p))[:1]:
        raise model.evidence.unexplained(data.stimuli[row])


def q_from(mass: np.ndarray, bits: int) -> np.ndarray:
    """Return shape (blocks, targets, lanes, bits). It is NaN where a stimulus rules out everything."""
    with np.errstate(all="ignore"):
        q = mass[:, :-1] * (1.0 / mass[:, -1:])
    return np.minimum(q, 1.0, out=q).reshape(len(q), -1, bits, q.shape[2]).swapaxes(2, 3)


def by_stimulus(array: np.ndarray, stimuli: int) -> np.ndarray:
    """Turn shape (blocks, targets, lanes, bits) into (stimuli, targets, bits)."""
    return array.swapaxes(1, 2).reshape(-1, array.shape[1], array.shape[3])[:stimuli]


def choose_rows(log_weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw a row for each column, in proportion to the weights. NaN counts as no weight."""
    return np.nan_to_num(log_weights + rng.gumbel(size=log_weights.shape), nan=-np.inf).argmax(axis=0)


def add_named_slopes(model: Model, learner: Learner, slopes: np.ndarray, *parts: Values) -> None:
    """Add slopes in named parameters to those in the logs of a learner's vector, where they are fitted."""
    for position, name in enumerate(model.fitted_names, len(learner.theta)):
        for named in parts:
            if name in named:
                slopes[position] += named[name] * learner.values[name]
