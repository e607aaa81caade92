"""Each participant's likelihood, from the pieces of a `Factoring` that they all share."""

import numpy as np

from lotfit.model.beliefs import Learner
from lotfit.model.choices import Leaning
from lotfit.model.population.factored import FactoredIndividuals
from lotfit.model.population.factoring import Factoring
from lotfit.model.population.integration import points_for
from lotfit.model.population.spread import Spread
from lotfit.model.predictor import Predictor
from lotfit.model.sittings import Sittings
from lotfit_workers.inference.likelihood.base import Inputs, add_named_slopes
from lotfit_workers.inference.likelihood.scoring import scoring_of
from lotfit_workers.inference.likelihood.sittings import Scored, Shared, scorer_of
from lotfit_workers.inference.memory import require_memory
from lotfit_workers.kernels.lanes import LANES, from_lanes, in_lanes

# Integrating people out holds about so many rounds' worth of draws at once.
_ROUNDS_HELD = 20


class FactoredPeople:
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
        self._scorer = scorer_of(model, data, sittings, factoring.pieces)

    def focus(self, estimates: np.ndarray) -> None:
        return

    def shared(self, centre: np.ndarray) -> Shared:
        learner = self._model.learner(centre)
        masses = [evidence.on_targets(self._noise_free(learner)) for evidence in self._evidences]
        mass = _flat(
            self._factoring.assemble([from_lanes(own, len(self._factoring.shown)) for own in masses])
        )
        leaning = self._predictor.guessing.leaning(learner.values)
        return Shared(
            learner,
            mass,
            np.zeros_like(mass),
            np.zeros(len(centre)),
            leaning,
            Leaning(*map(np.zeros_like, leaning)),
        )

    def predict(self, estimates: np.ndarray) -> np.ndarray:
        mass = self._by_stimulus(self.shared(estimates[: self._spread.size]).mass)
        people = FactoredIndividuals(self._spread, self._predictor, estimates, [self._factoring], mass)
        return people.q_and_p()[1].reshape(len(mass), -1)

    def check(self, estimates: np.ndarray) -> None:
        """One group of trees may be all but ruled out, but not all."""
        if len(self._evidences) == 1:
            self._evidences[0].check(self._noise_free(self._model.learner(estimates[: self._spread.size])))
        self._scoring.check(self.predict(estimates), self._data)

    def values(self, shared: Shared, own: np.ndarray) -> np.ndarray:
        return self._score(shared, own, None)[0].values

    def gradient(self, shared: Shared, own: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (values, in_scales, named), scales = self._score(shared, own, weights)
        own_slopes, theta_slopes, exponent_slope = self._factoring.pull_back_weights(
            shared.centre, _flat(own), _flat(in_scales * scales), weights.ravel()
        )
        own_slopes = own_slopes.reshape(own.shape)
        shared.slopes[: len(theta_slopes)] += theta_slopes
        common = {"prior_exponent": exponent_slope}
        for name, slopes in named.items():
            if (at := self._factoring.named.get(name)) is None:
                common[name] = (weights * slopes).sum()
            else:
                own_slopes[..., at] = slopes * own[..., at]
        add_named_slopes(self._model, shared.centre, shared.slopes, common)
        return values, own_slopes

    def pull_back(self, shared: Shared) -> np.ndarray:
        learner = self._noise_free(shared.centre)
        for group, evidence in enumerate(self._evidences):
            slopes = in_lanes(self._factoring.pull_back_group(self._by_stimulus(shared.mass_slopes), group))
            named = evidence.pull_back(learner, slopes, shared.slopes)
            common = {name: slope for name, slope in named.items() if name not in self._factoring.named}
            add_named_slopes(self._model, shared.centre, shared.slopes, common)
        named = self._predictor.guessing.pull_back(learner.values, shared.leaning_slopes)
        add_named_slopes(self._model, shared.centre, shared.slopes, named)
        return shared.slopes

    def _noise_free(self, centre: Learner) -> Learner:
        return Learner(centre.theta, {**centre.values, **self._factoring.noise_free})

    def _score(
        self, shared: Shared, own: np.ndarray, importance: np.ndarray | None
    ) -> tuple[Scored, np.ndarray]:
        """Also return people's scales for the pieces."""
        scales = self._factoring.weights(shared.centre, _flat(own)).reshape(*own.shape[:2], -1)
        values = self._factoring.values(shared.centre, own)
        return self._scorer.score(shared, scales, values, importance), scales

    def _by_stimulus(self, mass: np.ndarray) -> np.ndarray:
        return mass.reshape(len(self._data.stimuli), -1, self._factoring.pieces)


def _flat(by_point: np.ndarray) -> np.ndarray:
    return by_point.reshape(-1, by_point.shape[-1])
