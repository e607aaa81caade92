"""What every account of individual differences provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from lotfit.model.parameters import Parameter, Simplex


class Population(ABC):
    """Relates a model's *estimates*, the vector of all that is fitted, to the vectors of single learners.

    A learner's vector holds θ, and then the named parameters that are fitted.
    """

    # Whether counts by cell would lose information, because it matters who gave which answer.
    needs_participants: bool

    @abstractmethod
    def declare(self, own: Sequence[Simplex | Parameter]) -> Sequence[Simplex | Parameter]:
        """Given what one learner has to be fitted, return what the whole population has, simplexes first."""

    @abstractmethod
    def limited(self, rules: int) -> list[slice]:
        """Return where the estimates hold a θ, of so many rules, that the limit on recursion applies to."""

    @abstractmethod
    def centre(self, estimates: np.ndarray) -> np.ndarray:
        """Return the vector of the learner who stands for everyone, for example in a search."""

    @abstractmethod
    def mixture(self, estimates: np.ndarray) -> list[tuple[float, np.ndarray]]:
        """Return shares and learners' vectors whose weighted mean prediction is the population's."""

    @abstractmethod
    def draw(
        self, estimates: np.ndarray, participant: np.ndarray, rng: np.random.Generator
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Draw who each participant is. Return each learner's vector, and the trials that they answer."""
