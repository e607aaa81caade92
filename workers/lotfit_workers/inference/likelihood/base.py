"""What the fast form of each part of a model provides. The plain forms are in `lotfit.model`."""

from abc import ABC, abstractmethod

import numpy as np

from lotfit.model.beliefs import Learner
from lotfit.model.parameters import Values
from lotfit_workers.kernels.lanes import from_lanes


class FastEvidence(ABC):
    """One learner's posterior mass, which is not normalised, in an array of shape (blocks, rows, lanes).

    Each lane is a stimulus. On targets, there is a row for each target and then one for the whole mass.
    On extensions, there is a row for each of `extensions`.
    """

    # The extension of each row, as its position in the space's terms.
    extensions: np.ndarray

    @abstractmethod
    def on_targets(self, learner: Learner) -> np.ndarray: ...

    @abstractmethod
    def on_extensions(self, learner: Learner) -> np.ndarray: ...

    @abstractmethod
    def pull_back(self, learner: Learner, slopes: np.ndarray, theta_slopes: np.ndarray) -> Values:
        """Take slopes in the mass last returned, in its array. Add those in log θ to `theta_slopes`.

        Return the slopes in the evidence's own parameters.
        """


class FastResponding(ABC):
    """Scores the responses, given one learner's posterior mass. It may overwrite the mass.

    It is made from the model, the observations, and the members of the extension in each row of the mass.
    """

    @abstractmethod
    def score(self, mass: np.ndarray, values: Values) -> tuple[float, Values]:
        """Return the log likelihood and its slopes in this part's parameters. Leave those in `mass` there."""

    @abstractmethod
    def by_participant(self, mass: np.ndarray, values: Values) -> np.ndarray:
        """Return the log likelihood of each participant's responses."""

    @abstractmethod
    def check(self, p_yes: np.ndarray) -> None:
        """Refuse responses that these predictions make impossible."""


class Likelihood(ABC):
    """The log likelihood of all the data, as a function of a model's estimates. A population provides it."""

    @abstractmethod
    def value(self, estimates: np.ndarray) -> float:
        """Return the log likelihood, without binomial coefficients."""

    @abstractmethod
    def gradient(self, estimates: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the value, and its slope in the log of each estimate."""

    @abstractmethod
    def by_participant(self, estimates: np.ndarray) -> np.ndarray:
        """Return the log likelihood of each participant's responses."""

    @abstractmethod
    def predict(self, estimates: np.ndarray) -> np.ndarray:
        """Return P(yes) with shape (stimuli, targets)."""

    @abstractmethod
    def check(self, estimates: np.ndarray) -> None:
        """Refuse stimuli or responses that the model holds impossible."""


def q_from(mass_on_targets: np.ndarray, stimuli: int) -> np.ndarray:
    """Return shape (stimuli, targets). It is NaN for a stimulus that rules out every hypothesis."""
    with np.errstate(all="ignore"):
        q = mass_on_targets[:, :-1] * (1.0 / mass_on_targets[:, -1:])
    return from_lanes(np.minimum(q, 1.0, out=q), stimuli)
