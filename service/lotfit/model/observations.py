"""The responses that a fit sees, after exclusions."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from lotfit.model.responses import ResponseTable
from lotfit.model.stimuli import Stimulus
from lotfit.model.trials import Trials
from lotfit.model.universe import Universe

COLUMNS = ("stimulus", "target", "participant", "yes", "total")


class Cells(NamedTuple):
    """The cells that have responses. `hits` has shape (cells, bits), and for ratings holds their sums."""

    place: np.ndarray
    hits: np.ndarray
    total: np.ndarray


@dataclass(frozen=True, eq=False)
class Observations:
    """Parallel arrays, sorted by cell and participant so that equal content gives equal arrays.

    `stimulus` is a position in `stimuli`. `participant` is one in `participants`, or -1 when there are
    none. Every stimulus and participant has at least one response. `yes` and `total` are as in
    a ResponseTable.
    """

    universe: Universe
    stimuli: tuple[Stimulus, ...]
    participants: tuple[str, ...]
    stimulus: np.ndarray
    target: np.ndarray
    participant: np.ndarray
    yes: np.ndarray
    total: np.ndarray

    @classmethod
    def of(cls, table: ResponseTable, kept: np.ndarray | None = None) -> Self:
        floats = ["yes"] if table.are_ratings else []
        columns = [table.rows[name].to_numpy(np.float64 if name in floats else np.int32) for name in COLUMNS]
        order = np.lexsort(columns[::-1])
        everything = cls(table.universe, table.stimuli, table.participants, *columns)
        return everything.select(order if kept is None else order[kept[order]])

    def select(self, rows: np.ndarray) -> Self:
        shown, stimulus = np.unique(self.stimulus[rows], return_inverse=True)
        people, participant = np.unique(self.participant[rows], return_inverse=True)
        return type(self)(
            self.universe,
            tuple(self.stimuli[index] for index in shown),
            tuple(self.participants[index] for index in people if index >= 0),
            stimulus.astype(np.int32),
            self.target[rows],
            participant.astype(np.int32) if self.participants else self.participant[rows],
            self.yes[rows],
            self.total[rows],
        )

    def by_content(self, covariates: Sequence[Mapping[str, float | str]]) -> Self:
        """Order the participants by their responses and covariates, so that new ids change no result."""
        if not self.participants:
            return self
        answers = np.column_stack([self.stimulus, self.target, self.yes, self.total]).astype("<f8")
        ends = np.bincount(self.participant).cumsum()[:-1]
        own = np.split(answers[np.argsort(self.participant, kind="stable")], ends)
        keys = [
            (hashlib.sha256(rows.tobytes()).digest(), [values[name] for values in covariates])
            for name, rows in zip(self.participants, own, strict=True)
        ]
        order = sorted(range(len(keys)), key=keys.__getitem__)
        participant = np.argsort(order).astype(np.int32)[self.participant]
        moved = replace(
            self, participants=tuple(self.participants[at] for at in order), participant=participant
        )
        return moved.take(np.lexsort([participant, self.target, self.stimulus]))

    def take(self, rows: np.ndarray) -> Self:
        """Return these rows, with all the stimuli and participants, though some may then have no response."""
        return replace(self, **{name: getattr(self, name)[rows] for name in COLUMNS})

    @classmethod
    def of_counts(
        cls, universe: Universe, stimuli: tuple[Stimulus, ...], yes: np.ndarray, total: np.ndarray
    ) -> Self:
        """Make one row for each cell with a response, from yes/no counts of shape (stimuli, targets)."""
        asked = np.nonzero(total)
        stimulus, column = asked
        columns = stimulus, column + 1, np.full(len(column), -1), yes[asked], total[asked]
        return cls(universe, stimuli, (), *(values.astype(np.int32) for values in columns))

    @property
    def are_ratings(self) -> bool:
        return self.yes.dtype.kind == "f"

    @property
    def trials(self) -> Trials:
        return Trials(self.stimulus, self.target, self.participant, self.total)

    @cached_property
    def cell(self) -> np.ndarray:
        """Each row's place in a flattened array of shape (stimuli, targets)."""
        return self.stimulus.astype(np.int64) * self.universe.targets + self.target - 1

    @cached_property
    def hits(self) -> np.ndarray:
        """How often each row gives each choice, with shape (rows, bits)."""
        return self.universe.choices.hits(self.yes, self.total)

    @cached_property
    def cells(self) -> Cells:
        place, cell = np.unique(self.cell, return_inverse=True)
        return Cells(place, sum_rows(cell, self.hits), np.bincount(cell, self.total))

    def in_cells(self, grid: np.ndarray) -> np.ndarray:
        """Return what a grid holds for the `cells`, with shape (cells, bits)."""
        return grid.reshape(-1, self.universe.choices.bits)[self.cells.place]

    def in_rows(self, grid: np.ndarray) -> np.ndarray:
        return grid.reshape(-1, self.universe.choices.bits)[self.cell]

    @cached_property
    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        """Grids of the hits, and of the totals of their cells."""
        universe = self.universe
        grids = np.zeros((2, len(self.stimuli) * universe.targets, universe.choices.bits))
        grids[0, self.cells.place] = self.cells.hits
        grids[1, self.cells.place] = self.cells.total[:, None]
        hits, totals = grids.reshape(2, len(self.stimuli), universe.columns)
        return hits, totals


def sum_rows(group: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Sum rows of shape (rows, bits) within each group."""
    return np.column_stack([np.bincount(group, column) for column in rows.T])
