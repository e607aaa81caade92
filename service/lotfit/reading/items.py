"""The key to a wide file, which says what each of its columns asked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lotfit.errors import InputError
from lotfit.reading.files import read_table
from lotfit.reading.limits import MAX_ITEMS, check_limit
from lotfit.reading.mentions import Mentions
from lotfit.reading.options import Options, Table
from lotfit.reading.roles import Roles, feature_roles
from lotfit.reading.scenes import Scenes
from lotfit.reading.sheet import Column, Sheet, repeated_rows
from lotfit.reading.stimuli import read_cells

_REMEDY = "The key of --items has the headers column, examples and target, or those of objects."


@dataclass(frozen=True, eq=False)
class Items:
    """`sheet` has a row for each of `columns`."""

    sheet: Sheet
    columns: list[str]

    @classmethod
    def read(cls, table: Table, options: Options) -> Self:
        """In a sequence, a row that names no column is shown, and not asked about."""
        features = options.features
        chosen = feature_roles(features)
        needed = [*chosen, "trial", "label"] if features else ["examples", "target"]
        optional = ["sequence", "position"] if features else ["negatives"]
        roles = Roles(["column", *needed], optional, chosen, remedy=_REMEDY, option=options.universe.option)
        sheet = roles.assign(read_table(table, "The DataFrame of items", roles))
        check_limit(sheet.name, len(sheet), MAX_ITEMS, "items")
        if not len(sheet):
            raise InputError(f"{sheet.name} lists no items.")
        # Checked here, so that a mistake is reported with its line in the key.
        sheet.check_storable()
        if features:
            # The choices may not be known yet, in which case the labels are checked with the responses.
            if options.answers.choices.options:
                Scenes([Mentions(sheet, options)], options).join(are_counts=True)
        else:
            read_cells(sheet, options.domain)
        names = sheet.by_role["column"]
        if (empty := ~names.where(bool)).any() and not features:
            raise sheet.refusal(names, empty, "is empty, but should name a column of the data")
        if (twice := repeated_rows([names]) & ~empty).any():
            raise sheet.refusal(names, twice, "is listed twice, but a column answers one question")
        return cls(sheet, names.texts.tolist())

    def found_in(self, headers: Sequence[str]) -> dict[int, int]:
        """Return the item at each position that has one. Case is ignored for an item with no exact match."""
        present = set(headers)
        exact = {column: item for item, column in enumerate(self.columns) if column in present}
        loose = {column.casefold(): item for item, column in enumerate(self.columns) if column not in present}
        items = {at: exact.get(header, loose.get(header.casefold())) for at, header in enumerate(headers)}
        return {at: item for at, item in items.items() if item is not None and self.columns[item]}

    def assign(self, sheet: Sheet) -> Sheet:
        """Each item is a role, which goes by its number."""
        if "participant" not in sheet.roles:
            ids = Column.of("the row's number", [f"{sheet.name}:{row + 1}" for row in range(len(sheet))])
            note = f"{sheet.name} has no participant column, so its rows are numbered as participants."
            sheet = sheet.with_values("participant", ids).noting(note)
        roles = dict(sheet.roles)
        for at, item in self.found_in(sheet.headers).items():
            if roles.setdefault(str(item), at) != at:
                raise InputError(f"{sheet.name} has two columns named {sheet.headers[at]!r}. Rename one.")
        return replace(sheet, roles=roles)

    def check_found(self, headers: Sequence[str]) -> None:
        """Refuse an item that is in none of the files, since its answers may stand under another name."""
        absent = ~np.isin(np.arange(len(self.columns)), list(self.found_in(headers).values()))
        names = self.sheet.by_role["column"]
        if (absent := absent & names.where(bool)).any():
            raise self.sheet.refusal(names, absent, "is not a column of the data")
