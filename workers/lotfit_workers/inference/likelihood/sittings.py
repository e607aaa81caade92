"""Score each person's answers, given their own weights for the pieces of a `Factoring`, at several points.

A lane is a sitting. Spare lanes repeat the first sittings, and spare rows the first target, without answers.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from lotfit.model.assembly import Model
from lotfit.model.beliefs import Learner
from lotfit.model.choices import Leaning
from lotfit.model.observations import Observations
from lotfit.model.sittings import Sittings
from lotfit_workers.inference.likelihood.scoring import scoring_of, summed
from lotfit_workers.kernels import pieces
from lotfit_workers.kernels.lanes import LANES, aligned_zeros, in_lanes


class Shared(NamedTuple):
    """All that people have in common at one centre, and the slopes in it so far."""

    centre: Learner
    mass: np.ndarray  # (cells, pieces), where a stimulus has a cell for each column and one for the total
    mass_slopes: np.ndarray
    slopes: np.ndarray  # in the logs of the centre's vector
    leaning: Leaning
    leaning_slopes: Leaning


class Scored(NamedTuple):
    """Each array begins with the axes (points, people). The slopes are known only given an importance."""

    values: np.ndarray
    in_weights: np.ndarray
    named: dict[str, np.ndarray]


class Scorer(ABC):
    def __init__(
        self, data: Observations, sitting: np.ndarray, target: np.ndarray, sittings: Sittings
    ) -> None:
        """Lay out a row for each of these targets, from 0, which are in the order of their sittings."""
        universe = data.universe
        lanes = -(-len(sittings.person) // LANES) * LANES
        self._person = np.resize(sittings.person, lanes)
        row = np.arange(len(sitting)) - np.searchsorted(sitting, sitting)
        self._places = sitting // LANES, row, sitting % LANES
        targets = np.zeros((lanes, row.max() + 1), int)
        targets[sitting, row] = target
        stimulus = np.resize(sittings.stimulus, lanes)[:, None]
        self._cell = in_lanes(stimulus * universe.targets + targets).astype(np.intp)
        bits = universe.choices.bits
        columns = (targets[..., None] * bits + np.arange(bits)).reshape(lanes, -1)
        columns = np.pad(columns, [(0, 0), (0, 1)], constant_values=universe.columns)
        self._source = in_lanes(stimulus * (universe.columns + 1) + columns).astype(np.int32)

    @abstractmethod
    def score(
        self, shared: Shared, weights: np.ndarray, values: Mapping[str, Any], importance: np.ndarray | None
    ) -> Scored:
        """A value that varies has shape (points, people), as has the importance of the slopes in `shared`."""


class YesOrNo(Scorer):
    """There is a kernel for yes and no without a slope or exemplars."""

    def __init__(self, data: Observations, sittings: Sittings, count: int) -> None:
        counts = np.column_stack([data.total - data.yes, data.yes])
        order = np.argsort(sittings.of_row, kind="stable")
        row, is_yes = np.divmod(np.repeat(np.arange(counts.size), counts[order].ravel().astype(np.intp)), 2)
        super().__init__(data, sittings.of_row[order[row]], data.target[order[row]] - 1, sittings)
        given = np.zeros((2, *self._cell.shape), bool)
        given[(is_yes, *self._places)] = True
        no, yes = np.packbits(given, axis=-1, bitorder="little").view("<u4")
        longest = given.any(axis=(0, 3)).sum(axis=1)
        blocks, rows, _ = self._source.shape
        table, own = aligned_zeros(2, rows * count), aligned_zeros(2, count + pieces.OTHERS)
        self._answers = pieces.Answers(
            self._source, self._person, longest, yes, no, table[0], table[1], own[0], own[1], blocks, rows
        )
        self._few = pieces.unrolled(count)

    def score(
        self, shared: Shared, weights: np.ndarray, values: Mapping[str, Any], importance: np.ndarray | None
    ) -> Scored:
        count = weights.shape[2]
        people = np.empty((*weights.shape[:2], count + pieces.OTHERS))
        people[..., :count] = weights
        for at, own in enumerate([values["lapse"], values["guess"], 0 if importance is None else importance]):
            people[..., count + at] = own
        results = np.zeros_like(people)
        in_shared = shared.mass_slopes[:0] if importance is None else shared.mass_slopes
        pieces.score_people(self._answers, shared.mass, people, self._few, results, in_shared)
        named = {"lapse": results[..., count], "guess": results[..., count + 1]}
        return Scored(results[..., -1], results[..., :count], named)


class AnyAnswers(Scorer):
    def __init__(self, model: Model, data: Observations, sittings: Sittings) -> None:
        targets = data.universe.targets
        asked, of_row = np.unique(sittings.of_row * targets + data.target - 1, return_inverse=True)
        super().__init__(data, asked // targets, asked % targets, sittings)
        self._choices = data.universe.choices
        self._scoring = scoring_of(model)
        lanes = len(self._person)
        self._by_person = sparse.csr_array((np.ones(lanes), (self._person, np.arange(lanes))))
        by_row = self._scoring.statistics(data).T
        self._statistics = aligned_zeros(len(by_row), *self._cell.shape[:2])
        for by_cell, own in zip(self._statistics, by_row, strict=True):
            by_cell[self._places] = np.bincount(of_row, own)
        self._mass = aligned_zeros(*self._source.shape[:2])

    def score(
        self, shared: Shared, weights: np.ndarray, values: Mapping[str, Any], importance: np.ndarray | None
    ) -> Scored:
        leaning = shared.leaning
        if np.ndim(leaning.offset):
            leaning = Leaning(*(grid.reshape(-1, grid.shape[2])[self._cell] for grid in leaning))
        scored = Scored(np.empty(weights.shape[:2]), np.empty_like(weights), {})
        for point, scales in enumerate(weights.take(self._person, axis=1)):
            own = {
                name: self._in_lanes(value[point]) if np.ndim(value) else value
                for name, value in values.items()
            }
            pieces.combine(shared.mass, scales, self._source, self._mass)
            value, named, in_guesses = self._scoring.score(
                self._mass, self._statistics, own, leaning, by_lane=True
            )
            scored.values[point] = self._by_person @ value.ravel()
            if importance is None:
                continue
            counted = importance[point, self._person]
            in_scales = np.zeros_like(scales)
            pieces.pull_back(
                shared.mass, scales, self._source, self._mass, counted, shared.mass_slopes, in_scales
            )
            scored.in_weights[point] = self._by_person @ in_scales
            assert in_guesses is not None, "no kernel scores by lane"
            if np.ndim(leaning.offset):
                self._add_leaning_slopes(shared, own, in_guesses * counted.reshape(-1, 1, LANES, 1))
            named |= self._choices.of_base_rates(summed(in_guesses * leaning.scale, by_lane=True))
            for name, by_lane in named.items():
                slopes = scored.named.setdefault(name, np.empty_like(scored.values))
                slopes[point] = self._by_person @ by_lane.ravel()
        return scored

    def _in_lanes(self, by_person: np.ndarray) -> np.ndarray:
        return by_person[self._person].reshape(-1, 1, LANES)

    def _add_leaning_slopes(self, shared: Shared, values: Mapping[str, Any], in_offset: np.ndarray) -> None:
        in_scale = (in_offset * self._choices.base_rates(values)).sum(axis=-1, keepdims=True)
        for grid, slopes in zip(shared.leaning_slopes, (in_offset, in_scale), strict=True):
            np.add.at(grid.reshape(-1, slopes.shape[-1]), self._cell, slopes)


def scorer_of(model: Model, data: Observations, sittings: Sittings, count: int) -> Scorer:
    """`count` is the number of pieces."""
    is_plain = model.named["slope"] == 1 and not model.has_exemplars
    if is_plain and data.universe.choices.bits == 1 and not model.responding.gives_ratings:
        return YesOrNo(data, sittings, count)
    return AnyAnswers(model, data, sittings)
