"""What can be fitted: the named parameters, and the blocks in which a model declares its estimates.

Settings, command-line options, samplers and summaries all work from these declarations. This module
does not import NumPy, because `lotfit --help` reads it.
"""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Final, NamedTuple

FITTED: Final = "fit"
EXEMPLAR: Final = "exemplar"
# A parameter that is fitted on the log scale cannot start from a default of 0.
_START_ABOVE_ZERO = 0.5
_EULER = 0.5772156649015329

# A number for each named parameter of a model.
Values = Mapping[str, float]
# What the user set each to: a number, or FITTED.
Named = Mapping[str, float | str]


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


class HalfNormal(NamedTuple):
    """The prior of a positive number that is the size of a Normal(0, sd)."""

    sd: float

    def log_density(self, log_value: float) -> tuple[float, float]:
        """Return the log density of the log, up to a constant, and its slope."""
        square = (math.exp(min(log_value, 300)) / self.sd) ** 2
        return log_value - square / 2, 1 - square

    @property
    def log_moments(self) -> tuple[float, float]:
        """The mean and sd of the log."""
        return math.log(self.sd) - (_EULER + math.log(2)) / 2, math.pi / math.sqrt(8)

    def draw(self, rng: Any) -> float:
        return abs(self.sd * rng.standard_normal())


class Normal(NamedTuple):
    """The prior Normal(0, sd), for numbers of either sign. Several in one block are centred on their mean."""

    sd: float


class Dirichlet(NamedTuple):
    """The symmetric Dirichlet prior, for probabilities that sum to 1."""

    shape: float


class Label(NamedTuple):
    """The name of an estimate. Only a rule has a `nonterminal`.

    A class's own copy has its `class_`. One that says how people differ has a `term`: sd, or a covariate.
    """

    nonterminal: str | None
    name: str
    class_: int | None = None
    term: str | None = None

    @property
    def parameter(self) -> str:
        return f"{self.nonterminal}.{self.name}" if self.nonterminal else self.name

    @property
    def title(self) -> str:
        """The name, with its class or term, as in 'lapse [class 2]'."""
        which = f"class {self.class_}" if self.class_ else self.term
        return f"{self.name} [{which}]" if which else self.name


class Block(NamedTuple):
    """Estimates that share a prior: the rules of a nonterminal, say, or a single parameter.

    Entries with equal `meanings` are interchangeable: the data can inform only their sum.
    """

    name: str
    labels: tuple[Label, ...]
    initial: tuple[float, ...]
    prior: Dirichlet | Beta | LogNormal | HalfNormal | Normal
    meanings: tuple[Hashable, ...] | None = None


class Parameter(NamedTuple):
    """A setting that is fixed at a number or is fitted, starting from `default`.

    `accepts` says at which numbers it may be fixed, and `allowed` says the same in words. `words` may stand
    in place of a number. One that has `parts` is, when fitted, a probability for each of those.
    """

    name: str
    meaning: str
    default: float
    prior: Beta | LogNormal | HalfNormal
    allowed: str
    accepts: Callable[[float], bool]
    words: tuple[str, ...] = (FITTED,)
    parts: tuple[str, ...] = ()

    def read(self, given: Any) -> float | str:
        """Return a number or a word. The message of a ValueError completes 'NAME is VALUE, but ...'."""
        if isinstance(given, str) and given.strip().lower() in self.words:
            return given.strip().lower()
        try:
            # Adding zero turns -0.0 into 0.0, so that both make the same request.
            value = float(given) + 0.0
        except (TypeError, ValueError):
            value = math.nan
        if not self.accepts(value):
            raise ValueError(f"should be {', '.join(map(repr, self.words))} or {self.allowed}")
        return value

    @property
    def block(self) -> Block:
        if self.parts:
            labels = tuple(Label(None, part) for part in self.parts)
            return Block(self.name, labels, (1 / len(labels),) * len(labels), Dirichlet(2.0))
        return Block(self.name, (Label(None, self.name),), (self.default or _START_ABOVE_ZERO,), self.prior)


ALPHA = Parameter(
    name="alpha",
    meaning="Chance that an example or a label comes from the concept",
    default=0.9,
    prior=Beta(2.0),
    allowed="a number above 0 and at most 1",
    accepts=lambda value: 0 < value <= 1,
)
LAPSE = Parameter(
    name="lapse",
    meaning="Chance that a response is a guess",
    default=0.1,
    prior=Beta(2.0),
    allowed="a number from 0 to 1",
    accepts=lambda value: 0 <= value <= 1,
)
GUESS = Parameter(
    name="guess",
    meaning="Chance that a guess is yes; with more choices, 'fit' gives each a base rate",
    default=0.5,
    prior=Beta(2.0),
    allowed="a number from 0 to 1",
    accepts=lambda value: 0 <= value <= 1,
    words=(FITTED, EXEMPLAR),
)
SIZE_EXPONENT = Parameter(
    name="size_exponent",
    meaning="Strength of the size principle; 0 is weak sampling",
    default=1.0,
    prior=LogNormal(1.0),
    allowed="a number from 0 to 10",
    accepts=lambda value: 0 <= value <= 10,
)
PRIOR_EXPONENT = Parameter(
    name="prior_exponent",
    meaning="Power to which each extension's prior is raised",
    default=1.0,
    prior=LogNormal(1.0),
    allowed="a number from 0 to 10",
    accepts=lambda value: 0 <= value <= 10,
)
SLOPE = Parameter(
    name="slope",
    meaning="Sharpening of q; 1 is probability matching",
    default=1.0,
    prior=LogNormal(1.0),
    allowed="a number above 0 and at most 1000",
    accepts=lambda value: 0 < value <= 1000,
)
DECAY = Parameter(
    name="decay",
    meaning="Power by which the labels fade with their age in trials",
    default=0.0,
    prior=LogNormal(1.0),
    allowed="a number from 0 to 10",
    accepts=lambda value: 0 <= value <= 10,
)
RATING_SD = Parameter(
    name="rating_sd",
    meaning="Standard deviation of a rating about P(yes)",
    default=0.2,
    prior=HalfNormal(0.5),
    allowed="a number above 0",
    accepts=lambda value: 0 < value < math.inf,
)


def _rate(name: str, meaning: str) -> Parameter:
    return Parameter(
        name, meaning, 1.0, LogNormal(1.0), "a number above 0", lambda value: 0 < value < math.inf
    )


PULL = _rate("pull", "Weight of the constant guess beside the exemplars")
EXEMPLAR_DECAY = _rate("exemplar_decay", "Power by which an exemplar fades with its age in trials")


def attention_to(feature: str) -> Parameter:
    return _rate(f"attention_{feature}", "What a difference in this feature takes from the log similarity")


NOISE = (ALPHA, LAPSE, GUESS)
# Each of these is a setting of a fit, and an option of the commands that take settings.
PARAMETERS = (*NOISE, SIZE_EXPONENT, PRIOR_EXPONENT, SLOPE, DECAY)
# Any other parameter is always fitted.
DEFAULTS = {parameter.name: parameter.default for parameter in PARAMETERS}


def as_stored(values: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out what is at its default, except the noise, so that a new parameter changes no stored hash."""
    always = [parameter.name for parameter in NOISE]
    return {name: value for name, value in values.items() if name in always or value != DEFAULTS.get(name)}
