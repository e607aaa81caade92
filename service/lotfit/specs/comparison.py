"""The computations of a cross-validation: for each fold a fit to the other data, and then the scores."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from lotfit.model.folds import assign_folds
from lotfit.model.observations import Observations
from lotfit.specs.base import Digest, Key, Planner, Record, Spec
from lotfit.specs.fit import FitSpec, ModeSpec
from lotfit.specs.settings import Seed, Settings

Unit = Literal["sets", "sequences", "participants", "cells", "responses"]


class ComparisonSettings(Settings):
    # A kind of unit, or else the attribute by which they are grouped.
    holdout: str
    folds: int = Field(ge=2, le=100)
    seed: Seed
    fits: list[str]
    # The fold of each participant, in their order, unless the seed decides.
    assigned: list[int] | None = None


def describe_holdout(holdout: str) -> str:
    return {"sets": "example sets", "sequences": holdout, "participants": holdout}.get(
        holdout, f"groups by {holdout}"
    )


class Partition(Record):
    """A division of the data into folds, `by` whole example sets, sequences or participants.

    `groups` numbers a larger unit for each of those, or else for each cell or response.
    """

    by: Unit
    folds: int
    seed: int
    assigned: list[int] | None = None
    groups: list[int] | None = None

    def assign(self, data: Observations) -> np.ndarray:
        """Return each row's fold."""
        if self.assigned is not None:
            return np.array(self.assigned)[data.participant]
        return assign_folds(data, self.by, self.folds, self.seed, self.groups)


class Holdout(Partition):
    fold: int


class FoldSpec(ModeSpec):
    """A fit to all but one fold, which stops at the MAP."""

    kind = "fold"

    holdout: Holdout

    def training(self, data: Observations) -> Observations:
        return data.select(self.holdout.assign(data) != self.holdout.fold)


class ComparisonSpec(Spec):
    """`models` has the computation of each fold, for each fit."""

    kind = "comparison"

    data: Digest
    partition: Partition
    models: list[list[Key]]

    def needs(self) -> list[Key]:
        return [key for folds in self.models for key in folds]


def plan_comparison(planner: Planner, fits: Sequence[FitSpec], partition: Partition) -> Key:
    """Each fold starts from the fit's first space, which has seen the stimuli but no response."""

    def plan_fold(fit: FitSpec, fold: int) -> Key:
        shared = {name: getattr(fit, name) for name in ModeSpec.model_fields}
        spec = FoldSpec(**shared, holdout=Holdout(**dict(partition), fold=fold))
        return planner.computation(spec, cost=20 if fit.refine else 1)

    models = [[plan_fold(fit, fold) for fold in range(partition.folds)] for fit in fits]
    return planner.computation(ComparisonSpec(data=fits[0].data, partition=partition, models=models), cost=1)
