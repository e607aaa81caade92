"""What the report shows of one fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from lotfit.model.trials import Stimulus
from lotfit.query.draws import rule_labels, thinned
from lotfit.query.results import FitResults

_DENSITY_DRAWS = 8000
_TRACES = 4
_TRACE_POINTS = 2000


@dataclass(frozen=True, eq=False)
class ShownFit:
    """The results of one fit that the report draws and tabulates.

    Draws are thinned on loading, so that only one fit's full draws are in memory at a time. `draws` has shape
    (draws, estimates), and each of `grids` has shape (stimuli, targets). `traces` maps a position in
    `estimates` to an array of shape (chains, len(trace_steps)).
    """

    fit: FitResults
    record: Mapping[str, Any]
    estimates: pd.DataFrame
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
        estimates["label"] = rule_labels(estimates)
        (stimuli, grids), draws = fit.grids(), fit.drawn_estimates()
        chains, length, _ = draws.shape
        steps = np.linspace(0, length - 1, min(length, max(_TRACE_POINTS // chains, 50))).astype(int)
        return cls(
            fit=fit,
            record=fit.record(),
            estimates=estimates,
            scores=fit.scores().set_index("stage"),
            chains=fit.chains(),
            coverage=fit.coverage(),
            warnings=fit.warnings(),
            stimuli=stimuli,
            grids=grids,
            draws=thinned(draws, _DENSITY_DRAWS),
            trace_steps=steps,
            traces={at: draws[:, steps, at] for at in _least_converged(estimates)},
        )

    @property
    def data_key(self) -> tuple[str, tuple[str, ...]]:
        """The dataset and the exclusion rules. Fits with the same key were fitted to the same responses."""
        return self.record["dataset"], tuple(self.record["settings"]["exclude"])

    @property
    def groups(self) -> list[tuple[str | None, pd.DataFrame]]:
        """Each nonterminal's estimates, largest first, and then the named parameters under None."""
        rules = self.estimates.groupby("nonterminal", sort=False)
        groups = [(name, part.sort_values("mean", ascending=False, kind="stable")) for name, part in rules]
        named = self.estimates[self.estimates["nonterminal"].isna()]
        return groups + ([(None, named)] if len(named) else [])

    @property
    def shares(self) -> np.ndarray:
        """People's share of yes, with NaN where nobody was asked."""
        return self.grids["yes"] / np.where(self.grids["total"] > 0, self.grids["total"], np.nan)


def _least_converged(estimates: pd.DataFrame) -> list[int]:
    """Choose the estimates to draw traces of: the one with the highest R-hat, then those of least ESS."""
    varying = estimates[estimates["sd"] > 0]
    ranked = [*varying["r_hat"].dropna().nlargest(1).index, *varying["ess_bulk"].sort_values().index]
    return list(dict.fromkeys(ranked))[:_TRACES]
