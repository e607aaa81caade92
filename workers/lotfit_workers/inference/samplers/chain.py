"""One sampling chain, whose whole state can be stored and resumed."""

import json
from collections.abc import Mapping
from dataclasses import asdict

import numpy as np

from lotfit.specs.settings import TARGET_ACCEPT, Sampler
from lotfit_workers.inference.samplers import hamiltonian, metropolis, nuts
from lotfit_workers.inference.samplers.moves import Density, Move, Point, WithPeople
from lotfit_workers.inference.samplers.step_size import StepSize

# Chains start wider than the posterior, so that R-hat can see them fail to meet.
_START_SPREAD = 1.5
# A quarter turn gives a new draw of a standard normal, and more suits the directions that are wider.
_SHORTEST, _LONGEST = 1.5, 2.5
# One person's values may make up for a rare rule along a narrow ridge, which takes long to follow.
_LONGEST_WITH_PEOPLE = 7.0
# To find its own length costs NUTS twice the gradients, so it makes only some draws. They reach long tails.
_NUTS_EVERY = 8
# Where it needs more than this angle to find a U-turn, the other trajectories are lengthened in proportion.
_USUAL_U_TURN = 6.0


class Chain:
    """Samples a density, which should be roughly a standard normal, and drops its warm-up as it goes."""

    def __init__(
        self,
        density: Density,
        dimensions: int,
        seed: np.random.SeedSequence,
        sampler: Sampler,
        warmup: int,
        target_accept: float = TARGET_ACCEPT,
    ) -> None:
        self._density = density
        self._warmup = warmup
        self._rng = np.random.default_rng(seed)
        self._is_nuts = {"nuts": True, "mh": False}[sampler]
        if self._is_nuts:
            self._step = hamiltonian.first_step_size(max(dimensions, 1), target_accept)
        else:
            self._step = metropolis.first_step_size(max(dimensions, 1))
        self._people = density if isinstance(density, WithPeople) else None
        self._own_values: list[np.ndarray] = []
        self._u_turn = _USUAL_U_TURN
        self._point = self._start(_START_SPREAD * self._rng.standard_normal(dimensions))
        self._positions: list[np.ndarray] = []
        self._statistics: list[tuple] = []
        self.iteration = 0

    def _start(self, position: np.ndarray) -> Point:
        with np.errstate(all="ignore"):
            while not np.isfinite((found := self._density.gradient(position))[0]) and position.any():
                position = position / 2
        return Point(position, *found)

    def _move(self, adapting: bool) -> Move:
        if self._people:
            position = self._people.jump(self._point.position, self._rng)
            self._point = Point(position, *self._density.gradient(position))
        step = self._step.value(adapting)
        if not self._is_nuts:
            return metropolis.move(self._density, self._point, step, self._rng)
        step = min(step, hamiltonian.LONGEST_STEP)
        if self.iteration % _NUTS_EVERY:
            longest = _LONGEST_WITH_PEOPLE if self._people else _LONGEST
            angle = self._rng.uniform(_SHORTEST, longest * max(self._u_turn / _USUAL_U_TURN, 1))
            return hamiltonian.move(
                self._density, self._point, step, self._rng, min(angle, step * 2**nuts.MAX_DEPTH)
            )
        move = nuts.move(self._density, self._point, step, self._rng)
        if adapting:
            self._u_turn += (move.evaluations * step - self._u_turn) / _NUTS_EVERY
        return move

    @np.errstate(all="ignore")
    def advance(self, iterations: int) -> None:
        for _ in range(iterations):
            adapting = self.iteration < self._warmup
            move = self._move(adapting)
            self._point = move.point
            self.iteration += 1
            if adapting:
                self._step.update(move.acceptance)
                continue
            position = move.point.position
            if self._people:
                position, own = self._people.drawn(position, self._rng)
                self._own_values.append(own)
            self._positions.append(position)
            self._statistics.append((move.acceptance, move.evaluations, move.diverged))

    @property
    def positions(self) -> np.ndarray:
        """The draws, with shape (draws, dimensions). People's own positions are left out."""
        return np.array(self._positions)

    @property
    def statistics(self) -> np.ndarray:
        """Each draw's acceptance, evaluations of the density, and whether it diverged."""
        return np.array(self._statistics, float).reshape(-1, 3)

    def state(self) -> dict[str, np.ndarray]:
        scalars = [self._rng.bit_generator.state, asdict(self._step), self._point.value]
        scalars += [self.iteration, self._u_turn]
        return {
            "scalars": np.array(json.dumps(scalars)),
            "position": self._point.position,
            "gradient": self._point.gradient,
            "positions": self.positions,
            "statistics": self.statistics,
            "own_values": np.array(self._own_values),
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        scalars = json.loads(state["scalars"].item())
        self._rng.bit_generator.state, step, value, self.iteration, self._u_turn = scalars
        self._step = StepSize(**step)
        self._point = Point(state["position"], value, state["gradient"])
        self._positions = list(state["positions"])
        self._statistics = list(state["statistics"])
        self._own_values = list(state["own_values"])
