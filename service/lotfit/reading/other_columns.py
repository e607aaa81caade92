"""The columns of a design that do not say what is shown, such as a condition or a block."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from lotfit.messages import log
from lotfit.model.stimuli import Stimulus
from lotfit.reading.attributes import join_attribute, name_attributes
from lotfit.reading.roles import Roles
from lotfit.reading.sheet import Sheet
from lotfit.text import listed

# A target that stands for all those of its stimulus.
ANY_TARGET = 0
# A file of responses may serve as a design, but what people did is no part of that.
_OF_RESPONSES = Roles(["response", "participant", "rt", "yes", "no", "total"])


class OtherColumns(NamedTuple):
    """`keys` gives the label, in the index of `values`, of each stimulus and target."""

    keys: Mapping[tuple[Stimulus, int], int]
    values: pd.DataFrame

    @classmethod
    def of(cls, sheet: Sheet, key_of_row: np.ndarray, keys: Mapping[tuple[Stimulus, int], int]) -> Self:
        found = _OF_RESPONSES.candidates(sheet.headers)
        taken = {at for role in _OF_RESPONSES.needed for at in found.get(role, ())}
        spare = name_attributes(sheet.name, {at: own for at, own in sheet.spare.items() if at not in taken})
        columns = {name: join_attribute([column]) for name, column in spare.items()}
        rows = pd.DataFrame(columns, range(len(sheet))).groupby(key_of_row)
        if varying := [name for name in columns if rows[name].nunique(dropna=False).max() > 1]:
            log.info(
                "%s: %s differ between rows that show the same, and are left out.",
                sheet.name,
                listed(varying),
            )
        return cls(keys, rows.first().drop(columns=varying))

    def at(self, stimuli: Sequence[Stimulus], stimulus: np.ndarray, target: np.ndarray) -> pd.DataFrame:
        """Return a row for each of these cells."""
        if self.values.columns.empty:
            return pd.DataFrame(index=range(len(stimulus)))
        place, cells = pd.MultiIndex.from_arrays([stimulus, target]).factorize()
        keys = [
            self.keys.get((stimuli[at], own), self.keys.get((stimuli[at], ANY_TARGET), -1))
            for at, own in cells
        ]
        return self.values.reindex(np.array(keys)[place]).reset_index(drop=True)
