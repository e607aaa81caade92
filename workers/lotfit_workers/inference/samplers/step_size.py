"""Dual averaging of a step size (Hoffman & Gelman, 2014)."""

import math
from dataclasses import dataclass


@dataclass
class StepSize:
    """Steers the mean acceptance towards `target` while adapting, and then holds its average."""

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
        # The posterior is whitened, so the first guess is close: shrink towards it, and firmly.
        self.log_current = min(-math.sqrt(self.updates) / 0.2 * self.shortfall, 5.0)
        self.log_average += (self.log_current - self.log_average) * self.updates**-0.75
