"""The computation of each participant's log likelihood at a fit's draws."""

from lotfit.specs.base import Key, Spec

MAX_VALUES = 10_000_000


class PointwiseSpec(Spec):
    """It takes every `step`th draw of each chain."""

    kind = "pointwise"

    fit: Key
    step: int

    def needs(self) -> list[Key]:
        return [self.fit]
