"""Read-only views of finished jobs. Reports, figures and exports know a job only through these."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from lotfit.model.assembly import Model
from lotfit.model.parameters import Label
from lotfit.model.space.hypotheses import Space
from lotfit.model.stimuli import Stimulus
from lotfit.model.universe import Universe
from lotfit.query.filtered import FilteredDataset


class Grids(NamedTuple):
    """People's counts and the model's P(yes), keyed by the column names of the view `predictions`.

    Each array is a grid of shape (stimuli, columns), and covers every target, even if nobody was asked.
    """

    stimuli: list[Stimulus]
    columns: Mapping[str, np.ndarray]


class ChosenStimuli(NamedTuple):
    """The extra stimuli (example sets) that the user asked a report to draw for one fit.

    Those in `outside_universe` lie outside the fit's domain, and cannot be drawn. `p_yes` holds predictions
    for those in `possible` that are not in the fit's data. `with_extremes` adds the best and worst sets.
    """

    possible: list[Stimulus]
    outside_universe: list[Stimulus]
    p_yes: Mapping[Stimulus, np.ndarray]
    with_extremes: bool = True


NONE_CHOSEN = ChosenStimuli([], [], {})


class Table(NamedTuple):
    """Words and rounded numbers. A row of one cell is the heading of the rows below it."""

    caption: str
    headers: list[str]
    rows: list[list[str]]
    notes: list[str]


class StudyResults(NamedTuple):
    """A job other than a fit. `record` says who asked for it, when, and with which settings.

    `tables` are named like their exported files, the main one first.
    `notes` say what a reader of them must know. `cautions` are its warnings, and those of its fits.
    `universe` is that of its first fit.
    """

    name: str
    kind: str
    record: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame]
    notes: list[str]
    cautions: Sequence[str] = ()
    universe: Universe | None = None

    @property
    def summary(self) -> pd.DataFrame:
        return next(iter(self.tables.values()))

    def warnings(self) -> list[str]:
        return list(self.cautions)


class FitResults(Protocol):
    """A finished fit's tables, named like the methods of `Fit`. No method queues or changes anything."""

    @property
    def name(self) -> str: ...

    @property
    def kind(self) -> str: ...

    @property
    def model(self) -> Model: ...

    def record(self) -> Mapping[str, Any]:
        """Return the fit's row of the view `fits`, joined with those of `spaces` and `space_errors`."""

    def data(self) -> FilteredDataset: ...

    def summary(self) -> pd.DataFrame: ...

    def drawn_reported(self) -> np.ndarray:
        """Return shape (chains, draws, estimates), for the rows of the summary and then of `population`."""

    def labels(self) -> list[Label]:
        """Name the entries of `drawn_reported`."""

    def draws(self) -> pd.DataFrame: ...

    def wide_draws(self) -> pd.DataFrame: ...

    def exclusions(self) -> pd.DataFrame: ...

    def grids(self) -> Grids: ...

    def predictions(self) -> pd.DataFrame: ...

    def scores(self) -> pd.DataFrame: ...

    def chains(self) -> pd.DataFrame: ...

    def coverage(self) -> pd.DataFrame: ...

    def space(self) -> Space: ...

    def hypotheses(self) -> pd.DataFrame: ...

    def population(self) -> pd.DataFrame: ...

    def participants(self) -> pd.DataFrame: ...

    def participant_hypotheses(self) -> pd.DataFrame: ...

    def trial_hypotheses(self) -> pd.DataFrame: ...

    def arrays(self) -> Mapping[str, np.ndarray]: ...

    def checks(self) -> pd.DataFrame: ...

    def warnings(self) -> list[str]: ...
