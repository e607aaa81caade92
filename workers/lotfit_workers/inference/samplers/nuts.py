"""The No-U-Turn sampler, with multinomial sampling of the trajectory (Betancourt, 2017) and unit mass."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lotfit_workers.inference.samplers.moves import Density, Move, Point
from lotfit_workers.inference.samplers.step_size import StepSize

MAX_DEPTH = 10
_WHOLE_EVERY = 5
_DIVERGENCE = 1000.0


def first_step_size(dimensions: int, target: float) -> StepSize:
    return StepSize(target=target, initial=1.4 * dimensions**-0.25)


def depth_limit(draw: int, usual_depth: float) -> int:
    """Return the most doublings that a trajectory may take for this draw, after warm-up.

    Most trajectories stop one doubling short of `usual_depth`, their usual depth in warm-up. The last
    doubling, which finds the U-turn, costs half the gradient evaluations. On a nearly normal posterior it
    takes a draw to the mirror image of the previous draw, which does not help to estimate a variance. Every
    _WHOLE_EVERY draws, the limit is MAX_DEPTH, for posteriors with long tails.
    """
    return MAX_DEPTH if draw % _WHOLE_EVERY == 0 else max(round(usual_depth) - 1, 2)


class _State(NamedTuple):
    point: Point
    momentum: np.ndarray


class _Path(NamedTuple):
    """A stretch of trajectory, which began at `near` and can grow from `far`.

    `choice` is the point sampled from it, and `log_weight` the log of its points' total weight.
    """

    near: _State
    far: _State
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

    def leap(self, state: _State, step: float) -> _Path | None:
        """Take one leapfrog step, or return None if it diverges."""
        momentum = state.momentum + 0.5 * step * state.point.gradient
        position = state.point.position + step * momentum
        point = Point(position, *self.density.gradient(position))
        momentum += 0.5 * step * point.gradient
        log_weight = point.value - 0.5 * momentum.dot(momentum) - self.initial_level
        self.steps += 1
        if not -_DIVERGENCE < log_weight < math.inf:
            self.diverged = True
            return None
        self.acceptance_sum += math.exp(min(log_weight, 0.0))
        reached = _State(point, momentum)
        return _Path(reached, reached, point, log_weight, momentum)

    def grow(self, state: _State, step: float, depth: int) -> _Path | None:
        """Take 2 ** depth leapfrog steps, or return None if they diverge or make a U-turn."""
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


def move(density: Density, point: Point, step: float, rng: np.random.Generator, max_depth: int) -> Move:
    start = _State(point, rng.standard_normal(len(point.position)))
    trajectory = _Trajectory(density, rng, point.value - 0.5 * start.momentum.dot(start.momentum))
    path = _Path(start, start, point, 0.0, start.momentum)
    for depth in range(max_depth):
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
