"""The paper's population: everyone is the same learner."""

from collections.abc import Sequence

import numpy as np

from lotfit.model.parameters import Parameter, Simplex
from lotfit.model.population.base import Population


class Pooled(Population):
    needs_participants = False

    def declare(self, own: Sequence[Simplex | Parameter]) -> Sequence[Simplex | Parameter]:
        return own

    def limited(self, rules: int) -> list[slice]:
        return [slice(rules)]

    def centre(self, estimates: np.ndarray) -> np.ndarray:
        return estimates

    def mixture(self, estimates: np.ndarray) -> list[tuple[float, np.ndarray]]:
        return [(1.0, estimates)]

    def draw(
        self, estimates: np.ndarray, participant: np.ndarray, rng: np.random.Generator
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(estimates, np.arange(len(participant)))]
