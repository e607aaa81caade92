"""What the fast form of each part of a model provides. The plain forms are in `lotfit.model`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lotfit.model.assembly import Model
from lotfit.model.beliefs import Learner
from lotfit.model.guessing import Leaning
from lotfit.model.observations import Observations
from lotfit.model.parameters import Choices, Values
from lotfit.model.space.hypotheses import Terms
from lotfit.model.trials import Stimulus
from lotfit_workers.kernels.lanes import from_lanes


class FastEvidence(ABC):
    """One learner's posterior mass, which is not normalised. Likelihoods are measured against their scale."""

    @abstractmethod
    def on_targets(self, learner: Learner) -> np.ndarray:
        """Return shape (blocks, targets + 1, lanes). A lane is a stimulus, and the last row the total."""

    @abstractmethod
    def pull_back(self, learner: Learner, slopes: np.ndarray, theta_slopes: np.ndarray) -> Values:
        """Take slopes in the mass last returned. Add those in log θ to `theta_slopes`.

        Return the slopes in the parameters of the evidence and of the space.
        """

    def check(self, learner: Learner) -> None:
        """Refuse stimuli whose mass is too small to be computed."""
        return


MakeEvidence = Callable[[Choices, Terms, Sequence[Stimulus]], FastEvidence]


class Inputs(NamedTuple):
    model: Model
    terms: Terms
    data: Observations
    fast_evidence: MakeEvidence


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

    @abstractmethod
    def by_participant(self, estimates: np.ndarray) -> np.ndarray:
        """Return the log likelihood of each participant's responses."""

    @abstractmethod
    def predict(self, estimates: np.ndarray) -> np.ndarray:
        """Return P(yes) with shape (stimuli, targets)."""

    @abstractmethod
    def check(self, estimates: np.ndarray) -> None:
        """Refuse stimuli or responses that the model holds impossible."""

    def focus(self, points: np.ndarray) -> None:
        """Become accurate around these vectors of estimates, of which the first is the most central."""
        return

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


class GivenIndividuals(OfEstimates):
    """The joint density of the responses and of each person's own values.

    People are placed by `position`, which is roughly standard normal a posteriori, with shape
    (people, dimensions). `gradient` leaves its slopes in that in `position_slopes`.
    """

    position: np.ndarray
    position_slopes: np.ndarray

    @abstractmethod
    def jump(self, estimates: np.ndarray, rng: np.random.Generator) -> None:
        """Move people, perhaps to other peaks, in a way that leaves their posterior as it is."""

    @abstractmethod
    def own_values(self, estimates: np.ndarray) -> np.ndarray:
        """Return each person's value of all that varies, with shape (people, values)."""


class LearnerLikelihood(Likelihood):
    """The likelihood if everyone is one learner, as a function of that learner's vector."""

    def __init__(self, inputs: Inputs) -> None:
        self._model, self._data = inputs.model, inputs.data
        self._evidence = inputs.fast_evidence(inputs.model.choices, inputs.terms, inputs.data.stimuli)
        self._guessing = inputs.model.guessing(inputs.data.stimuli)

    @abstractmethod
    def gradient(self, estimates: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        """With `weights`, each participant's log likelihood counts so many times."""

    def predict(self, estimates: np.ndarray) -> np.ndarray:
        learner = self._model.learner(estimates)
        q = from_lanes(q_from(self._evidence.on_targets(learner)), len(self._data.stimuli))
        return self._model.responding.p_yes(q, self._guessing.leaning(learner.values).applied(learner.values))

    def check(self, estimates: np.ndarray) -> None:
        self._evidence.check(self._model.learner(estimates))
        check_explained(self.predict(estimates), self._model, self._data)

    def _guess_slopes(self, learner: Learner, by_cell: np.ndarray) -> Values:
        """Turn slopes in each cell's guess, of shape (stimuli, targets), into those in named parameters."""
        values, scale = learner.values, self._guessing.leaning(learner.values).scale
        named = self._guessing.pull_back(values, Leaning(by_cell, by_cell * values["guess"]))
        return {"guess": (by_cell * scale).sum(), **named}


def check_explained(p_yes: np.ndarray, model: Model, data: Observations) -> None:
    for row, _ in np.argwhere(np.isnan(p_yes))[:1]:
        raise model.evidence.unexplained(data.stimuli[row])


def q_from(mass: np.ndarray) -> np.ndarray:
    """Return shape (blocks, targets, lanes). It is NaN for a stimulus that rules out every hypothesis."""
    with np.errstate(all="ignore"):
        q = mass[:, :-1] * (1.0 / mass[:, -1:])
    return np.minimum(q, 1.0, out=q)


def add_named_slopes(model: Model, learner: Learner, slopes: np.ndarray, *parts: Values) -> None:
    """Add slopes in named parameters to those in the logs of a learner's vector, where they are fitted."""
    for position, name in enumerate(model.fitted_names, len(learner.theta)):
        for named in parts:
            if name in named:
                slopes[position] += named[name] * learner.values[name]
