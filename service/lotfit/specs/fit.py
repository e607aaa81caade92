"""The computation of a fit: find the mode, refine the space if asked, sample, and summarise."""

from typing import Literal, Self

from pydantic import Field

from lotfit.model.assembly import Model
from lotfit.model.grammar import Grammar
from lotfit.model.observations import Observations
from lotfit.model.population.covariates import Covariate
from lotfit.specs.base import Digest, Key, Planner, Record, Spec
from lotfit.specs.observations import pack_observations
from lotfit.specs.settings import FitSettings, Intervals, Sampler, check_stored_values
from lotfit.specs.space import plan_space

# The rough work of one draw, in gradients.
_GRADIENTS = {"nuts": 7, "mh": 0.6}
# What a row adds to a gradient, in a model that keeps participants apart.
_SECONDS_A_ROW = 5e-9


class StoredFitSettings(FitSettings):
    """What the user sees as a fit's settings."""

    exclude: list[str]

    @classmethod
    def of(cls, settings: FitSettings, exclude: list[str]) -> Self:
        return cls(**settings.model_dump(), exclude=exclude)

    def without_exclusions(self) -> FitSettings:
        return FitSettings(**self.model_dump(exclude={"exclude"}))


class Sampling(Record):
    """With `max_draws`, chains that have not converged after `draws` go on, up to that many."""

    sampler: Sampler
    chains: int
    draws: int
    warmup: int
    target_accept: float
    max_draws: int | None = None

    @classmethod
    def of(cls, settings: FitSettings) -> Self:
        return cls(**settings.model_dump(include=set(cls.model_fields)))

    def cost(self, model: Model, data: Observations) -> float:
        gradients = self.chains * (self.draws + self.warmup) * _GRADIENTS[self.sampler]
        seconds = 1e-4 + len(data.stimuli) * model.space.seconds_per_stimulus
        seconds += len(data.total) * _SECONDS_A_ROW * model.needs_participants
        return 1 + gradients * seconds * model.population.effort


class Refining(Record):
    """The most `rounds` of summing by meaning. The search that it starts from sets the size of the sums."""

    rounds: int


class Parts(Record):
    """The parts of a model that neither its grammar nor its named parameters settle."""

    responding: str = "average"
    prior: float | None = None
    classes: int = 1
    vary: list[str] = []
    covariates: list[Covariate] = []

    @classmethod
    def of(cls, model: Model) -> Self:
        people = {"classes": model.classes, "vary": model.vary, "covariates": model.covariates}
        return cls.model_validate({"responding": model.decision, "prior": model.prior, **people})


class ModelSpec(Spec):
    """A model, the data that it is fitted to, and the space that it starts from."""

    grammar: Digest
    # SQL reads this field under its stored name.
    named: dict[str, float | Literal["fit", "exemplar"]] = Field(alias="noise")
    data: Digest
    space: Key
    seed: int
    parts: Parts = Parts()

    def model(self, grammar: Grammar) -> Model:
        parts = self.parts
        people = parts.classes, parts.vary, parts.covariates
        return Model(grammar, self.named, parts.responding, parts.prior, *people)

    def needs(self) -> list[Key]:
        return [self.space]

    def training(self, data: Observations) -> Observations:
        """Return the part of the data that the computation may learn from."""
        return data


class ModeSpec(ModelSpec):
    """A computation that finds the mode, and may refine the space around it."""

    refine: Refining | None


class FitSpec(ModeSpec):
    kind = "fit"

    sampling: Sampling
    intervals: Intervals = "independent"


class Round(Record):
    """`shift` is a probability's largest move in a round, and `coarseness` that of its sampled sum."""

    hypotheses: int
    shift: float
    coarseness: float | None = None


class BeyondLimit(Record):
    """The sequences whose labels no tree of up to so many `nodes` gives, though a larger one may."""

    nodes: int
    sequences: list[str]


class FitNotes(Record):
    """What the stages of a fit leave for later stages, and for its warnings. None means not yet known."""

    rounds: list[Round] | None = None
    map_values: list[float] | None = None
    settled: bool | None = None
    has_rival_mode: bool | None = None
    # Algorithm version 1 noted this of the whole fit, and did not flag the rules at the limit.
    is_running_away: bool | None = None
    # The most by which leaving out improbable hypotheses lowered the log likelihood, among some draws.
    shortfall: float | None = None
    # What the chains were last run with, which may be more draws or shorter steps than they began with.
    sampling: Sampling | None = None
    beyond_limit: BeyondLimit | None = None

    @property
    def coarseness(self) -> float | None:
        return self.rounds[-1].coarseness if self.rounds else None


def values_a_draw(model: Model, data: Observations) -> int:
    return len(model.reported_labels) + len(data.participants) * model.population.own_values


def plan_model(
    planner: Planner, model: Model, data: Observations, settings: FitSettings, space: Key | None = None
) -> ModelSpec:
    """Store what a model's fit starts from. Without a `space`, one is planned for the data's stimuli."""
    model.check_data(data)
    check_stored_values(settings.chains or 1, settings.draws or 1, values_a_draw(model, data))
    return ModelSpec(
        parts=Parts.of(model),
        grammar=planner.content(model.grammar.stored()),
        noise=settings.named,
        data=planner.content(pack_observations(data)),
        space=space or plan_space(planner, model, data.stimuli, settings),
        seed=settings.seed,
    )


def plan_fit(
    planner: Planner, model: Model, data: Observations, settings: FitSettings, shorter: Key | None = None
) -> Key:
    """`shorter` is a finished fit whose chains this one continues, which gives the same draws sooner."""
    assert settings.intervals, "the settings are for these data"
    spec = FitSpec(
        **dict(plan_model(planner, model, data, settings)),
        refine=Refining(rounds=settings.refine_rounds) if settings.refine else None,
        sampling=Sampling.of(settings),
        intervals=settings.intervals,
    )
    cost = spec.sampling.cost(model, data) * (4 if spec.refine else 1)
    return planner.computation(spec, cost, [shorter] if shorter else [])
