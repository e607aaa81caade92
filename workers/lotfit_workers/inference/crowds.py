"""Made-up studies whose people differ as a pilot's do."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import norm

from lotfit.model.observations import Observations
from lotfit_workers.inference.clustering import TINY, Linearised
from lotfit_workers.inference.information import LEAST_VARIANCE
from lotfit_workers.inference.likelihood.base import Likelihood

# A simulated crowd gives about so many responses, but its people are never too few.
_CROWD_RESPONSES = 400_000
_CROWD_PEOPLE = 200, 600
_TUNING_PEOPLE = 2000
_TUNING_ROUNDS = 10
# An error that no leaning could reach must not let that leaning drown the others.
_MOST_TUNING = 30.0


def crowd_size(responses_each: float) -> int:
    return int(np.clip(_CROWD_RESPONSES / responses_each, *_CROWD_PEOPLE))


def group_of(data: Observations, people: np.ndarray) -> Observations:
    """Return these participants' responses, with all the stimuli. One who is named twice counts as two."""
    by_person = _rows_by_person(data)
    rows = [by_person[person] for person in people]
    group = replace(
        data.take(np.concatenate(rows)),
        participants=tuple(data.participants[person] for person in people),
        participant=np.arange(len(people), dtype=np.int32).repeat(list(map(len, rows))),
    )
    return group.take(np.argsort(group.cell, kind="stable"))


@dataclass(frozen=True, eq=False)
class Leanings:
    """Each person leans their own way on each estimate, by a standard normal amount.

    `loadings`, of shape (cells, estimates), turn that into a shift of the probit of each answer. The probits
    are stretched so that the population's P(yes) stays `p_yes`, and the true values stay true.
    """

    p_yes: np.ndarray
    loadings: np.ndarray

    @classmethod
    def tuned(
        cls,
        p_yes: np.ndarray,
        design: Observations,
        likelihood: Likelihood,
        near: Linearised,
        variances: np.ndarray,
        rng: np.random.Generator,
    ) -> Self:
        """Find leanings under which studies with this design have these sampling variances.

        `near` is of the `likelihood` of such a study, and `p_yes` has an entry for each cell.
        """
        p_yes = np.clip(p_yes, LEAST_VARIANCE, 1 - LEAST_VARIANCE)
        fitted = likelihood.predict(near.estimates).ravel()
        moves = near.slopes(likelihood.predict) @ near.response
        influence = moves / np.maximum(fitted * (1 - fitted), LEAST_VARIANCE)[:, None]
        directions = moves / norm.pdf(ndtri(p_yes))[:, None]
        alike = np.maximum((design.counts[1].ravel() * p_yes * (1 - p_yes)) @ influence**2, TINY)
        wanted = np.maximum(variances - alike, 0)
        # This would be right if answers followed a leaning linearly, and estimates were uncorrelated.
        first = len(design.participants) * wanted / alike / np.maximum(near.posterior_variance, alike)
        amounts = rng.standard_normal((_TUNING_PEOPLE, len(first)))
        tuning = np.ones(len(first))
        for _ in range(_TUNING_ROUNDS):
            leanings = cls(p_yes, directions * np.sqrt(first * tuning))
            found = np.maximum(leanings._added_variances(design, influence, amounts), TINY)
            tuning = np.minimum(tuning * np.clip(wanted / found, 0.5, 2), _MOST_TUNING)
        return cls(p_yes, directions * np.sqrt(first * tuning))

    def answers(self, design: Observations, rng: np.random.Generator) -> np.ndarray:
        """Draw new people, and return each row's number of yes answers."""
        chances = np.empty(len(design.total))
        for rows in _rows_by_person(design):
            amounts = rng.standard_normal((1, self.loadings.shape[1]))
            chances[rows] = self._chances(design.cell[rows], amounts)[0]
        return rng.binomial(design.total, chances).astype(np.int32)

    def _chances(self, cells: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Take shape (people, estimates), and return (people, cells)."""
        loadings = self.loadings[cells]
        return ndtr(ndtri(self.p_yes[cells]) * np.sqrt(1 + (loadings**2).sum(axis=1)) + amounts @ loadings.T)

    def _added_variances(
        self, design: Observations, influence: np.ndarray, amounts: np.ndarray
    ) -> np.ndarray:
        """Return what leaning adds to the sampling variances. `amounts` are shared out among the people."""
        by_person = _rows_by_person(design)[: len(amounts)]
        added = np.zeros(influence.shape[1])
        for rows, own in zip(by_person, np.array_split(amounts, len(by_person)), strict=True):
            cells = design.cell[rows]
            gaps = self._chances(cells, own) - self.p_yes[cells]
            together = ((gaps * design.total[rows]) @ influence[cells]) ** 2
            added += (together - (gaps**2 * design.total[rows]) @ influence[cells] ** 2).mean(axis=0)
        return added * len(design.participants) / len(by_person)


def _rows_by_person(data: Observations) -> list[np.ndarray]:
    return np.split(np.argsort(data.participant, kind="stable"), np.bincount(data.participant).cumsum()[:-1])
