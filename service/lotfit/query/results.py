"""A read-only view of a finished fit. The report and the export know a fit only through this."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from lotfit.model.assembly import Model
from lotfit.model.trials import Stimulus
from lotfit.query.filtered import FilteredDataset


class Grids(NamedTuple):
    """People's counts and the model's P(yes), keyed by the column names of the view `predictions`.

    Each array has shape (stimuli, targets), and covers every target, whether or not anyone was asked.
    """

    stimuli: list[Stimulus]
    columns: Mapping[str, np.ndarray]


class ChosenStimuli(NamedTuple):
    """The extra stimuli (example sets) that the user asked a report to draw for one fit.

    Those in `outside_universe` lie outside the fit's domain, and cannot be drawn. `p_yes` holds predictions
    for those in `possible` that are not in the fit's data.
    """

    possible: list[Stimulus]
    outside_universe: list[Stimulus]
    p_yes: Mapping[Stimulus, np.ndarray]


class FitResults(Protocol):
    """A finished fit's tables, named like the methods of `Fit`. No method queues or changes anything."""

    @property
    def name(self) -> str: ...

    @property
    def model(self) -> Model: ...

    def record(self) -> Mapping[str, Any]:
        """Return the fit's row of the view `fits`, joined with its space's row of `spaces`."""

    def data(self) -> FilteredDataset: ...

    def summary(self) -> pd.DataFrame: ...

    def drawn_estimates(self) -> np.ndarray:
        """Return shape (chains, draws, estimates), with the estimates in the order of the summary."""

    def drawn_reported(self) -> np.ndarray:
        """Return the same, followed along the last axis by the rows of `population`."""

    def draws(self) -> pd.DataFrame: ...

    def grids(self) -> Grids: ...

    def predictions(self) -> pd.DataFrame: ...

    def scores(self) -> pd.DataFrame: ...

    def chains(self) -> pd.DataFrame: ...

    def coverage(self) -> pd.DataFrame: ...

    def hypotheses(self) -> pd.DataFrame: ...

    def population(self) -> pd.DataFrame: ...

    def participants(self) -> pd.DataFrame: ...

    def participant_hypotheses(self) -> pd.DataFrame: ...

    def checks(self) -> pd.DataFrame: ...

    def warnings(self) -> list[str]: ...
