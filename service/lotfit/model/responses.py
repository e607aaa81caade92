"""A dataset in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from lotfit.model.stimuli import Stimulus
from lotfit.model.trials import Trials
from lotfit.model.universe import Universe

# The attribute that says which of several files a response came from.
SOURCE_FILE = "source_file"


@dataclass(frozen=True, eq=False)
class ResponseTable:
    """Trials, ratings or yes/no counts, in the order of their file.

    `rows` has a default index and these columns:

        participant  int32    index into `participants`; -1 throughout when there are none
        stimulus     int32    index into `stimuli`
        target       int32    from 1 to `universe.targets`
        yes, total   int32    0 or 1, and 1, for a trial; counts otherwise, with total >= 1
        trial        Int64    missing where the file gives none
        rt_ms        float64  NaN where the file gives none

    For ratings, `yes` is float64 and holds the rating on a scale of 0 to 1, and `total` is 1. A simulated
    rating may lie outside that scale. Where the choices are not yes and no, `yes` is the position of the
    one that was given.

    `attributes` has one row for each of `rows`, and a column for each other column of the file:
    float64 with NaN, or text with missing values.

    `stimuli` is sorted by length and then by value, and `participants` in natural order
    (2 before 10), so that neither depends on the order of the file.
    """

    universe: Universe
    stimuli: tuple[Stimulus, ...]
    participants: tuple[str, ...]
    rows: pd.DataFrame
    attributes: pd.DataFrame

    @classmethod
    def made_up(cls, universe: Universe, stimuli: tuple[Stimulus, ...], trials: Trials) -> Self:
        """Return an experiment that simulated participants are yet to answer: every response is no."""
        rows = pd.DataFrame({**trials._asdict(), "yes": 0}, dtype=np.int32)
        rows = rows[["participant", "stimulus", "target", "yes", "total"]]
        known = universe.groupings(stimuli).take(trials.stimulus).set_axis(rows.index)
        trial = known["trial"] if "trial" in known else rows.groupby("participant").cumcount() + 1
        rows = rows.assign(trial=trial.astype("Int64"), rt_ms=np.nan)
        names = tuple(f"sim{number + 1}" for number in range(trials.participant.max() + 1))
        return cls(universe, stimuli, names, rows, pd.DataFrame(index=rows.index))

    def unanswered(self, kept: np.ndarray) -> Self:
        """Return the kept trials without their times and attributes, and with every response set to no."""
        no = np.float64(0) if self.are_ratings else np.int32(0)
        rows = self.rows[kept].reset_index(drop=True).assign(yes=no, rt_ms=np.nan)
        shown, stimulus = np.unique(rows["stimulus"], return_inverse=True)
        people, participant = np.unique(rows["participant"], return_inverse=True)
        rows["stimulus"] = stimulus.astype(np.int32)
        if self.participants:
            rows["participant"] = participant.astype(np.int32)
        stimuli = tuple(self.stimuli[index] for index in shown)
        names = tuple(self.participants[index] for index in people if index >= 0)
        return type(self)(self.universe, stimuli, names, rows, pd.DataFrame(index=rows.index))

    def with_attributes(self, columns: Mapping[str, Any]) -> Self:
        """Add those that the table has no column for."""
        lacking = {name: values for name, values in columns.items() if name not in self.attributes}
        return replace(self, attributes=self.attributes.assign(**lacking))

    @property
    def are_ratings(self) -> bool:
        return self.rows["yes"].dtype.kind == "f"

    @property
    def trials(self) -> Trials:
        return Trials(*(self.rows[name].to_numpy() for name in Trials._fields))
