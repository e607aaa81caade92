"""The responses that a fit sees, after exclusions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lotfit.model.responses import ExampleSet, ResponseTable


@dataclass(frozen=True, eq=False)
class Observations:
    """Parallel arrays, sorted by cell and participant so that equal content gives equal arrays.

    `participant` indexes `participants`, and is -1 when there are none. Every example set and
    participant has at least one response.
    """

    domain: int
    example_sets: tuple[ExampleSet, ...]
    participants: tuple[str, ...]
    example_set: np.ndarray
    target: np.ndarray
    participant: np.ndarray
    yes: np.ndarray
    total: np.ndarray

    @classmethod
    def of(cls, table: ResponseTable, kept: np.ndarray | None = None) -> Self:
        names = ("example_set", "target", "participant", "yes", "total")
        columns = [table.rows[name].to_numpy(np.int32) for name in names]
        order = np.lexsort(columns[::-1])
        everything = cls(table.domain, table.example_sets, table.participants, *columns)
        return everything.select(order if kept is None else order[kept[order]])

    def select(self, rows: np.ndarray) -> Self:
        sets, example_set = np.unique(self.example_set[rows], return_inverse=True)
        people, participant = np.unique(self.participant[rows], return_inverse=True)
        return type(self)(
            self.domain,
            tuple(self.example_sets[index] for index in sets),
            tuple(self.participants[index] for index in people if index >= 0),
            example_set.astype(np.int32),
            self.target[rows],
            participant.astype(np.int32) if self.participants else self.participant[rows],
            self.yes[rows],
            self.total[rows],
        )

    @cached_property
    def cell(self) -> np.ndarray:
        """Each row's position in a flattened (sets, domain) grid."""
        return self.example_set.astype(np.int64) * self.domain + self.target - 1

    @cached_property
    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        """The yes counts and totals, each with shape (sets, domain)."""
        size = len(self.example_sets) * self.domain
        yes, total = (np.bincount(self.cell, column, size) for column in (self.yes, self.total))
        return yes.reshape(-1, self.domain), total.reshape(-1, self.domain)
