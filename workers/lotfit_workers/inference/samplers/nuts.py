"""The No-U-Turn sampler, with multinomial sampling of the trajectory (Betancourt, 2017) and unit mass."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lotfit_workers.inference.samplers.hamiltonian import State, has_diverged, launched, leap
from lotfit_workers.inference.samplers.moves import Density, Move, Point

MAX_DEPTH = 10


class _Path(NamedTuple):
    """A stretch of trajectory, which began at `near` and can grow from `far`.

    `choice` is the point sampled from it, and `log_weight` the log of its points' total weight.
    """

    near: State
    far: State
    choice: Point
    log_weight: float
    momentum_sum: np.ndarray


def _turns(first: _Path, second: _Path, momentum_sum: np.ndarray) -> bool:
    """Return whether two adjacent paths make a U-turn.

    Besides the joined path, each half is tested with the nearest step of the other half. That catches a
    trajectory that has completed a full orbit.
    """
    spans = [(momentum_sum, first.near, second.far)]
    if first.near is not first.far:
        spans.append((first.momentum_sum + second.near.momentum, first.near, second.near))
        spans.append((second.momentum_sum + first.far.momentum, first.far, second.far))
    return any(total.dot(one.momentum) <= 0 or total.dot(other.momentum) <= 0 for total, one, other in spans)


@dataclass
class _Trajectory:
    density: Density
    rng: np.random.Generator
    initial_level: float
    acceptance_sum: float = 0.0
    steps: int = 0
    diverged: bool = False

    def leap(self, state: State, step: float) -> _Path | None:
        """Take one step, or return None if it diverges."""
        reached = leap(self.density, state, step)
        log_weight = reached.level - self.initial_level
        self.steps += 1
        if has_diverged(log_weight):
            self.diverged = True
            return None
        self.acceptance_sum += math.exp(min(log_weight, 0.0))
        return _Path(reached, reached, reached.point, log_weight, reached.momentum)

    def grow(self, state: State, step: float, depth: int) -> _Path | None:
        """Take 2 ** depth steps, or return None if they diverge or make a U-turn."""
        if depth == 0:
            return self.leap(state, step)
        first = self.grow(state, step, depth - 1)
        second = first and self.grow(first.far, step, depth - 1)
        if not first or not second:
            return None
        joined = self.join(first, second, favour_second=False)
        return None if _turns(first, second, joined.momentum_sum) else joined

    def join(self, first: _Path, second: _Path, favour_second: bool) -> _Path:
        gap = second.log_weight - first.log_weight
        log_weight = max(first.log_weight, second.log_weight) + math.log1p(math.exp(-abs(gap)))
        log_chance = min(gap, 0.0) if favour_second else second.log_weight - log_weight
        choice = second.choice if self.rng.random() < math.exp(log_chance) else first.choice
        return _Path(first.near, second.far, choice, log_weight, first.momentum_sum + second.momentum_sum)


def move(density: Density, point: Point, step: float, rng: np.random.Generator) -> Move:
    start = launched(point, rng)
    trajectory = _Trajectory(density, rng, start.level)
    path = _Path(start, start, point, 0.0, start.momentum)
    for depth in range(MAX_DEPTH):
        if rng.random() < 0.5:
            path = path._replace(near=path.far, far=path.near)
            step = -step
        earlier = path
        later = trajectory.grow(path.far, step, depth)
        if later is None:
            break
        path = trajectory.join(earlier, later, favour_second=True)
        if _turns(earlier, later, path.momentum_sum):
            break
    return Move(
        path.choice, trajectory.acceptance_sum / trajectory.steps, trajectory.steps, trajectory.diverged
    )
