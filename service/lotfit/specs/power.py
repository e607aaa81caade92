"""The computation of a power analysis: the errors that studies of several sizes would have."""

from typing import Annotated

from pydantic import Field

from lotfit.specs.base import Key, Spec, StoredQuestion
from lotfit.specs.design import Dealing, FitWithSpaces
from lotfit.specs.settings import MAX_PARTICIPANTS, MIN_PARTICIPANTS, Seed

# The test's two-sided level, and the power for which the size needed is given.
LEVEL = 0.05
WANTED_POWER = 0.8
MAX_SIZES = 50


class PowerSettings(Dealing):
    """`design` names the user's table of stimuli."""

    fit: str
    participants: list[Annotated[int, Field(ge=MIN_PARTICIPANTS, le=MAX_PARTICIPANTS)]]
    effect: dict[str, Annotated[float, Field(allow_inf_nan=False)]] = {}
    design: str | None = None
    seed: Seed = 0


class PowerSpec(Spec):
    """`effects` has differences by the position of their estimate. Without a `design`, it is the pilot's."""

    kind = "power"

    pilot: FitWithSpaces
    participants: list[int]
    effects: dict[int, float]
    design: list[StoredQuestion] = []
    sets_each: int = 0
    seed: int = 0

    def needs(self) -> list[Key]:
        return self.pilot.needs()
