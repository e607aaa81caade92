"""Hamiltonian trajectories that are exact for a standard normal (Shahbaba, Lan, Johnson & Neal, 2014).

Under that density, position and momentum turn in a circle, so a step is an angle. Only what the density adds
to the standard normal's pull has to be approximated, and for a whitened posterior that is little.
"""

import math
from typing import NamedTuple

import numpy as np

from lotfit_workers.inference.samplers.moves import Density, Move, Point
from lotfit_workers.inference.samplers.step_size import StepSize

LONGEST_STEP = 1.25
_DIVERGENCE = 1000.0


class State(NamedTuple):
    point: Point
    momentum: np.ndarray

    @property
    def level(self) -> float:
        """The log density of the position and momentum together, which an exact trajectory keeps."""
        return self.point.value - 0.5 * self.momentum.dot(self.momentum)


def first_step_size(dimensions: int, target: float) -> StepSize:
    return StepSize(target=target, initial=1.4 * dimensions**-0.25)


def launched(point: Point, rng: np.random.Generator) -> State:
    return State(point, rng.standard_normal(len(point.position)))


def leap(density: Density, state: State, step: float) -> State:
    # With the tangent in place of half the step, a normal density with any mean is followed exactly too.
    push = math.tan(step / 2)
    cos, sin = math.cos(step), math.sin(step)
    start, _, slopes = state.point
    momentum = state.momentum + push * (slopes + start)
    position = cos * start + sin * momentum
    point = Point(position, *density.gradient(position))
    return State(point, cos * momentum - sin * start + push * (point.gradient + position))


def has_diverged(gain: float) -> bool:
    return not -_DIVERGENCE < gain < math.inf


def move(density: Density, point: Point, step: float, rng: np.random.Generator, angle: float) -> Move:
    """Turn through the angle, in steps of at most `step`, and go to the end or else stay."""
    state = launched(point, rng)
    level = state.level
    steps = math.ceil(angle / step)
    for taken in range(1, steps + 1):
        state = leap(density, state, angle / steps)
        if has_diverged(gain := state.level - level):
            return Move(point, 0.0, taken, True)
    acceptance = math.exp(min(gain, 0.0))
    return Move(state.point if rng.random() < acceptance else point, acceptance, steps, False)
