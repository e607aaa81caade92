"""What the report shows of one fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from lotfit.model.parameters import DEFAULTS
from lotfit.model.stimuli import Stimulus
from lotfit.query import description
from lotfit.query.draws import thinned
from lotfit.query.results import FitResults

_DENSITY_DRAWS = 8000
_TRACES = 4
_TRACE_POINTS = 2000


@dataclass(frozen=True, eq=False)
class ShownFit:
    """The results of one fit that the report draws and tabulates.

    Draws are thinned on loading, so that only one fit's full draws are in memory at a time. `draws` has shape
    (draws, estimates), and each of `grids` has shape (stimuli, columns). `traces` maps a position in
    `sampled`, which lists the estimates and then the population's, to an array of shape
    (chains, len(trace_steps)).
    """

    fit: FitResults
    record: Mapping[str, Any]
    estimates: pd.DataFrame
    population: pd.DataFrame
    sampled: pd.DataFrame
    scores: pd.DataFrame
    chains: pd.DataFrame
    coverage: pd.DataFrame
    warnings: list[str]
    stimuli: list[Stimulus]
    grids: Mapping[str, np.ndarray]
    draws: np.ndarray
    trace_steps: np.ndarray
    traces: dict[int, np.ndarray]

    @classmethod
    def of(cls, fit: FitResults) -> Self:
        estimates = fit.summary()
        (stimuli, grids), draws, population = fit.grids(), fit.drawn_reported(), fit.population()
        sampled = description.sampled(fit).assign(label=pd.Series(fit.labels(), dtype=object))
        chains, length, _ = draws.shape
        steps = np.linspace(0, length - 1, min(length, max(_TRACE_POINTS // chains, 50))).astype(int)
        return cls(
            fit=fit,
            record=fit.record(),
            estimates=estimates,
            population=description.side_by_side(population),
            sampled=sampled,
            scores=fit.scores().set_index("stage"),
            chains=fit.chains(),
            coverage=fit.coverage(),
            warnings=fit.warnings(),
            stimuli=stimuli,
            grids=grids,
            draws=thinned(draws, _DENSITY_DRAWS),
            trace_steps=steps,
            traces={at: draws[:, steps, at] for at in _least_converged(sampled)},
        )

    @property
    def data_key(self) -> tuple[str, tuple[str, ...]]:
        """The dataset and the exclusion rules. Fits with the same key were fitted to the same responses."""
        return self.record["dataset"], tuple(self.record["settings"]["exclude"])

    @property
    def groups(self) -> list[tuple[str, pd.DataFrame]]:
        return description.groups(self.estimates)

    @property
    def are_ratings(self) -> bool:
        return self.fit.model.responding.gives_ratings

    @property
    def measure(self) -> str:
        """What `shares` holds."""
        return "mean rating" if self.are_ratings else f"share of {self.choice}"

    @property
    def choice(self) -> str:
        """The choice whose predictions are set against people's."""
        choices = self.fit.model.universe.choices
        return choices.names[-1] if len(choices) == 2 else "each choice"

    def compared(self, grid: np.ndarray) -> np.ndarray:
        """Return the part of a grid that R² is taken over."""
        choices = self.fit.model.universe.choices
        return choices.compared(grid.reshape(-1, choices.bits))

    @property
    def settings(self) -> dict[str, Any]:
        """Those that bear on this fit."""
        settings = self.record["settings"]
        unused = {"exclude", *(DEFAULTS.keys() - self.fit.model.named.keys())}
        if not self.fit.model.space.needs_search:
            unused.update(name for name in settings if name.startswith(("search_", "refine")))
        return {
            name: value
            for name, value in settings.items()
            if name not in unused and (value is not None or name == "prior")
        }

    @property
    def space_error(self) -> str:
        return description.space_error(self.fit)

    @property
    def generalising(self) -> str:
        return description.GENERALISING[self.record["intervals"]]

    @property
    def interval_note(self) -> str:
        return description.interval_note(self.record["intervals"])

    @property
    def method_notes(self) -> list[str]:
        return description.method_notes("fit", self.record)

    @property
    def baseline_notes(self) -> list[str]:
        return description.baseline_notes(self.scores.reset_index())

    @property
    def departures(self) -> list[str]:
        return self.fit.model.departures()

    @property
    def population_notes(self) -> list[str]:
        return self.fit.model.population.notes()

    @property
    def shares(self) -> np.ndarray:
        """People's share of yes or mean rating, with NaN where nobody was asked."""
        return self.grids["yes"] / np.where(self.grids["total"] > 0, self.grids["total"], np.nan)


def _least_converged(estimates: pd.DataFrame) -> list[int]:
    """Choose the estimates to draw traces of: the one with the highest R-hat, then those of least ESS."""
    varying = estimates[estimates["sd"] > 0]
    ranked = [*varying["r_hat"].dropna().nlargest(1).index, *varying["ess_bulk"].sort_values().index]
    return list(dict.fromkeys(ranked))[:_TRACES]
