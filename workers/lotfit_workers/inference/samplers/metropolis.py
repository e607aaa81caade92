"""Random-walk Metropolis-Hastings. The density is whitened, so a round proposal has the posterior's shape."""

import math

import numpy as np

from lotfit_workers.inference.samplers.moves import Density, Move, Point
from lotfit_workers.inference.samplers.step_size import StepSize


def first_step_size(dimensions: int) -> StepSize:
    """The optimal scale and acceptance for a normal target (Roberts, Gelman & Gilks, 1997)."""
    return StepSize(target=0.234 + 0.206 / dimensions, initial=2.38 / math.sqrt(dimensions))


def move(density: Density, point: Point, step: float, rng: np.random.Generator) -> Move:
    position = point.position + step * rng.standard_normal(len(point.position))
    value = density.value(position)
    acceptance = math.exp(min(value - point.value, 0.0)) if math.isfinite(value) else 0.0
    if rng.random() < acceptance:
        point = Point(position, value, point.gradient)
    return Move(point, acceptance, 1, False)
