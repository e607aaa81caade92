"""What the report reads from the store about one fit."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from lotfit.model.responses import ExampleSet
from lotfit.query.draws import rule_labels, thinned
from lotfit.store.results import load_predictions

if TYPE_CHECKING:
    from lotfit.fit import Fit
    from lotfit.lab import Lab

_DENSITY_DRAWS = 8000
_TRACES = 4
_TRACE_POINTS = 2000


@dataclass(frozen=True, eq=False)
class Results:
    """Draws are thinned at once, so that a report of many long fits holds one fit's at a time.

    `draws` has shape (draws, estimates), and each of `grids` (example sets, domain). `traces` are
    by position in `estimates`, each of shape (chains, len(trace_steps)).
    """

    fit: "Fit"
    record: dict[str, Any]
    estimates: pd.DataFrame
    scores: pd.DataFrame
    chains: pd.DataFrame
    coverage: pd.DataFrame
    warnings: list[str]
    example_sets: list[ExampleSet]
    grids: dict[str, np.ndarray]
    draws: np.ndarray
    trace_steps: np.ndarray
    traces: dict[int, np.ndarray]

    @classmethod
    def of(cls, lab: "Lab", fit: "Fit") -> Self:
        estimates = fit.summary()
        estimates["label"] = rule_labels(estimates)
        with lab._session.database.connection() as connection:
            example_sets, grids = load_predictions(connection, fit._finished().job_id)
        query = "SELECT * FROM public.fits JOIN public.spaces USING (space) WHERE fit = %s"
        record = lab._session.database.row(query, [fit.name])._asdict()
        draws = fit._draws(["value"])[0]
        chains, length, _ = draws.shape
        steps = np.linspace(0, length - 1, min(length, max(_TRACE_POINTS // chains, 50))).astype(int)
        return cls(
            fit=fit,
            record=record,
            estimates=estimates,
            scores=fit.scores().set_index("stage"),
            chains=fit.chains(),
            coverage=fit.coverage(),
            warnings=fit.warnings(),
            example_sets=example_sets,
            grids=grids,
            draws=thinned(draws, _DENSITY_DRAWS),
            trace_steps=steps,
            traces={at: draws[:, steps, at] for at in _least_converged(estimates)},
        )

    @property
    def selection(self) -> tuple[str, tuple[str, ...]]:
        """Fits that agree in this were fitted to the same responses."""
        return self.fit.dataset, tuple(self.fit.settings["exclude"])

    @property
    def groups(self) -> list[tuple[str | None, pd.DataFrame]]:
        """Each nonterminal's estimates, largest first, and then the noise parameters under None."""
        rules = self.estimates.groupby("nonterminal", sort=False)
        groups = [(name, part.sort_values("mean", ascending=False, kind="stable")) for name, part in rules]
        noise = self.estimates[self.estimates["nonterminal"].isna()]
        return groups + ([(None, noise)] if len(noise) else [])

    @property
    def shares(self) -> np.ndarray:
        """People's share of yes, with NaN where nobody was asked."""
        return self.grids["yes"] / np.where(self.grids["total"] > 0, self.grids["total"], np.nan)


def _least_converged(estimates: pd.DataFrame) -> list[int]:
    """The highest R-hat, and then the fewest effective draws."""
    varying = estimates[estimates["sd"] > 0]
    ranked = [*varying["r_hat"].dropna().nlargest(1).index, *varying["ess_bulk"].sort_values().index]
    return list(dict.fromkeys(ranked))[:_TRACES]
