"""The computation of a fit: find the mode, refine the space if asked, sample, and summarise."""

from typing import Literal, Self

from pydantic import Field

from lotfit.model.assembly import Model
from lotfit.model.observations import Observations
from lotfit.specs.base import Digest, Key, Planner, Record, Spec
from lotfit.specs.observations import pack_observations
from lotfit.specs.settings import FitSettings, Sampler
from lotfit.specs.space import plan_space

# A round of refinement searches this many times longer than the first search, and keeps this many times more.
_REFINE_STEPS, _REFINE_KEEP, _MOST_KEPT = 4, 30, 100_000
# The refined space may hold this many times what one chain of the first search keeps.
_REFINE_SIZE, _LARGEST_REFINED = 2000, 4_000_000

# The rough work of one draw, in gradients.
_GRADIENTS = {"nuts": 7, "mh": 0.6}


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
        return 1 + gradients * (1e-4 + len(data.stimuli) * model.space.seconds_per_stimulus)


class Refining(Record):
    """Each round's chains take `steps` and `keep` their best trees. The space keeps `size` of those."""

    rounds: int
    steps: int
    keep: int
    size: int

    @classmethod
    def of(cls, settings: FitSettings) -> Self:
        first = settings.search
        return cls(
            rounds=settings.refine_rounds,
            steps=first.steps * _REFINE_STEPS,
            keep=min(first.keep * _REFINE_KEEP, _MOST_KEPT),
            size=min(first.keep * _REFINE_SIZE, _LARGEST_REFINED),
        )


class ModelSpec(Spec):
    """A model, the data that it is fitted to, and the space that it starts from."""

    grammar: Digest
    # SQL reads this field under its stored name.
    choices: dict[str, float | Literal["fit"]] = Field(alias="noise")
    data: Digest
    space: Key
    seed: int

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
    derived = ("data", "space", "noise", "refine", "sampling")

    sampling: Sampling


class Round(Record):
    """`shift` is the largest move of an estimate in a round of refinement, in standard errors."""

    hypotheses: int
    shift: float


class FitNotes(Record):
    """What the stages of a fit leave for later stages, and for its warnings. None means not yet known."""

    rounds: list[Round] | None = None
    map_values: list[float] | None = None
    settled: bool | None = None
    has_rival_mode: bool | None = None
    is_running_away: bool | None = None
    # Only fits from before the table of warnings have these.
    warnings: list[str] | None = None


def plan_model(
    planner: Planner, model: Model, data: Observations, settings: FitSettings, space: Key | None = None
) -> ModelSpec:
    """Store what a model's fit starts from. Without a `space`, one is planned for the data's stimuli."""
    return ModelSpec(
        grammar=planner.content(model.grammar.text.encode()),
        noise=settings.choices,
        data=planner.content(pack_observations(data)),
        space=space or plan_space(planner, model, data.stimuli, settings),
        seed=settings.seed,
    )


def plan_fit(
    planner: Planner, model: Model, data: Observations, settings: FitSettings, shorter: Key | None = None
) -> Key:
    """With `shorter`, the chains go on from where that fit's ended, which gives the same draws sooner."""
    refine, sampling = Refining.of(settings) if settings.refine else None, Sampling.of(settings)
    spec = FitSpec(**dict(plan_model(planner, model, data, settings)), refine=refine, sampling=sampling)
    cost = sampling.cost(model, data) * (10 if refine else 1)
    return planner.computation(spec, cost, [shorter] if shorter else [])
