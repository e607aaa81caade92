"""Individuals whose posteriors are weighted sums of the pieces of a `Factoring`, which is far quicker."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Self

import numpy as np

from lotfit.model.beliefs import Beliefs, log_extension_prior
from lotfit.model.observations import Observations
from lotfit.model.population.base import Experiment
from lotfit.model.population.factoring import Factoring
from lotfit.model.population.individuals import LEAST_LOG, Individuals, Scoring
from lotfit.model.population.spread import Spread
from lotfit.model.space.hypotheses import Terms
from lotfit.model.trials import Trials

_TYPICAL_PEOPLE = 1024
_POINTS_AT_ONCE = 32
_CHUNK_ELEMENTS = 200_000


class FactoredIndividuals(Individuals):
    """`mass` has the pieces of all the `factorings` side by side, one factoring for each space.

    Its shape is (stimuli, columns + 1, pieces), and its last row sums over all extensions.
    """

    are_costly = False

    def __init__(
        self,
        spread: Spread,
        experiment: Experiment,
        estimates: np.ndarray,
        factorings: Sequence[Factoring],
        mass: np.ndarray,
    ) -> None:
        super().__init__(spread, experiment, estimates)
        self._responding = experiment.responding
        self._choices = experiment.responding.choices
        self._centre = experiment.beliefs(estimates[: spread.size])
        self._factorings = factorings
        self._values = partial(factorings[0].values, self._centre.learner)
        self._on_bits = mass[:, :-1].reshape(len(mass), -1, self._choices.bits, mass.shape[2])
        self._whole = mass[:, -1]

    @classmethod
    def of(cls, spread: Spread, experiment: Experiment, estimates: np.ndarray) -> Self:
        centre = experiment.beliefs(estimates[: spread.size])
        evidence = centre.universe.evidence
        has_exponent = centre.learner.values["prior_exponent"] != 1
        factorings = []
        masses = []
        for terms, served in centre.spaces:
            stimuli = [centre.stimuli[row] for row in served]
            factoring = Factoring(terms, evidence, experiment.responding, stimuli, spread, has_exponent)
            mass = np.zeros((len(centre.stimuli), centre.universe.columns + 1, factoring.pieces))
            mass[served] = factoring.assemble(
                [_group_mass(centre, factoring, group) for group in factoring.groups]
            )
            for row in served[~mass[served, -1].any(axis=1)][:1]:
                raise evidence.unexplained(centre.stimuli[row])
            factorings.append(factoring)
            masses.append(mass)
        return cls(spread, experiment, estimates, factorings, np.concatenate(masses, axis=2))

    def q_and_p(self) -> tuple[np.ndarray, np.ndarray]:
        own = self._spread.typical_values(self._estimates, _TYPICAL_PEOPLE)
        weights = self._weights(own)
        values = self._values(own)
        leaning = self._centre.leaning
        shares = 1 / (self._whole @ weights.T * len(own))

        def mean_q_times(scale: np.ndarray | float) -> np.ndarray:
            return np.einsum("stbp,sp->stb", self._on_bits, shares * scale @ weights)

        if np.all(values["slope"] == 1) and self._choices.bits == 1:
            # Each person's P(yes) is then linear in their q.
            lapse = np.asarray(values["lapse"])
            guessed = leaning.offset * lapse.mean() + leaning.scale * np.mean(lapse * values["guess"])
            p = mean_q_times(1 - lapse) + guessed
        else:
            by_person = (
                np.einsum("tbp,jp->tjb", mass, weights * share[:, None] * len(own))
                for mass, share in zip(self._on_bits, shares, strict=True)
            )
            p = np.array(
                [
                    self._choices.probabilities(q, values, leaning.at(row, slice(None), None)).mean(axis=1)
                    for row, q in enumerate(by_person)
                ]
            )
        return np.minimum(mean_q_times(1.0), 1.0), np.minimum(p, 1.0)

    def _answers(
        self, values: np.ndarray, trials: Trials, at_random: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        p = np.empty((len(trials.total), self._choices.bits))
        for people, rows, is_real in _in_chunks(trials.participant, self._on_bits[0, 0].size):
            p[rows[is_real]] = self._p(values[people, None], trials, rows)[:, 0][is_real]
        return self._responding.draw(p, trials.total, at_random, self._centre.learner.values, rng)

    def _scorings(self, data: Observations, unit: np.ndarray) -> Iterator[tuple[np.ndarray, Scoring]]:
        numbers_a_row = self._choices.bits * (self._whole.shape[1] + _POINTS_AT_ONCE)
        for units, rows, is_real in _in_chunks(unit, numbers_a_row):
            yield units, partial(self._score, data, rows, is_real.astype(float))

    def _score(
        self, data: Observations, rows: np.ndarray, is_real: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        answers = data.hits[rows][:, None], data.total[rows][:, None], self._centre.learner.values
        parts = []
        for first in range(0, len(values), _POINTS_AT_ONCE):
            p = self._p(values[first : first + _POINTS_AT_ONCE].swapaxes(0, 1), data.trials, rows)
            scores = np.maximum(self._responding.log_scores(p, *answers), LEAST_LOG)
            parts.append(np.einsum("ujr,ur->ju", scores, is_real))
        return np.concatenate(parts)

    def _p(self, own: np.ndarray, trials: Trials, rows: np.ndarray) -> np.ndarray:
        """Take shapes (units, points, columns) and (units, rows). Return (units, points, rows, bits)."""
        weights = self._weights(own.reshape(-1, own.shape[2])).reshape(*own.shape[:2], -1)
        stimulus = trials.stimulus[rows]
        target = trials.target[rows] - 1
        on_bits = self._on_bits[stimulus, target].reshape(len(rows), -1, weights.shape[2])
        inside = (weights @ on_bits.swapaxes(1, 2)).reshape(*own.shape[:2], rows.shape[1], -1)
        q = np.minimum(inside / (weights @ self._whole[stimulus].swapaxes(1, 2))[..., None], 1.0)
        leaning = self._centre.leaning.at(stimulus[:, None], target[:, None])
        return self._choices.probabilities(q, self._values(own[:, :, None]), leaning)

    def _weights(self, own: np.ndarray) -> np.ndarray:
        return np.hstack([factoring.weights(self._centre.learner, own) for factoring in self._factorings])


def _group_mass(centre: Beliefs, factoring: Factoring, group: Terms) -> np.ndarray:
    universe = centre.universe
    values = {**centre.learner.values, **factoring.noise_free}
    log_prior = log_extension_prior(group, centre.learner)
    log_scale = universe.evidence.log_scale(factoring.shown, universe.inputs, values)
    mass = np.empty((len(factoring.shown), universe.columns + 1))
    for rows, targets, log_likelihoods in universe.evidence.weigh(group, factoring.shown, values):
        joint = np.exp(log_likelihoods - log_scale[rows, None] + log_prior)
        mass[rows] = np.column_stack([targets.summed(joint), joint.sum(axis=1)])
    return mass


def _in_chunks(unit: np.ndarray, numbers_a_row: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Group units of like size. Give the units, their rows padded to one length, and which rows are real."""
    sizes = np.bincount(unit)
    by_unit = np.argsort(unit, kind="stable")
    starts = np.cumsum(sizes) - sizes
    left = np.argsort(-sizes, kind="stable")
    while len(left):
        places = np.arange(sizes[left[0]])
        units, left = np.split(left, [_CHUNK_ELEMENTS // (len(places) * numbers_a_row) + 1])
        is_real = places < sizes[units, None]
        yield units, by_unit[starts[units, None] + places * is_real], is_real
