"""What the two samplers have in common."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np


class Density(Protocol):
    """A log density, up to a constant. NaN counts as minus infinity."""

    def value(self, position: np.ndarray) -> float: ...

    def gradient(self, position: np.ndarray) -> tuple[float, np.ndarray]: ...


@runtime_checkable
class Jumping(Protocol):
    """A density with a move of its own, which leaves it as it is and can cross between its peaks."""

    def jump(self, position: np.ndarray, rng: np.random.Generator) -> np.ndarray: ...


class Point(NamedTuple):
    position: np.ndarray
    value: float
    gradient: np.ndarray


class Move(NamedTuple):
    point: Point
    acceptance: float
    evaluations: int
    diverged: bool
