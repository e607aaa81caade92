"""The key to a wide file, which says what each of its columns asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lotfit.errors import InputError
from lotfit.reading.files import read_table
from lotfit.reading.limits import MAX_ITEMS, check_limit
from lotfit.reading.objects import Mentions
from lotfit.reading.options import Options, Table
from lotfit.reading.roles import FixedRoles, ObjectRoles
from lotfit.reading.scenes import join_mentions
from lotfit.reading.sheet import Sheet
from lotfit.reading.stimuli import read_cells

_ROLES = FixedRoles(
    ("column", "examples", "target"),
    ("negatives",),
    "The key of --items has the headers column, examples and target.",
)


@dataclass(frozen=True, eq=False)
class Items:
    """`sheet` has a row for each of `columns`, and its own column at each of the `positions`, by role."""

    sheet: Sheet
    positions: dict[str, int]
    columns: list[str]

    @classmethod
    def read(cls, table: Table, options: Options) -> Self:
        """Among objects, a row that names no column is shown, and not asked about."""
        features = options.features
        roles = ObjectRoles(features, {}, needed=["column", "trial", "label"]) if features else _ROLES
        whole = read_table(table, "The DataFrame of items", roles)
        sheet = whole.take(whole.filled)
        check_limit(sheet.name, len(sheet), MAX_ITEMS, "items")
        positions = roles.assign(sheet)
        if not len(sheet):
            raise InputError(f"{sheet.name} lists no items.")
        by_role = {role: sheet.columns[at] for role, at in positions.items()}
        # Checked here, so that a mistake is reported with its line in the key.
        sheet.check_storable()
        if features:
            join_mentions([Mentions(sheet, positions, features, options.answers)], features, are_counts=True)
        else:
            read_cells(sheet, by_role, options.domain)
        names = by_role["column"]
        if (empty := ~names.where(bool)).any() and not features:
            raise sheet.refusal(names, empty, "is empty, but should name a column of the data")
        columns = [names.at(row) for row in range(len(sheet))]
        repeated = ~empty
        repeated[np.unique(columns, return_index=True)[1]] = False
        if repeated.any():
            raise sheet.refusal(
                names, repeated, "is listed twice, but a column holds the answers to one question"
            )
        return cls(sheet, positions, columns)

    def found_in(self, headers: Sequence[str]) -> dict[int, int]:
        """Return the item at each position that has one. Case is ignored for an item with no exact match."""
        present = set(headers)
        exact = {column: item for item, column in enumerate(self.columns) if column in present}
        loose = {column.casefold(): item for item, column in enumerate(self.columns) if column not in present}
        items = {at: exact.get(header, loose.get(header.casefold())) for at, header in enumerate(headers)}
        return {at: item for at, item in items.items() if item is not None and self.columns[item]}

    def check_found(self, headers: Sequence[str]) -> None:
        """Refuse an item that is in none of the files, since its answers may stand under another name."""
        absent = ~np.isin(np.arange(len(self.columns)), list(self.found_in(headers).values()))
        names = self.sheet.columns[self.positions["column"]]
        if (absent := absent & names.where(bool)).any():
            raise self.sheet.refusal(names, absent, "is not a column of the data")
