"""Dual averaging of a step size (Hoffman & Gelman, 2014)."""

import math
from dataclasses import dataclass


@dataclass
class StepSize:
    """A step size that adapts during warm-up, to bring the mean acceptance rate to `target`.

    After warm-up, it is fixed at a weighted average of the sizes tried, taken on the log scale.
    """

    target: float
    initial: float
    log_current: float = 0.0
    log_average: float = 0.0
    shortfall: float = 0.0
    updates: int = 0

    def value(self, adapting: bool) -> float:
        return self.initial * math.exp(self.log_current if adapting else self.log_average)

    def update(self, acceptance: float) -> None:
        self.updates += 1
        self.shortfall += (self.target - acceptance - self.shortfall) / (self.updates + 10)
        # The posterior is whitened, so the initial step size is nearly right. Shrink strongly towards it.
        self.log_current = min(-math.sqrt(self.updates) / 0.2 * self.shortfall, 5.0)
        self.log_average += (self.log_current - self.log_average) * self.updates**-0.75
