"""One sampling chain, whose whole state can be stored and resumed."""

import json
from collections.abc import Mapping
from dataclasses import asdict

import numpy as np

from lotfit.specs.settings import Sampler
from lotfit_workers.inference.samplers import metropolis, nuts
from lotfit_workers.inference.samplers.moves import Density, Jumping, Move, Point
from lotfit_workers.inference.samplers.step_size import StepSize

# Chains start wider than the posterior, so that R-hat can see them fail to meet.
_START_SPREAD = 1.5
_DEPTH_MEMORY = 1 / 30


class Chain:
    """Samples a density, which should be roughly a standard normal, and drops its warm-up as it goes."""

    def __init__(
        self,
        density: Density,
        dimensions: int,
        seed: np.random.SeedSequence,
        sampler: Sampler,
        warmup: int,
        target_accept: float = 0.8,
    ) -> None:
        self._density = density
        self._warmup = warmup
        self._rng = np.random.default_rng(seed)
        self._is_nuts = {"nuts": True, "mh": False}[sampler]
        if self._is_nuts:
            self._step = nuts.first_step_size(max(dimensions, 1), target_accept)
        else:
            self._step = metropolis.first_step_size(max(dimensions, 1))
        self._jump = density.jump if isinstance(density, Jumping) else None
        self._usual_depth = float(nuts.MAX_DEPTH)
        self._point = self._start(_START_SPREAD * self._rng.standard_normal(dimensions))
        self._positions = [np.empty((0, dimensions))]
        self._statistics = [np.empty((0, 3))]
        self.iteration = 0

    def _start(self, position: np.ndarray) -> Point:
        with np.errstate(all="ignore"):
            while not np.isfinite((found := self._density.gradient(position))[0]) and position.any():
                position = position / 2
        return Point(position, *found)

    def _move(self, adapting: bool) -> Move:
        if self._jump:
            position = self._jump(self._point.position, self._rng)
            self._point = Point(position, *self._density.gradient(position))
        arguments = self._density, self._point, self._step.value(adapting), self._rng
        if not self._is_nuts:
            return metropolis.move(*arguments)
        limit = nuts.MAX_DEPTH if adapting else nuts.depth_limit(self.iteration, self._usual_depth)
        return nuts.move(*arguments, limit)

    def _adapt(self, move: Move) -> None:
        self._step.update(move.acceptance)
        depth = move.evaluations.bit_length()
        self._usual_depth += (depth - self._usual_depth) * max(1 / self.iteration, _DEPTH_MEMORY)

    def advance(self, iterations: int) -> None:
        positions = []
        statistics = []
        with np.errstate(all="ignore"):
            for _ in range(iterations):
                adapting = self.iteration < self._warmup
                move = self._move(adapting)
                self._point = move.point
                self.iteration += 1
                if adapting:
                    self._adapt(move)
                else:
                    positions.append(move.point.position)
                    statistics.append((move.acceptance, move.evaluations, move.diverged))
        if positions:
            self._positions.append(np.array(positions))
            self._statistics.append(np.array(statistics, dtype=float))

    @property
    def positions(self) -> np.ndarray:
        """The draws, with shape (draws, dimensions)."""
        return np.concatenate(self._positions)

    @property
    def statistics(self) -> np.ndarray:
        """Each draw's acceptance, evaluations of the density, and whether it diverged."""
        return np.concatenate(self._statistics)

    def state(self) -> dict[str, np.ndarray]:
        scalars = [self._rng.bit_generator.state, asdict(self._step), self._point.value]
        scalars += [self.iteration, self._usual_depth]
        return {
            "scalars": np.array(json.dumps(scalars)),
            "position": self._point.position,
            "gradient": self._point.gradient,
            "positions": self.positions,
            "statistics": self.statistics,
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        scalars = json.loads(state["scalars"].item())
        self._rng.bit_generator.state, step, value, self.iteration, self._usual_depth = scalars
        self._step = StepSize(**step)
        self._point = Point(state["position"], value, state["gradient"])
        self._positions = [state["positions"]]
        self._statistics = [state["statistics"]]
