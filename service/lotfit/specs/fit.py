"""The computation of a fit: find the mode, refine the space if asked, sample, and summarise."""

from typing import Literal, NamedTuple, Self

from pydantic import Field

from lotfit.model.assembly import Model
from lotfit.model.grammar import Grammar
from lotfit.model.observations import Observations
from lotfit.model.population.covariates import Covariate
from lotfit.model.responding import RESPONDING
from lotfit.specs.base import Digest, Key, Planner, Record, Spec
from lotfit.specs.observations import pack_observations
from lotfit.specs.settings import FitSettings, Sampler, check_stored_values
from lotfit.specs.space import plan_space

# The rough work of one draw, in gradients.
_GRADIENTS = {"nuts": 7, "mh": 0.6}
# What a row adds to a gradient, in a model that keeps participants apart, and how much longer paths
# are if they vary.
_SECONDS_A_ROW, _LONGER_TO_VARY = 5e-9, 5


class StoredFitSettings(FitSettings):
    """What the user sees as a fit's settings."""

    exclude: list[str]

    @classmethod
    def of(cls, settings: FitSettings, exclude: list[str]) -> Self:
        return cls(**settings.model_dump(), exclude=exclude)

    def without_exclusions(self) -> FitSettings:
        return FitSettings(**self.model_dump(exclude={"exclude"}))


class Sampling(Record):
    sampler: Sampler
    chains: int
    draws: int
    warmup: int
    target_accept: float

    @classmethod
    def of(cls, settings: FitSettings) -> Self:
        return cls(**settings.model_dump(include=set(cls.model_fields)))

    def cost(self, model: Model, data: Observations) -> float:
        gradients = self.chains * (self.draws + self.warmup) * _GRADIENTS[self.sampler]
        seconds = 1e-4 + len(data.stimuli) * model.space.seconds_per_stimulus
        seconds += len(data.total) * _SECONDS_A_ROW * model.needs_participants
        return 1 + gradients * seconds * model.classes * (_LONGER_TO_VARY if model.vary else 1)


class Refining(Record):
    """The most `rounds` of summing by meaning. The search that it starts from sets the size of the sums.

    Only fits that an earlier release refined, by searching again, have the other fields. Their chains took
    `steps` and kept their best `keep` trees, of which the space held `size`.
    """

    rounds: int
    steps: int | None = None
    keep: int | None = None
    size: int | None = None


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
        return cls.model_validate({"responding": model.responding.name, "prior": model.prior, **people})


class ModelSpec(Spec):
    """A model, the data that it is fitted to, and the space that it starts from."""

    grammar: Digest
    # SQL reads this field under its stored name.
    choices: dict[str, float | Literal["fit", "exemplar"]] = Field(alias="noise")
    data: Digest
    space: Key
    seed: int
    parts: Parts = Parts()

    def model(self, grammar: Grammar) -> Model:
        parts = self.parts
        people = parts.classes, parts.vary, parts.covariates
        return Model(grammar, self.choices, RESPONDING[parts.responding], parts.prior, *people)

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


class Round(Record):
    """`shift` is a probability's largest move in a round. Before format 0005 it was in standard errors."""

    hypotheses: int
    shift: float


class FitNotes(Record):
    """What the stages of a fit leave for later stages, and for its warnings. None means not yet known."""

    rounds: list[Round] | None = None
    map_values: list[float] | None = None
    settled: bool | None = None
    has_rival_mode: bool | None = None
    is_running_away: bool | None = None
    # The most by which leaving out improbable hypotheses lowered the log likelihood, among some draws.
    shortfall: float | None = None
    # Only fits from before the table of warnings have these.
    warnings: list[str] | None = None


class Shorter(NamedTuple):
    """A fit to extend. Its extension keeps its space, however that was refined."""

    key: Key
    refine: Refining | None


def plan_model(
    planner: Planner, model: Model, data: Observations, settings: FitSettings, space: Key | None = None
) -> ModelSpec:
    """Store what a model's fit starts from. Without a `space`, one is planned for the data's stimuli."""
    model.check_data(data)
    personal = len(data.participants) * model.population.own_values
    check_stored_values(settings.chains or 1, settings.draws or 1, len(model.reported_labels) + personal)
    return ModelSpec(
        parts=Parts.of(model),
        grammar=planner.content(model.grammar.text.encode()),
        noise=settings.choices,
        data=planner.content(pack_observations(data)),
        space=space or plan_space(planner, model, data.stimuli, settings),
        seed=settings.seed,
    )


def plan_fit(
    planner: Planner, model: Model, data: Observations, settings: FitSettings, shorter: Shorter | None = None
) -> Key:
    """With `shorter`, the chains go on from where that fit's ended, which gives the same draws sooner."""
    refine = Refining(rounds=settings.refine_rounds) if settings.refine else None
    refine, sampling = shorter.refine if shorter else refine, Sampling.of(settings)
    spec = FitSpec(**dict(plan_model(planner, model, data, settings)), refine=refine, sampling=sampling)
    cost = sampling.cost(model, data) * (4 if refine else 1)
    return planner.computation(spec, cost, [shorter.key] if shorter else [])
