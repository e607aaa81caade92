"""What every account of individual differences provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from lotfit.model.beliefs import Beliefs
from lotfit.model.observations import Observations
from lotfit.model.parameters import Block, Label
from lotfit.model.responding.base import Responding
from lotfit.model.trials import Trials


class Experiment(Protocol):
    """What a population is shown, and how each of its learners answers."""

    @property
    def responding(self) -> Responding: ...

    def beliefs(self, vector: np.ndarray) -> Beliefs: ...


class People(ABC):
    """A population, at some value of its estimates, in an experiment."""

    @abstractmethod
    def q_and_p_yes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the population's means of q and of P(yes), each with shape (stimuli, targets)."""

    @abstractmethod
    def simulate(
        self, trials: Trials, participants: Sequence[str], at_random: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw who each participant is, and then their answers. The trials `at_random` are pure noise."""

    @abstractmethod
    def log_probabilities(self, data: Observations, unit: np.ndarray) -> np.ndarray:
        """Return the log joint probability of each unit's responses, as if they were all of one person's.

        `unit` numbers the rows' units from 0. No unit has rows of two participants.
        """


class Population(ABC):
    """Relates a model's *estimates*, the vector of all that is fitted, to the vectors of single learners.

    A learner's vector holds θ, and then the named parameters that are fitted. `own` declares it.
    Methods that take estimates work along the last axis.
    """

    # Whether counts by cell would lose information, because it matters who gave which answer.
    needs_participants = True
    # From how many random points, besides the initial one, to look for the posterior's peak.
    scattered_starts: int
    # If those end on different peaks: after how many fruitless climbs from around the best one to stop.
    patience = 0
    # How many values of their own each participant has.
    own_values = 0

    def __init__(self, own: Sequence[Block]) -> None:
        self.own = own
        self.own_labels = [label for block in own for label in block.labels]
        self.size = len(self.own_labels)

    @property
    @abstractmethod
    def declared(self) -> Sequence[Block]:
        """All that the population has to be fitted. It begins with one learner's worth."""

    @abstractmethod
    def people(self, experiment: Experiment, estimates: np.ndarray) -> People: ...

    def check(self, responding: Responding) -> None:
        """Refuse settings that cannot work together."""
        return

    def check_data(self, data: Observations) -> None:
        """Refuse data that cannot be fitted."""
        return

    def centre(self, estimates: np.ndarray) -> np.ndarray:
        """Return the vector of the learner who stands for everyone, for example in a search."""
        return estimates[..., : self.size]

    def typical(self, estimates: np.ndarray) -> np.ndarray:
        """Return the vectors of a few learners who stand for all the kinds of people, along a first axis."""
        return self.centre(estimates)[None]

    def limited(self, rules: int) -> list[slice]:
        """Return where the estimates hold a θ, of so many rules, that the limit on recursion applies to."""
        return [slice(rules)]

    @property
    def derived(self) -> Sequence[Label]:
        """What is reported before the estimates themselves, so that the centre always comes first."""
        return ()

    def reported(self, estimates: np.ndarray) -> np.ndarray:
        return np.concatenate([self.centre(estimates), estimates], axis=-1) if self.derived else estimates

    def aligned(self, estimates: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Of all the estimates that describe the same population, return those most like the reference."""
        return estimates

    def class_numbers(self, estimates: np.ndarray) -> dict[int | None, int]:
        """Map the class in each label to its rank by size, from 1."""
        return {}
