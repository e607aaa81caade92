"""A diagonal mass matrix, learnt in warm-up. It gives each coordinate a step of its own size."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lotfit_workers.inference.samplers.moves import Density, Point

# The start of warm-up finds the posterior, and its end tunes the step size to the final scales.
_OPENING, _CLOSING = 0.1, 0.2
_FIRST_WINDOW = 10


class Scaled(NamedTuple):
    """A density in coordinates that are divided by `scale`. Unit mass there is mass 1 / scale ** 2 here."""

    density: Density
    scale: np.ndarray

    def value(self, position: np.ndarray) -> float:
        return self.density.value(position * self.scale)

    def gradient(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = self.density.gradient(position * self.scale)
        return value, gradient * self.scale

    def inward(self, point: Point) -> Point:
        return Point(point.position / self.scale, point.value, point.gradient * self.scale)

    def outward(self, point: Point) -> Point:
        return Point(point.position * self.scale, point.value, point.gradient / self.scale)


class DiagonalMass:
    """Estimates each coordinate's scale from windows of warm-up that double in length.

    For a normal posterior the gradient's sd is the reciprocal of the position's. Using both, where a sampler
    has gradients, finds the scale even from a chain that has not yet crossed the posterior.
    """

    def __init__(self, dimensions: int, warmup: int, has_gradients: bool) -> None:
        self.scale, self._has_gradients = np.ones(dimensions), has_gradients
        self._edges = _window_edges(warmup)
        # Welford's running means and sums of squares, of the position and of the gradient.
        self._means, self._squares = np.zeros((2, 2, dimensions))

    def learn(self, iteration: int, point: Point) -> bool:
        """Take in the point reached by so many iterations. Return True if the scales have just changed."""
        if not self._edges[0] < iteration <= self._edges[-1]:
            return False
        count = iteration - max(edge for edge in self._edges if edge < iteration)
        seen = np.array([point.position, point.gradient])
        surprise = seen - self._means
        self._means += surprise / count
        self._squares += surprise * (seen - self._means)
        if iteration not in self._edges:
            return False
        position, gradient = self._squares / (count - 1)
        scale = (position / gradient) ** 0.25 if self._has_gradients else np.sqrt(position)
        # A chain that has not moved says nothing of the scale.
        self.scale = np.where(np.isfinite(scale) & (scale > 0), scale, self.scale)
        self._means[:] = self._squares[:] = 0
        return True

    def state(self) -> dict[str, np.ndarray]:
        return {"mass": np.vstack([self.scale, self._means, self._squares])}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        saved = state["mass"].copy()
        self.scale, self._means, self._squares = saved[0], saved[1:3], saved[3:]


def _window_edges(warmup: int) -> list[int]:
    """The last window takes in what is too short for another. A very short warm-up has no window."""
    edges, end, length = [round(warmup * _OPENING)], round(warmup * (1 - _CLOSING)), _FIRST_WINDOW
    while edges[-1] + length <= end:
        edges.append(edges[-1] + length if edges[-1] + 3 * length <= end else end)
        length *= 2
    return edges
