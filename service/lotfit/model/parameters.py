"""What can be fitted: the named parameters, and the rule probabilities of a nonterminal.

Settings, command-line options, samplers and summaries all work from these declarations. This module
does not import NumPy, because `lotfit --help` reads it.
"""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Final, NamedTuple

FITTED: Final = "fit"

# A number for each named parameter of a model.
Values = Mapping[str, float]
# What the user chose for each: a number, or FITTED.
Choices = Mapping[str, float | str]


class Beta(NamedTuple):
    """The prior Beta(shape, shape), for a probability."""

    shape: float


class LogNormal(NamedTuple):
    """The prior under which the log of a positive number is Normal(0, sd)."""

    sd: float

    def log_density(self, log_value: float) -> tuple[float, float]:
        """Return the log density of the log, up to a constant, and its slope."""
        return -0.5 * (log_value / self.sd) ** 2, -log_value / self.sd**2

    @property
    def log_moments(self) -> tuple[float, float]:
        """The mean and sd of the log."""
        return 0.0, self.sd

    def draw(self, rng: Any) -> float:
        return math.exp(self.sd * rng.standard_normal())


class Parameter(NamedTuple):
    """A setting that is fixed at a number or is fitted, starting from `default`.

    `accepts` says at which numbers it may be fixed, and `allowed` says the same in words.
    """

    name: str
    meaning: str
    default: float
    prior: Beta | LogNormal
    allowed: str
    accepts: Callable[[float], bool]

    def read(self, given: Any) -> float | str:
        """Return a number or FITTED. The message of a ValueError completes 'NAME is VALUE, but ...'."""
        if isinstance(given, str) and given.strip().lower() == FITTED:
            return FITTED
        try:
            # Adding zero turns -0.0 into 0.0, so that both make the same request.
            value = float(given) + 0.0
        except (TypeError, ValueError):
            value = math.nan
        if not self.accepts(value):
            raise ValueError(f"should be 'fit' or a number {self.allowed}")
        return value


class Simplex(NamedTuple):
    """Probabilities that sum to 1, under a symmetric Dirichlet prior of this `shape`.

    Entries with equal `meanings` are interchangeable: the data can inform only their sum.
    """

    name: str
    entries: tuple[str, ...]
    initial: tuple[float, ...]
    shape: float
    meanings: tuple[Hashable, ...]


ALPHA = Parameter(
    name="alpha",
    meaning="Chance that an example comes from the concept",
    default=0.9,
    prior=Beta(2.0),
    allowed="above 0 and at most 1",
    accepts=lambda value: 0 < value <= 1,
)
LAPSE = Parameter(
    name="lapse",
    meaning="Chance that a response is a guess",
    default=0.1,
    prior=Beta(2.0),
    allowed="at least 0 and below 1",
    accepts=lambda value: 0 <= value < 1,
)
GUESS = Parameter(
    name="guess",
    meaning="Chance that a guess is yes",
    default=0.5,
    prior=Beta(2.0),
    allowed="from 0 to 1",
    accepts=lambda value: 0 <= value <= 1,
)

# Each of these is a setting of a fit, and an option of the commands that take settings.
PARAMETERS = (ALPHA, LAPSE, GUESS)
