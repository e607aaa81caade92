"""The settings of a fit, their presets and their limits."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from lotfit.errors import InputError
from lotfit.model.grammar import Grammar
from lotfit.model.learner import FITTED, NOISE_PARAMETERS, Noise

MAX_STORED_VALUES = 50_000_000
MAX_CHAIN_VALUES = 10_000_000

Seed = Annotated[int, Field(ge=0, lt=2**63)]
Model = TypeVar("Model", bound=BaseModel)

_NOISE_RANGES = {"alpha": "above 0 and at most 1", "lapse": "at least 0 and below 1", "guess": "from 0 to 1"}
_FULL_SEARCH = {"search_steps": 300_000, "search_keep": 1000}
_QUICK_SEARCH = {"search_steps": 20_000, "search_keep": 200}

# Chains, draws and warm-up, by preset and sampler.
_SCHEDULES = {
    ("quick", "nuts"): (2, 400, 100),
    ("quick", "mh"): (2, 5000, 1000),
    ("standard", "nuts"): (4, 1000, 100),
    ("standard", "mh"): (4, 50_000, 2000),
    ("paper", "nuts"): (10, 1000, 1000),
    ("paper", "mh"): (10, 50_000, 50_000),
}
# The paper gives its one-parameter model a shorter run.
_PAPER_ONE_PARAMETER = (4, 10_000, 10_000)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class FitSettings(Settings):
    """None stands for the preset's value until `completed`."""

    preset: Literal["quick", "standard", "paper"] = "standard"
    sampler: Literal["nuts", "mh"] | None = None
    chains: int | None = Field(default=None, ge=1, le=256)
    draws: int | None = Field(default=None, ge=2, le=MAX_CHAIN_VALUES)
    warmup: int | None = Field(default=None, ge=0, le=10**9)
    target_accept: float = Field(default=0.8, ge=0.5, lt=1)
    seed: Seed = 0
    alpha: float | Literal["fit"] = Noise().alpha
    lapse: float | Literal["fit"] = Noise().lapse
    guess: float | Literal["fit"] = Noise().guess
    search_seed: Seed = 0
    search_steps: int | None = Field(default=None, ge=1, le=10**11)
    search_keep: int | None = Field(default=None, ge=1, le=100_000)
    refine: bool = False
    refine_rounds: int = Field(default=8, ge=1, le=50)

    @field_validator(*NOISE_PARAMETERS, mode="before")
    @classmethod
    def _noise_in_range(cls, given: Any, info: Any) -> float | str:
        name = info.field_name
        if isinstance(given, str) and given.strip().lower() == FITTED:
            return FITTED
        try:
            value = float(given) + 0.0
        except (TypeError, ValueError):
            value = -1.0
        if not 0 <= value <= 1 or (name, value) in [("alpha", 0), ("lapse", 1)]:
            raise ValueError(f"should be 'fit' or a number {_NOISE_RANGES[name]}")
        return value

    @property
    def noise(self) -> dict[str, float | str]:
        return {name: getattr(self, name) for name in NOISE_PARAMETERS}

    def completed(self, grammar: Grammar) -> "FitSettings":
        fitted_noise = list(self.noise.values()).count(FITTED)
        sampler = self.sampler or ("mh" if self.preset == "paper" else "nuts")
        schedule = _SCHEDULES[self.preset, sampler]
        free = len(grammar.fitted_rules) - len(grammar.fitted_nonterminals) + fitted_noise
        if (self.preset, sampler) == ("paper", "mh") and free <= 1:
            schedule = _PAPER_ONE_PARAMETER
        defaults: dict[str, Any] = dict(
            zip(("chains", "draws", "warmup"), schedule, strict=True), sampler=sampler
        )
        defaults |= _QUICK_SEARCH if self.preset == "quick" else _FULL_SEARCH
        values = defaults | self.model_dump(exclude_none=True)
        each_chain = values["draws"] * (len(grammar.fitted_rules) + fitted_noise)
        if each_chain > MAX_CHAIN_VALUES or each_chain * values["chains"] > MAX_STORED_VALUES:
            raise InputError(
                f"Too many draws: a fit stores at most {MAX_STORED_VALUES:,} values, and "
                f"{MAX_CHAIN_VALUES:,} for each chain, but this one has {values['chains']} chains "
                f"of {each_chain:,}."
            )
        if self.guess == FITTED and self.lapse == 0:
            raise InputError("guess cannot be fitted when lapse is 0, since nobody then guesses.")
        return FitSettings(**values)


class Folding(Settings):
    holdout: Literal["sets", "participants"]
    folds: int = Field(ge=2, le=100)
    seed: Seed


class Repetition(Settings):
    replicates: int = Field(ge=1, le=10_000)


class Design(Settings):
    participants: int = Field(ge=1, le=20_000)
    random_participants: int = Field(ge=0)
    seed: Seed


def read_settings(model: type[Model], given: dict[str, Any]) -> Model:
    """Check settings, of which those that are None are left at their defaults."""
    try:
        return model(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        name = problem["loc"][0]
        if problem["type"] == "extra_forbidden":
            raise InputError(f"There is no setting {name!r}. Use: {', '.join(model.model_fields)}.") from None
        reason = problem["msg"].removeprefix("Input ").removeprefix("Value error, ")
        raise InputError(f"{name} is {problem['input']!r}, but {reason}.") from None
