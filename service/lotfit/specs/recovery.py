"""The computation of a recovery: simulate a dataset and fit it, many times."""

import numpy as np
from pydantic import Field

from lotfit.model.assembly import Model
from lotfit.model.observations import Observations
from lotfit.specs.base import Key, Planner
from lotfit.specs.fit import ModelSpec, Sampling, plan_model
from lotfit.specs.settings import FitSettings, Intervals
from lotfit.specs.space import plan_space, plan_summing


class RecoverySettings(FitSettings):
    """`fit` or `weights` gave the truth, and the dataset `like` or the file `design` the trials."""

    replicates: int = Field(ge=1, le=10_000)
    fit: str | None = None
    weights: dict[str, float] | None = None
    like: str | None = None
    design: str | None = None
    sets_per_participant: int | None = None


class RecoverySpec(ModelSpec):
    """The data give only the trials. Without a `truth`, each replicate draws its own from the prior.

    The simulated people differ as those of the fit `pilot` do. If `resampled` they are its own participants,
    drawn with replacement, and the data give only their number.
    """

    kind = "recovery"

    sampling: Sampling
    replicates: int
    truth: list[float] | None
    intervals: Intervals = "independent"
    pilot: Key | None = None
    resampled: bool = False

    def needs(self) -> list[Key]:
        return [self.space, self.pilot] if self.pilot else [self.space]


def plan_recovery(
    planner: Planner,
    model: Model,
    design: Observations,
    settings: RecoverySettings,
    truth: np.ndarray | None,
    space: Key | None,
    pilot: Key | None,
    resampled: bool,
) -> Key:
    """Without a `space`, one is planned for the design. Every replicate is simulated and fitted in it."""
    assert settings.intervals, "the settings are for this design"
    if space is None and settings.refine:
        space = plan_summing(planner, plan_space(planner, model, design.stimuli, settings, truth), model)
    spec = RecoverySpec(
        **dict(plan_model(planner, model, design, settings, space)),
        sampling=Sampling.of(settings),
        replicates=settings.replicates,
        truth=None if truth is None else truth.tolist(),
        intervals=settings.intervals,
        pilot=pilot,
        resampled=resampled,
    )
    return planner.computation(spec, spec.replicates * spec.sampling.cost(model, design))
