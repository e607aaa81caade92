"""Each participant's likelihood, given their own value of what varies."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from lotfit.model.beliefs import Learner
from lotfit.model.guessing import Leaning
from lotfit.model.population.factoring import Factoring
from lotfit.model.population.integration import points_for
from lotfit.model.population.spread import Spread
from lotfit.model.sittings import Sittings
from lotfit_workers.inference.likelihood.base import Inputs, add_named_slopes
from lotfit_workers.inference.likelihood.scoring import scoring_of
from lotfit_workers.inference.memory import require_memory
from lotfit_workers.kernels import pieces
from lotfit_workers.kernels.lanes import LANES, aligned_zeros, from_lanes, in_lanes

# Integrating people out holds about so many rounds' worth of draws at once.
_ROUNDS_HELD = 20


class Shared(NamedTuple):
    """What everyone has in common at one centre. The slopes in it add up as people are scored."""

    centre: Learner
    mass: np.ndarray  # (stimuli, targets + 1, pieces)
    mass_slopes: np.ndarray
    slopes: np.ndarray  # in the logs of the centre's vector
    leaning: Leaning
    leaning_slopes: np.ndarray  # (2, stimuli, targets + 1)


class PersonalLikelihood:
    """`own` has shape (people, values that vary). A lane is a sitting, and a row a target asked in it."""

    def __init__(self, inputs: Inputs, spread: Spread) -> None:
        model, data = inputs.model, inputs.data
        self._model, self._guessing = model, model.guessing(data.stimuli)
        has_exponent, sittings = (
            model.choices["prior_exponent"] != 1,
            Sittings.of(data.stimulus, data.participant),
        )
        self.factoring = factoring = Factoring(
            inputs.terms, model.evidence, data.stimuli, spread.labels, spread.columns, has_exponent
        )
        rows, lanes = data.universe.targets + 1, -(-len(sittings.person) // LANES) * LANES
        grids = 3 * len(data.stimuli) * factoring.pieces + 3 * (len(factoring.shown) + LANES) * len(
            factoring.groups
        )
        draws = _ROUNDS_HELD * points_for(spread.dimensions) * spread.dimensions * len(data.participants)
        require_memory(
            8 * (grids * rows + 3 * lanes * factoring.pieces + draws),
            f"Letting {', '.join(model.vary)} vary, with {len(factoring.groups):,} groups of trees,",
            "Let less vary, or use --classes",
        )
        choices = {**model.choices, **factoring.noise_free}
        self._evidences = [
            inputs.fast_evidence(choices, group, factoring.shown) for group in factoring.groups
        ]
        self.scoring, self._few = scoring_of(model), pieces.unrolled(factoring.pieces)
        # Spare lanes repeat the first sittings, and spare rows hold the whole mass. Neither has any answers.
        self._person, stimulus = (np.resize(each, lanes) for each in (sittings.person, sittings.stimulus))
        self._by_person = sparse.csr_array((np.ones(lanes), (self._person, np.arange(lanes))))
        asked, of_row = np.unique(sittings.of_row * rows + data.target - 1, return_inverse=True)
        sitting, target = np.divmod(asked, rows)
        row = np.arange(len(asked)) - np.searchsorted(sitting, sitting)
        cell = np.full((lanes, row.max() + 2), rows - 1)
        cell[sitting, row] = target
        self._cell = in_lanes(cell + stimulus[:, None] * rows).astype(np.int32)
        by_row = self.scoring.statistics(data)
        self._statistics = aligned_zeros(len(by_row), lanes // LANES, row.max() + 1)
        for by_cell, own in zip(self._statistics, by_row, strict=True):
            by_cell[sitting // LANES, row, sitting % LANES] = np.bincount(of_row, own)
        self._mass = aligned_zeros(*self._cell.shape[:2])

    def shared(self, vector: np.ndarray) -> Shared:
        centre, shown = self._model.learner(vector), len(self.factoring.shown)
        learner = self._noise_free(centre)
        mass = self.factoring.assemble(
            [from_lanes(each.on_targets(learner), shown) for each in self._evidences]
        )
        leaning, leaning_slopes = self._guessing.leaning(centre.values), np.zeros((2, *mass.shape[:2]))
        return Shared(centre, mass, np.zeros_like(mass), np.zeros(len(vector)), leaning, leaning_slopes)

    def check(self, shared: Shared) -> None:
        """One group of trees may be all but ruled out, but not all."""
        if len(self._evidences) == 1:
            self._evidences[0].check(self._noise_free(shared.centre))

    def values(self, shared: Shared, own: np.ndarray) -> np.ndarray:
        return self._score(shared, own)[0]

    def gradient(
        self, shared: Shared, own: np.ndarray, importance: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each person's value, and its slopes in the logs of `own`.

        Add the slopes in what is shared, each times the person's `importance`.
        """
        values, named, weights = self._score(shared, own)
        in_weights, counted = np.empty_like(weights), importance[self._person]
        mass, mass_slopes = (each.reshape(-1, weights.shape[1]) for each in (shared.mass, shared.mass_slopes))
        pieces.pull_back(mass, weights, self._cell, self._mass, self._few, counted, mass_slopes, in_weights)
        in_logs = self._by_person @ (in_weights * weights)
        own_slopes, theta_slopes, exponent_slope = self.factoring.pull_back_weights(
            shared.centre, own, in_logs, importance
        )
        shared.slopes[: len(theta_slopes)] += theta_slopes
        common = {"prior_exponent": exponent_slope}
        if self.scoring.guesses_by_cell:
            by_cell, cells = named["guess"], self._cell[:, :-1].ravel()
            counting = by_cell * counted.reshape(-1, 1, LANES)
            parts = counting, counting * self._by_lane(shared, own)["guess"]
            for summed, part in zip(shared.leaning_slopes, parts, strict=True):
                summed += np.bincount(cells, part.ravel(), summed.size).reshape(summed.shape)
            named["guess"] = (by_cell * self._leaning_by_lane(shared).scale).sum(axis=1)
        for name, by_lane in named.items():
            if (at := self.factoring.named.get(name)) is None:
                common[name] = counted @ by_lane.ravel()
            else:
                own_slopes[:, at] = self._by_person @ by_lane.ravel() * own[:, at]
        add_named_slopes(self._model, shared.centre, shared.slopes, common)
        return values, own_slopes

    def pull_back(self, shared: Shared) -> np.ndarray:
        """Return the slopes in the logs of the centre's vector, through what is shared. Call it once."""
        learner = self._noise_free(shared.centre)
        for group, evidence in enumerate(self._evidences):
            slopes = in_lanes(self.factoring.pull_back_group(shared.mass_slopes, group))
            named = evidence.pull_back(learner, slopes, shared.slopes)
            common = {name: slope for name, slope in named.items() if name not in self.factoring.named}
            add_named_slopes(self._model, shared.centre, shared.slopes, common)
        named = self._guessing.pull_back(learner.values, Leaning(*shared.leaning_slopes[..., :-1]))
        add_named_slopes(self._model, shared.centre, shared.slopes, named)
        return shared.slopes

    def _by_lane(self, shared: Shared, own: np.ndarray) -> Mapping[str, Any]:
        by_sitting = own.take(self._person, axis=0).reshape(-1, 1, LANES, own.shape[1])
        return self.factoring.values(shared.centre, by_sitting)

    def _leaning_by_lane(self, shared: Shared) -> Leaning:
        if not self.scoring.guesses_by_cell:
            return shared.leaning
        return Leaning(*(np.pad(each, [(0, 0), (0, 1)]).take(self._cell[:, :-1]) for each in shared.leaning))

    def _noise_free(self, centre: Learner) -> Learner:
        return Learner(centre.theta, {**centre.values, **self.factoring.noise_free})

    def _score(self, shared: Shared, own: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
        """Return each person's value, and each lane's named slopes and weights. Leave slopes in `_mass`."""
        weights = self.factoring.weights(shared.centre, own).take(self._person, axis=0)
        pieces.combine(shared.mass.reshape(-1, weights.shape[1]), weights, self._cell, self._mass, self._few)
        values = self._leaning_by_lane(shared).applied(self._by_lane(shared, own))
        by_lane, named = self.scoring.score(self._mass, self._statistics, values, True)
        return self._by_person @ by_lane.ravel(), named, weights
