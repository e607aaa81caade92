"""The groups that the values of an attribute make of some responses."""

from typing import NamedTuple, Self

import pandas as pd

from lotfit.errors import InputError
from lotfit.messages import log
from lotfit.query.exclusion_rules import column_of
from lotfit.query.exclusion_syntax import subgroup_text
from lotfit.query.exclusion_values import MISSING
from lotfit.query.filtered import FilteredDataset
from lotfit.text import counted, listed, natural_key

# A figure has so many kinds of marker.
MAX_GROUPS = 10


class Groups(NamedTuple):
    """`of_row` is categorical, with the groups in their natural order. A row with no value is in none."""

    name: str
    of_row: pd.Series

    @classmethod
    def of(cls, data: FilteredDataset, name: str) -> Self:
        """Group the kept rows by anything that a rule could name. The table must hold such an attribute."""
        return cls.of_values(name, kept_values(data, name))

    @classmethod
    def of_values(cls, name: str, values: pd.Series) -> Self:
        distinct = [value for value in values.dropna().unique().tolist() if value != MISSING]
        distinct.sort(key=natural_key if values.dtype.kind not in "iuf" else None)
        words = [value if isinstance(value, str) else repr(value).removesuffix(".0") for value in distinct]
        if not 0 < len(words) <= MAX_GROUPS:
            found = f"{counted(len(words), 'value')}{': ' * bool(words)}{listed(words, 5)}"
            raise InputError(f"--by makes 1 to {MAX_GROUPS} groups, but {name!r} has {found}.")
        codes = pd.Index(distinct).get_indexer(pd.Index(values))
        if lacking := int((codes < 0).sum()):
            log.warning("Warning: No group has the %s with no value of %r.", counted(lacking, "row"), name)
        return cls(name, pd.Series(pd.Categorical.from_codes(codes, pd.Index(words)), values.index))

    @property
    def names(self) -> list[str]:
        return self.of_row.cat.categories.tolist()

    def rules(self) -> dict[str, str]:
        """Return the exclusion rule that keeps each group."""
        return {group: subgroup_text(self.name, [group]) for group in self.names}

    def of_participants(self, data: FilteredDataset) -> pd.Series:
        """Return each participant's group, by id."""
        own = self.of_row.dropna().groupby(kept_values(data, "participant"))
        for name in own.nunique().loc[lambda counts: counts > 1].index[:1]:
            raise InputError(
                f"{self.name!r} varies within participants, such as {name!r}, so it is no group of them."
            )
        return own.first().rename(self.name)


def kept_values(data: FilteredDataset, name: str) -> pd.Series:
    try:
        return column_of(data.table, name)[data.selection.kept]
    except InputError as error:
        raise InputError(f"Cannot group by {name!r}: {error}.") from None
