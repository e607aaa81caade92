"""The computation of a recovery: simulate a dataset and fit it, many times."""

from typing import Any

import numpy as np
from pydantic import Field

from lotfit.model.assembly import Model
from lotfit.model.observations import Observations
from lotfit.specs.base import Key, Planner
from lotfit.specs.fit import ModelSpec, Sampling, plan_model
from lotfit.specs.settings import FitSettings

_OF_A_DESIGN = ("design", "sets_per_participant")


class RecoverySettings(FitSettings):
    """`fit` or `weights` gave the truth, and the dataset `like` or the file `design` the trials."""

    replicates: int = Field(ge=1, le=10_000)
    fit: str | None = None
    weights: dict[str, float] | None = None
    like: str | None = None
    design: str | None = None
    sets_per_participant: int | None = None

    def stored(self) -> dict[str, Any]:
        """A recovery without a design is stored as it was before there were any."""
        stored = super().stored()
        return stored if self.design else {key: stored[key] for key in stored if key not in _OF_A_DESIGN}


class RecoverySpec(ModelSpec):
    """The data give only the trials. Without a `truth`, each replicate draws its own from the prior."""

    kind = "recovery"

    sampling: Sampling
    replicates: int
    truth: list[float] | None


def plan_recovery(
    planner: Planner,
    model: Model,
    design: Observations,
    settings: RecoverySettings,
    truth: np.ndarray | None,
    space: Key | None,
) -> Key:
    spec = RecoverySpec(
        **dict(plan_model(planner, model, design, settings, space)),
        sampling=Sampling.of(settings),
        replicates=settings.replicates,
        truth=None if truth is None else truth.tolist(),
    )
    return planner.computation(spec, spec.replicates * spec.sampling.cost(model, design))
