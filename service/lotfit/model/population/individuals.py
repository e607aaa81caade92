"""People who each have their own value of what varies."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import scipy

from lotfit.model.beliefs import Beliefs, Learner, log_extension_prior
from lotfit.model.extensions import mass_on_members
from lotfit.model.guessing import Leaning
from lotfit.model.observations import Observations
from lotfit.model.population import integration
from lotfit.model.population.base import People
from lotfit.model.population.factoring import Factoring
from lotfit.model.population.spread import Spread
from lotfit.model.responding.base import Independent
from lotfit.model.space.hypotheses import Terms
from lotfit.model.trials import Trials

# The population's mean prediction is taken over this many evenly spread people.
_TYPICAL_PEOPLE = 1024
_POINTS_AT_ONCE = 32
_CHUNK_ELEMENTS = 200_000
# An answer that rounding makes impossible gets this log probability, so that a climb can leave the point.
_LEAST_LOG = -345.0


def factor(spread: Spread, centre: Beliefs) -> tuple[list[Factoring], np.ndarray]:
    """Return each space's factoring, and the mass of all their pieces side by side.

    The mass has shape (stimuli, targets + 1, pieces), and its last row sums over all extensions.
    """
    universe, learner, factorings, masses = centre.universe, centre.learner, [], []
    for terms, served in centre.spaces:
        stimuli, has_exponent = [centre.stimuli[row] for row in served], learner.values["prior_exponent"] != 1
        factoring = Factoring(terms, universe.evidence, stimuli, spread.labels, spread.columns, has_exponent)
        mass = np.zeros((len(centre.stimuli), universe.targets + 1, factoring.pieces))
        mass[served] = factoring.assemble(
            [_group_mass(centre, factoring, group) for group in factoring.groups]
        )
        for row in served[~mass[served, -1].any(axis=1)][:1]:
            raise universe.evidence.unexplained(centre.stimuli[row])
        factorings.append(factoring)
        masses.append(mass)
    return factorings, np.concatenate(masses, axis=2)


def _group_mass(centre: Beliefs, factoring: Factoring, group: Terms) -> np.ndarray:
    universe, values = centre.universe, {**centre.learner.values, **factoring.noise_free}
    log_prior, mass = (
        log_extension_prior(group, centre.learner),
        np.empty((len(factoring.shown), universe.targets + 1)),
    )
    log_scale = universe.evidence.log_scale(factoring.shown, universe.size, values)
    for rows, members, log_likelihoods in universe.evidence.weigh(group, factoring.shown, values):
        joint = np.exp(log_likelihoods - log_scale[rows, None] + log_prior)
        mass[rows] = np.column_stack([mass_on_members(joint, members), joint.sum(axis=1)])
    return mass


class Individuals(People):
    """`factorings` and `mass` are as `factor` gives them for the `centre`."""

    def __init__(
        self,
        spread: Spread,
        responding: Independent,
        estimates: np.ndarray,
        centre: Learner,
        leaning: Leaning,
        factorings: Sequence[Factoring],
        mass: np.ndarray,
    ) -> None:
        self._spread, self._responding, self._estimates = spread, responding, estimates
        self._centre, self._factorings, self._mass = centre, factorings, mass
        self._values, self._leaning = partial(factorings[0].values, centre), leaning

    def q_and_p_yes(self) -> tuple[np.ndarray, np.ndarray]:
        spread = self._spread
        means, sds = spread.moments(self._estimates, spread.typical_design(_TYPICAL_PEOPLE))
        # Sorted covariates would line up with the first coordinate of the points, so that one orders them.
        points = integration.even_points(_TYPICAL_PEOPLE, spread.dimensions + 1)
        own = spread.values(means + sds * scipy.special.ndtri(points[np.argsort(points[:, 0]), 1:]))
        weights, values, on_targets = self._weights(own), self._values(own), self._mass[:, :-1]
        shares = 1 / (self._mass[:, -1] @ weights.T * len(own))

        def mean_q_times(scale: np.ndarray | float) -> np.ndarray:
            return np.einsum("stb,sb->st", on_targets, shares * scale @ weights)

        if np.all(values["slope"] == 1):
            at_0, at_1 = (self._responding.p_yes(np.full(len(own), q), values) for q in (0.0, 1.0))
            guessed = self._leaning.offset * np.mean(values["lapse"]) + self._leaning.scale * at_0.mean()
            return np.minimum(mean_q_times(1.0), 1.0), np.minimum(mean_q_times(at_1 - at_0) + guessed, 1.0)
        p_yes = [
            self._responding.p_yes(
                mass @ weights.T * share * len(own), self._leaning.at(row, ..., None).applied(values)
            ).mean(axis=1)
            for row, (mass, share) in enumerate(zip(on_targets, shares, strict=True))
        ]
        return np.minimum(mean_q_times(1.0), 1.0), np.array(p_yes)

    def simulate(
        self, trials: Trials, participants: Sequence[str], at_random: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        means, sds = self._spread.moments(self._estimates, self._spread.design(participants))
        own = self._spread.values(means + sds * rng.standard_normal(means.shape))
        p_yes = np.empty(len(trials.total))
        for people, rows, is_real in _in_chunks(trials.participant, self._mass.shape[2]):
            p_yes[rows[is_real]] = self._p_yes(own[people, None], trials, rows)[:, 0][is_real]
        return self._responding.draw(p_yes, trials.total, at_random, self._centre.values, rng)

    def log_probabilities(self, data: Observations, unit: np.ndarray) -> np.ndarray:
        person = data.participant[np.unique(unit, return_index=True)[1]]
        means, sds = self._spread.moments(self._estimates, self._spread.design(data.participants)[person])
        result = np.empty(len(person))
        for units, rows, is_real in _in_chunks(unit, self._mass.shape[2] + _POINTS_AT_ONCE):
            likelihood = partial(self._log_likelihoods, data, rows, is_real, means[units], sds)
            result[units] = integration.integrate(likelihood, *means[units].shape).log_values
        return result

    def _log_likelihoods(
        self,
        data: Observations,
        rows: np.ndarray,
        is_real: np.ndarray,
        means: np.ndarray,
        sds: np.ndarray,
        z: np.ndarray,
    ) -> np.ndarray:
        yes, total, parts = data.yes[rows][:, None], data.total[rows][:, None], []
        for first in range(0, len(z), _POINTS_AT_ONCE):
            own = self._spread.values(means + sds * z[first : first + _POINTS_AT_ONCE]).swapaxes(0, 1)
            scores = self._responding.log_scores(
                self._p_yes(own, data.trials, rows), yes, total, self._centre.values
            )
            parts.append(np.einsum("ujr,ur->ju", np.maximum(scores, _LEAST_LOG), is_real.astype(float)))
        return np.concatenate(parts)

    def _p_yes(self, own: np.ndarray, trials: Trials, rows: np.ndarray) -> np.ndarray:
        """Take shapes (units, versions, columns) and (units, rows). Return (units, versions, rows)."""
        weights = self._weights(own.reshape(-1, own.shape[2])).reshape(*own.shape[:2], -1)
        inside, whole = (
            weights @ self._mass[trials.stimulus[rows], column].swapaxes(1, 2)
            for column in (trials.target[rows] - 1, -1)
        )
        leaning = self._leaning.at(trials.stimulus[rows][:, None], trials.target[rows][:, None] - 1)
        return self._responding.p_yes(
            np.minimum(inside / whole, 1.0), leaning.applied(self._values(own[:, :, None]))
        )

    def _weights(self, own: np.ndarray) -> np.ndarray:
        return np.hstack([each.weights(self._centre, own) for each in self._factorings])


def _in_chunks(unit: np.ndarray, numbers_a_row: int) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Group units of like size. Give the units, their rows padded to one length, and which rows are real."""
    sizes, by_unit = np.bincount(unit), np.argsort(unit, kind="stable")
    starts, left, chunks = np.cumsum(sizes) - sizes, np.argsort(-sizes, kind="stable"), []
    while len(left):
        places = np.arange(sizes[left[0]])
        units, left = np.split(left, [_CHUNK_ELEMENTS // (len(places) * numbers_a_row) + 1])
        is_real = places < sizes[units, None]
        chunks.append((units, by_unit[starts[units, None] + places * is_real], is_real))
    return chunks
