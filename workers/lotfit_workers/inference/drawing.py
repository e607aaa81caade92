"""From the positions of a fit's chains to the draws that it reports."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from lotfit.specs.settings import Intervals
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.intervals import Fitted, Widening
from lotfit_workers.inference.limit import Stretches
from lotfit_workers.inference.posterior import Whitened


class Generalising(NamedTuple):
    """All that is done to the posterior's draws. Without a `widening`, they stay as they are."""

    widening: Widening | None
    stretches: Stretches

    @classmethod
    def of(
        cls,
        fitted: Fitted,
        map_values: np.ndarray,
        intervals: Intervals,
        sum_errors: Sequence[np.ndarray] = (),
    ) -> Self:
        widening = fitted.widening(intervals, sum_errors)
        return cls(widening, Stretches.find(fitted, map_values, widening))

    def arrays(self) -> dict[str, np.ndarray]:
        stretches = {f"stretch_{name}": array for name, array in self.stretches._asdict().items()}
        return stretches | (self.widening._asdict() if self.widening else {})

    @classmethod
    def of_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        widening = Widening(arrays["centre"], arrays["matrix"]) if "matrix" in arrays else None
        return cls(widening, Stretches(*(arrays[f"stretch_{name}"] for name in Stretches._fields)))

    def draws(
        self, density: Whitened, layout: Components, positions: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return what `Components.complete` does, for one chain."""
        if self.widening is None:
            return layout.complete(density.components(positions), rng)
        estimates, sums = layout.complete(self.widening.components(density, positions), rng)
        return self.stretches.applied(estimates), sums
