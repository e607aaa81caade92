"""Compare a model's predictions with people's responses."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import scipy

from lotfit.errors import InputError
from lotfit.model import metrics
from lotfit.model.responses import ResponseTable

_GROUPINGS = ("examples", "n_examples", "participant")


class Evaluation:
    """Tables that compare people's responses with P(yes) at a fit's MAP. An undefined metric is NaN."""

    def __init__(
        self,
        table: ResponseTable,
        kept: np.ndarray,
        p_yes: np.ndarray,
        with_attribute: Callable[[str], ResponseTable],
    ) -> None:
        """`p_yes` has a row for each example set that has a kept response."""
        self._table, self._with_attribute = table, with_attribute
        rows = table.rows[kept].astype({"yes": np.int64, "total": np.int64})
        row_of_set = np.unique(rows["stimulus"], return_inverse=True)[1]
        self._rows = rows.assign(p_map=p_yes[row_of_set, rows["target"] - 1])

    def overall(self) -> pd.DataFrame:
        """Return one row of scores, including the log score, both R², the noise ceiling and the RMSE."""
        return pd.DataFrame([_score(self._cells())]).pipe(_as_numbers)

    def by(self, grouping: str) -> pd.DataFrame:
        """Return the scores of `overall` for each group.

        `grouping` is "examples", "n_examples", "participant", or the name of an attribute.
        """
        groups = self._rows.assign(group=self._groups(grouping))
        cells = _sum_cells(groups, ["group"])
        scored = [(value, _score(part)) for value, part in cells.groupby("group", dropna=False)]
        frame = pd.DataFrame([scores for _, scores in scored]).pipe(_as_numbers)
        names = {"examples": self._table.stimuli, "participant": self._table.participants}.get(grouping)
        values = pd.Series([names[value] if names else value for value, _ in scored])
        frame.insert(0, grouping, values, allow_duplicates=True)
        return frame

    def cells(self) -> pd.DataFrame:
        """Return each cell's counts, share of yes, prediction, error (model minus people) and deviance."""
        cells = self._cells()
        yes, total, p_map = (cells[name].to_numpy() for name in ("yes", "total", "p_map"))
        saturated = scipy.special.xlogy(yes, yes / total) + scipy.special.xlogy(total - yes, 1 - yes / total)
        deviance = 2 * (saturated - metrics.cell_log_scores(p_map, yes, total))
        cells.insert(0, "examples", [self._table.stimuli[index] for index in cells.pop("stimulus")])
        return cells.assign(share=yes / total, error=p_map - yes / total, deviance=deviance)

    def worst_cells(self, count: int = 20) -> pd.DataFrame:
        """The cells of largest deviance, which weighs an error by the responses behind it."""
        return self.cells().nlargest(count, "deviance").reset_index(drop=True)

    def calibration(self) -> pd.DataFrame:
        """For ten equal bins of P(yes): the mean prediction and people's share of yes, over responses."""
        cells = self._cells()
        cells = cells.assign(
            bin=metrics.bin_of(cells["p_map"].to_numpy()), expected=cells["p_map"] * cells["total"]
        )
        sums = cells.groupby("bin")[["yes", "total", "expected"]].sum()
        columns = {"bin_low": sums.index / metrics.BINS, "bin_high": (sums.index + 1) / metrics.BINS}
        columns |= {"cells": cells.groupby("bin").size(), "responses": sums["total"]}
        shares = {"p_map": sums["expected"] / sums["total"], "share": sums["yes"] / sums["total"]}
        return pd.DataFrame({**columns, **shares}).reset_index(drop=True)

    def _cells(self) -> pd.DataFrame:
        return _sum_cells(self._rows, [])

    def _groups(self, grouping: str) -> pd.Series | np.ndarray:
        if grouping == "examples":
            return self._rows["stimulus"]
        if grouping == "n_examples":
            return np.array(list(map(len, self._table.stimuli)))[self._rows["stimulus"]]
        if grouping == "participant" and not self._table.participants:
            raise InputError("These data have no participants to group by.")
        if grouping == "participant":
            return self._rows["participant"]
        if grouping not in self._table.attributes:
            choices = ", ".join([*_GROUPINGS, *self._table.attributes])
            raise InputError(f"Cannot group by {grouping!r}. Choose one of: {choices}.")
        return self._with_attribute(grouping).attributes[grouping]


def _sum_cells(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    grouped = rows.groupby([*keys, "stimulus", "target"], dropna=False, as_index=False)
    return grouped.agg(yes=("yes", "sum"), total=("total", "sum"), p_map=("p_map", "first"))


def _score(cells: pd.DataFrame) -> dict[str, float | None]:
    p_map, yes, total = (cells[name].to_numpy() for name in ("p_map", "yes", "total"))
    rates = {"yes_rate": yes.sum() / total.sum(), "predicted_rate": p_map @ total / total.sum()}
    return {"cells": len(cells), **metrics.score_cells(p_map, yes, total), **rates}


def _as_numbers(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.astype({"r2_cells": float, "r2_binned": float, "noise_ceiling": float})
