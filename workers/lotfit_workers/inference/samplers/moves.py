"""What the two samplers have in common."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np


class Density(Protocol):
    """A log density, up to a constant. NaN counts as minus infinity."""

    def value(self, position: np.ndarray) -> float: ...

    def gradient(self, position: np.ndarray) -> tuple[float, np.ndarray]: ...


@runtime_checkable
class WithPeople(Protocol):
    """A density of the estimates and of each person's own values."""

    def jump(self, position: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Move people, perhaps to other peaks, in a way that leaves the density as it is."""

    def drawn(self, position: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the estimates' part of the position, and people's values, of shape (people, values)."""


class Point(NamedTuple):
    position: np.ndarray
    value: float
    gradient: np.ndarray


class Move(NamedTuple):
    point: Point
    acceptance: float
    evaluations: int
    diverged: bool
