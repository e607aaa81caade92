"""What every account of individual differences provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar, Protocol, Self

import numpy as np

from lotfit.model.beliefs import Beliefs
from lotfit.model.observations import Observations
from lotfit.model.parameters import Block, Label
from lotfit.model.responding.base import Responding
from lotfit.model.sittings import Sittings
from lotfit.model.trials import Trials


class Experiment(Protocol):
    """What a population is shown, and how each of its learners answers."""

    @property
    def responding(self) -> Responding: ...

    def beliefs(self, vector: np.ndarray) -> Beliefs: ...

    def restricted(self, stimuli: np.ndarray) -> Self:
        """Return the experiment with only the stimuli at these positions."""


class People(ABC):
    """A population, at some value of its estimates, in an experiment."""

    @abstractmethod
    def q_and_p(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the population's mean q and mean chances, each with shape (stimuli, targets, bits)."""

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

    def held(self, data: Observations, sittings: Sittings) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield a few sittings at a time with P(extension | answers), if each comes from one hypothesis."""
        return iter(())


class Population(ABC):
    """Relates a model's *estimates*, the vector of all that is fitted, to the vectors of single learners.

    A learner's vector holds θ, and then the named parameters that are fitted. `own` declares it.
    Methods that take estimates work along the last axis.
    """

    name: ClassVar[str]
    # The option that asks for it, and the views of how its people differ and of each participant.
    option: ClassVar[str] = ""
    views: ClassVar[tuple[str, str]] = "population_estimates", "participant_estimates"
    # Whether counts by cell would lose information, because it matters who gave which answer.
    needs_participants = True
    # From how many random points, besides the initial one, to look for the posterior's peak.
    scattered_starts: int
    # Around how many of the highest peaks to look for higher ones.
    leaders = 1
    # How many values of their own each participant has, and the labels of what those set.
    own_values = 0
    varying_labels: Sequence[Label] = ()
    # Roughly how many times the work of one learner a draw takes.
    effort = 1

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

    def departures(self) -> list[str]:
        """Say in phrases how it departs from the paper's model."""
        return []

    def notes(self) -> list[str]:
        """Say how to read its estimates."""
        return []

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
