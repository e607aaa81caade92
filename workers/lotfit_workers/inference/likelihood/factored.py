"""Each participant's likelihood, from the pieces of a `Factoring` that they all share."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from lotfit.model.beliefs import Learner
from lotfit.model.choices import Leaning
from lotfit.model.population.factored import FactoredIndividuals
from lotfit.model.population.factoring import Factoring
from lotfit.model.population.integration import points_for
from lotfit.model.population.spread import Spread
from lotfit.model.predictor import Predictor
from lotfit.model.sittings import Sittings
from lotfit_workers.inference.likelihood.base import Inputs, add_named_slopes
from lotfit_workers.inference.likelihood.scoring import Scores, scoring_of, summed
from lotfit_workers.inference.memory import require_memory
from lotfit_workers.kernels import pieces
from lotfit_workers.kernels.lanes import LANES, aligned_zeros, from_lanes, in_lanes

# Integrating people out holds about so many rounds' worth of draws at once.
_ROUNDS_HELD = 20


class _Shared(NamedTuple):
    centre: Learner
    mass: np.ndarray  # (stimuli, columns + 1, pieces)
    mass_slopes: np.ndarray
    slopes: np.ndarray  # in the logs of the centre's vector
    leaning: Leaning
    leaning_slopes: Leaning


class FactoredPeople:
    """A lane is a sitting. Its rows are the bits of each target that is asked in it, and then the total."""

    are_costly = False

    def __init__(self, inputs: Inputs, spread: Spread) -> None:
        self._model = model = inputs.model
        self._data = data = inputs.data
        self._spread = spread
        self._predictor = Predictor.in_space(model, data.stimuli, inputs.terms)
        has_exponent = model.named["prior_exponent"] != 1
        self._factoring = factoring = Factoring(
            inputs.terms, model.evidence, model.responding, data.stimuli, spread, has_exponent
        )
        sittings = Sittings.of(data.stimulus, data.participant)
        lanes = -(-len(sittings.person) // LANES) * LANES
        grids = len(data.stimuli) * factoring.pieces + (len(factoring.shown) + LANES) * len(factoring.groups)
        draws = _ROUNDS_HELD * points_for(spread.dimensions) * spread.dimensions * len(data.participants)
        require_memory(
            8 * (3 * grids * (data.universe.columns + 1) + 3 * lanes * factoring.pieces + draws),
            f"Letting {', '.join(model.vary)} vary, with {len(factoring.groups):,} groups of trees,",
            "Let less vary, or use --classes",
        )
        named = {**model.named, **factoring.noise_free}
        self._evidences = [
            inputs.fast_evidence(named, group, factoring.shown, None) for group in factoring.groups
        ]
        self._scoring = scoring_of(model)
        self._few = pieces.unrolled(factoring.pieces)
        self._lay_out(sittings, lanes)

    def _lay_out(self, sittings: Sittings, lanes: int) -> None:
        """Spare lanes repeat the first sittings, and spare rows the first target. Neither has any answers."""
        data = self._data
        universe = data.universe
        self._person = np.resize(sittings.person, lanes)
        self._by_person = sparse.csr_array((np.ones(lanes), (self._person, np.arange(lanes))))
        asked, of_row = np.unique(sittings.of_row * universe.targets + data.target - 1, return_inverse=True)
        sitting, target = np.divmod(asked, universe.targets)
        row = np.arange(len(asked)) - np.searchsorted(sitting, sitting)
        targets = np.zeros((lanes, row.max() + 1), int)
        targets[sitting, row] = target
        stimulus = np.resize(sittings.stimulus, lanes)[:, None]
        self._cell = in_lanes(stimulus * universe.targets + targets).astype(np.intp)
        columns = (targets[..., None] * universe.choices.bits + np.arange(universe.choices.bits)).reshape(
            lanes, -1
        )
        columns = np.pad(columns, [(0, 0), (0, 1)], constant_values=universe.columns)
        self._source = in_lanes(stimulus * (universe.columns + 1) + columns).astype(np.int32)
        by_row = self._scoring.statistics(data).T
        self._statistics = aligned_zeros(len(by_row), lanes // LANES, row.max() + 1)
        for by_cell, own in zip(self._statistics, by_row, strict=True):
            by_cell[sitting // LANES, row, sitting % LANES] = np.bincount(of_row, own)
        self._mass = aligned_zeros(*self._source.shape[:2])

    def focus(self, estimates: np.ndarray) -> None:
        return

    def shared(self, centre: np.ndarray) -> _Shared:
        learner = self._model.learner(centre)
        masses = [evidence.on_targets(self._noise_free(learner)) for evidence in self._evidences]
        mass = self._factoring.assemble([from_lanes(own, len(self._factoring.shown)) for own in masses])
        leaning = self._predictor.guessing.leaning(learner.values)
        return _Shared(
            learner,
            mass,
            np.zeros_like(mass),
            np.zeros(len(centre)),
            leaning,
            Leaning(*map(np.zeros_like, leaning)),
        )

    def predict(self, estimates: np.ndarray) -> np.ndarray:
        mass = self.shared(estimates[: self._spread.size]).mass
        people = FactoredIndividuals(self._spread, self._predictor, estimates, [self._factoring], mass)
        return people.q_and_p()[1].reshape(len(mass), -1)

    def check(self, estimates: np.ndarray) -> None:
        """One group of trees may be all but ruled out, but not all."""
        if len(self._evidences) == 1:
            self._evidences[0].check(self._noise_free(self._model.learner(estimates[: self._spread.size])))
        self._scoring.check(self.predict(estimates), self._data)

    def values(self, shared: _Shared, own: np.ndarray) -> np.ndarray:
        return self._by_person @ self._score(shared, own)[0].value.ravel()

    def gradient(
        self, shared: _Shared, own: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        (value, named, in_guesses), scales = self._score(shared, own)
        in_scales = np.empty_like(scales)
        counted = weights[self._person]
        mass, mass_slopes = (
            array.reshape(-1, scales.shape[1]) for array in (shared.mass, shared.mass_slopes)
        )
        pieces.pull_back(mass, scales, self._source, self._mass, self._few, counted, mass_slopes, in_scales)
        in_logs = self._by_person @ (in_scales * scales)
        own_slopes, theta_slopes, exponent_slope = self._factoring.pull_back_weights(
            shared.centre, own, in_logs, weights
        )
        shared.slopes[: len(theta_slopes)] += theta_slopes
        if in_guesses is not None:
            named |= self._guess_slopes(shared, own, in_guesses, counted)
        common = {"prior_exponent": exponent_slope}
        for name, by_lane in named.items():
            if (at := self._factoring.named.get(name)) is None:
                common[name] = counted @ by_lane.ravel()
            else:
                own_slopes[:, at] = self._by_person @ by_lane.ravel() * own[:, at]
        add_named_slopes(self._model, shared.centre, shared.slopes, common)
        return self._by_person @ value.ravel(), own_slopes

    def pull_back(self, shared: _Shared) -> np.ndarray:
        learner = self._noise_free(shared.centre)
        for group, evidence in enumerate(self._evidences):
            slopes = in_lanes(self._factoring.pull_back_group(shared.mass_slopes, group))
            named = evidence.pull_back(learner, slopes, shared.slopes)
            common = {name: slope for name, slope in named.items() if name not in self._factoring.named}
            add_named_slopes(self._model, shared.centre, shared.slopes, common)
        named = self._predictor.guessing.pull_back(learner.values, shared.leaning_slopes)
        add_named_slopes(self._model, shared.centre, shared.slopes, named)
        return shared.slopes

    def _guess_slopes(
        self, shared: _Shared, own: np.ndarray, in_guesses: np.ndarray, counted: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Return each lane's slopes in the base rates, and add to those in the leaning."""
        choices = self._model.universe.choices
        if np.ndim(shared.leaning.offset):
            in_offset = in_guesses * counted.reshape(-1, 1, LANES, 1)
            in_scale = (in_offset * choices.base_rates(self._by_lane(shared, own))).sum(
                axis=-1, keepdims=True
            )
            for grid, slopes in zip(shared.leaning_slopes, (in_offset, in_scale), strict=True):
                np.add.at(grid.reshape(-1, slopes.shape[-1]), self._cell, slopes)
        return choices.of_base_rates(summed(in_guesses * self._leaning_by_lane(shared).scale, by_lane=True))

    def _by_lane(self, shared: _Shared, own: np.ndarray) -> Mapping[str, Any]:
        return self._factoring.values(
            shared.centre, own.take(self._person, axis=0).reshape(-1, 1, LANES, own.shape[1])
        )

    def _leaning_by_lane(self, shared: _Shared) -> Leaning:
        if not np.ndim(shared.leaning.offset):
            return shared.leaning
        return Leaning(*(grid.reshape(-1, grid.shape[2])[self._cell] for grid in shared.leaning))

    def _noise_free(self, centre: Learner) -> Learner:
        return Learner(centre.theta, {**centre.values, **self._factoring.noise_free})

    def _score(self, shared: _Shared, own: np.ndarray) -> tuple[Scores, np.ndarray]:
        """Return each lane's scores and its scales for the pieces. Leave slopes in `_mass`."""
        scales = self._factoring.weights(shared.centre, own).take(self._person, axis=0)
        pieces.combine(shared.mass.reshape(-1, scales.shape[1]), scales, self._source, self._mass, self._few)
        values = self._by_lane(shared, own)
        leaning = self._leaning_by_lane(shared)
        return self._scoring.score(self._mass, self._statistics, values, leaning, by_lane=True), scales
