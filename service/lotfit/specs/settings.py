"""The settings of a fit, their presets and their limits."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model

from lotfit.errors import InputError
from lotfit.model.assembly import Model
from lotfit.model.folds import units
from lotfit.model.grammar import Grammar, applied_to
from lotfit.model.grammar.texts import grammar_from_files
from lotfit.model.language.statements import MAX_SHAPE
from lotfit.model.observations import Observations
from lotfit.model.parameters import DEFAULTS, EXEMPLAR, FITTED, PARAMETERS, Dirichlet, as_stored
from lotfit.model.population.covariates import Covariate
from lotfit.model.responding import responding_for
from lotfit.text import joined

MAX_STORED_VALUES = 50_000_000
MAX_CHAIN_VALUES = 10_000_000
MAX_PARTICIPANTS = 20_000
# The fewest units over which intervals can generalise, and the fewest stimuli over which they do by default.
MIN_PARTICIPANTS = 5
MIN_STIMULI = 10
# Chains that have not converged go on, by default up to so many times their first draws.
_MOST_TIMES_THE_DRAWS = 16
TARGET_ACCEPT = 0.9
DRAWS = 500
WARMUP = 50

Seed = Annotated[int, Field(ge=0, lt=2**63)]
Sampler = Literal["nuts", "mh"]
Intervals = Literal["participants", "stimuli", "independent"]
Checked = TypeVar("Checked", bound=BaseModel)

# The settings, besides the named parameters, that say which model is meant.
STRUCTURE = ("decision", "prior", "classes", "vary", "covariate")

_FULL_SEARCH = {"search_steps": 300_000, "search_keep": 1000}
_QUICK_SEARCH = {"search_steps": 20_000, "search_keep": 200}

# Chains, draws and warm-up, by preset and sampler.
_SCHEDULES = {
    ("quick", "nuts"): (2, 400, WARMUP),
    ("quick", "mh"): (2, 5000, 1000),
    ("standard", "nuts"): (4, DRAWS, WARMUP),
    ("standard", "mh"): (4, 50_000, 2000),
    ("paper", "nuts"): (10, 1000, 1000),
    ("paper", "mh"): (10, 50_000, 50_000),
}
# The paper gives its one-parameter model a shorter run.
_PAPER_ONE_PARAMETER = (4, 10_000, 10_000)
_NO_RULES = """# With lapse 1 every answer comes from the exemplars, so there is no rule to learn.
universe {}

fixed Start:
    never -> 1 == 0
"""


def _distinct_names(given: Any) -> Any:
    """One name stands for a list of one, and the order of a list does not matter."""
    names = [given] if isinstance(given, str) else given
    if isinstance(names, list | tuple | set) and all(isinstance(name, str) for name in names):
        return sorted({name.strip() for name in names})
    return names


Names = Annotated[list[str], BeforeValidator(_distinct_names)]


class Settings(BaseModel):
    """What a user can choose. Give a new setting the default that requests made before it meant."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class SearchSize(NamedTuple):
    steps: int
    keep: int
    seed: int


if TYPE_CHECKING:
    _NamedParameters = Settings
else:
    _NamedParameters = create_model(
        "NamedParameters",
        __base__=Settings,
        **{
            parameter.name: (Annotated[float | str, BeforeValidator(parameter.read)], parameter.default)
            for parameter in PARAMETERS
        },
    )


class FitSettings(_NamedParameters):
    """Each named parameter is a setting too. None stands for the preset's value, until `completed`.

    Completed settings without `max_draws` take exactly `draws`. The data settle the default `intervals`.
    """

    preset: Literal["quick", "standard", "paper"] = "standard"
    sampler: Sampler | None = None
    chains: int | None = Field(default=None, ge=1, le=256)
    draws: int | None = Field(default=None, ge=2, le=MAX_CHAIN_VALUES)
    max_draws: int | None = Field(default=None, ge=2, le=MAX_CHAIN_VALUES)
    warmup: int | None = Field(default=None, ge=0, le=10**9)
    target_accept: float = Field(default=TARGET_ACCEPT, ge=0.5, lt=1)
    seed: Seed = 0
    search_seed: Seed = 0
    search_steps: int | None = Field(default=None, ge=1, le=10**11)
    search_keep: int | None = Field(default=None, ge=1, le=100_000)
    intervals: Intervals | None = None
    refine: bool | None = None
    refine_rounds: int = Field(default=8, ge=1, le=50)
    decision: Literal["average", "sample"] = "average"
    prior: float | None = Field(default=None, ge=1, le=MAX_SHAPE)
    classes: int = Field(default=1, ge=1, le=10)
    vary: Names = []
    covariate: Names = []

    @property
    def named(self) -> dict[str, Any]:
        """The named parameters, as a spec holds them."""
        return as_stored({name: getattr(self, name) for name in DEFAULTS})

    @property
    def search(self) -> SearchSize:
        assert self.search_steps and self.search_keep, "the settings are completed"
        return SearchSize(self.search_steps, self.search_keep, self.search_seed)

    def model(
        self, grammar: Grammar, of_ratings: bool = False, covariates: Sequence[Covariate] = ()
    ) -> Model:
        """The data settle whether the model is of ratings, and the covariates' values."""
        responding = responding_for(self.decision, of_ratings)
        return Model(grammar, self.named, responding, self.prior, self.classes, self.vary, covariates)

    def grammar_to_fit(self, grammar: Grammar) -> Grammar:
        """A pure exemplar model has no use for the grammar that was named."""
        universe = grammar.universe
        if not universe.sequences or (self.named["lapse"], self.named["guess"]) != (1, EXEMPLAR):
            return grammar
        idle = [
            name for name in ("alpha", "decay", "prior_exponent", "slope") if getattr(self, name) == FITTED
        ]
        if idle:
            raise InputError(f"With lapse 1 nobody follows a rule, so {joined(idle)} cannot be fitted.")
        files = ((EXEMPLAR, _NO_RULES.format(universe.name)),)
        return applied_to(grammar_from_files(EXEMPLAR, files, {universe.name: type(universe)}), universe)

    def fitting_what_varies(self) -> Self:
        fixed = [name for name in self.vary if name in DEFAULTS and getattr(self, name) != EXEMPLAR]
        return self.model_copy(update=dict.fromkeys(fixed, FITTED))

    def completed(self, grammar: Grammar) -> "FitSettings":
        """Fill in the preset's values, and refuse settings that cannot work together."""
        model = self.model(grammar)
        model.check()
        self._check_varying()
        sampler = self.sampler or ("mh" if self.preset == "paper" and not self.vary else "nuts")
        schedule = _SCHEDULES[self.preset, sampler]
        # A space that takes no search is whole already.
        refine = model.space.needs_search and (self.preset != "paper" if self.refine is None else self.refine)
        free = len(model.labels) - sum(
            isinstance(block.prior, Dirichlet) for block in model.population.declared
        )
        if (self.preset, sampler) == ("paper", "mh") and free <= 1:
            schedule = _PAPER_ONE_PARAMETER
        defaults: dict[str, Any] = dict(
            zip(("chains", "draws", "warmup"), schedule, strict=True), sampler=sampler
        )
        defaults |= _QUICK_SEARCH if self.preset == "quick" else _FULL_SEARCH
        if self.preset == "paper":
            defaults["intervals"] = "independent"
        if self.preset == "standard" and self.draws is None:
            defaults["draws"] = min(defaults["draws"], self.max_draws or MAX_CHAIN_VALUES)
            defaults["max_draws"] = _MOST_TIMES_THE_DRAWS * defaults["draws"]
        values = defaults | self.fitting_what_varies().model_dump(exclude_none=True)
        check_stored_values(values["chains"], values["draws"], len(model.reported_labels))
        if values.get("max_draws", values["draws"]) < values["draws"]:
            raise InputError(
                f"max_draws is {self.max_draws:,}, but the chains begin with {values['draws']:,}."
            )
        values["refine"] = refine
        return FitSettings(**values)

    def for_data(self, data: Observations) -> Self:
        """Choose what the intervals generalise over, or refuse a choice that the data cannot serve."""
        counts = {"participants": len(data.participants), "stimuli": len(units(data, "sets")[0])}
        if self.intervals is None:
            usual = "stimuli" if counts["stimuli"] >= MIN_STIMULI else "independent"
            chosen = "participants" if counts["participants"] >= MIN_PARTICIPANTS else usual
            return self.model_copy(update={"intervals": chosen})
        if counts.get(self.intervals, MIN_PARTICIPANTS) < MIN_PARTICIPANTS:
            raise InputError(
                f"--intervals {self.intervals} needs at least {MIN_PARTICIPANTS} of them, but these data "
                f"have {counts[self.intervals]}."
            )
        return self

    def _check_varying(self) -> None:
        if self.covariate and not self.vary:
            raise InputError("A covariate moves whatever varies, so --covariate needs --vary too.")
        if self.vary and self.sampler == "mh":
            raise InputError(
                "--vary needs --sampler nuts. A random walk cannot explore a value for each person."
            )
        for name in self.model_fields_set.intersection(self.vary, DEFAULTS):
            if getattr(self, name) not in (FITTED, EXEMPLAR):
                raise InputError(
                    f"{name} varies, so its centre is fitted, and cannot be fixed at {getattr(self, name):g}."
                )


def most_draws(chains: int, values_a_draw: int) -> int:
    """Return how many draws of each chain a fit can store."""
    return min(MAX_CHAIN_VALUES, MAX_STORED_VALUES // chains) // max(values_a_draw, 1)


def check_stored_values(chains: int, draws: int, values_a_draw: int) -> None:
    if draws > most_draws(chains, values_a_draw):
        raise InputError(
            f"Too many draws: a fit stores at most {MAX_STORED_VALUES:,} values, and "
            f"{MAX_CHAIN_VALUES:,} for each chain, but this one has {chains} chains of "
            f"{draws * values_a_draw:,}."
        )


class SimulationSettings(Settings):
    # As many as the paper has.
    participants: int = Field(default=606, ge=1, le=MAX_PARTICIPANTS)
    random_participants: int = Field(default=0, ge=0)
    seed: Seed = 0


def read_settings(kind: type[Checked], given: Mapping[str, Any]) -> Checked:
    """Check what a user gave. A setting that is None keeps its default."""
    try:
        return kind(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        name = problem["loc"][0]
        if problem["type"] == "extra_forbidden":
            raise InputError(f"There is no setting {name!r}. Use: {', '.join(kind.model_fields)}.") from None
        reason = problem["msg"].removeprefix("Input ").removeprefix("Value error, ")
        raise InputError(f"{name} is {problem['input']!r}, but {reason}.") from None
