"""Compare a model's predictions with people's responses."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.model import metrics
from lotfit.model.observations import COLUMNS, Observations
from lotfit.model.predictor import Predictor
from lotfit.model.responses import ResponseTable
from lotfit.model.sittings import Sittings


class Evaluation:
    """Tables that compare people's responses with P(yes) at a fit's MAP. An undefined metric is NaN."""

    def __init__(
        self,
        table: ResponseTable,
        kept: np.ndarray,
        predictor: Predictor,
        estimates: np.ndarray,
        with_attribute: Callable[[str], ResponseTable],
    ) -> None:
        """The predictor's stimuli are those that have a kept response."""
        self._table, self._with_attribute = table, with_attribute
        self._named = table.universe.stimulus_columns(table.stimuli)
        model, people = predictor.model, predictor.people(estimates)
        # The model itself is not kept, since a grammar cannot be sent to another process.
        self._people, self._values = (
            None if model.is_binomial else people,
            model.central_learner(estimates).values,
        )
        columns = (table.rows[name].to_numpy() for name in COLUMNS)
        self._data = Observations(table.universe, table.stimuli, table.participants, *columns).select(kept)
        rows = table.rows[kept].astype({"yes": float if table.are_ratings else np.int64, "total": np.int64})
        self._rows = rows.assign(p_map=people.q_and_p_yes()[1].ravel()[self._data.cell])

    def overall(self) -> pd.DataFrame:
        """Return one row of scores, including the log score, both R², the noise ceiling and the RMSE."""
        return pd.DataFrame([self._score(self._cells(), *self._joint(np.zeros(len(self._rows), int)))]).pipe(
            _as_numbers
        )

    def by(self, grouping: str) -> pd.DataFrame:
        """Return the scores of `overall` for each group.

        `grouping` is "participant" or the name of an attribute; for numbers, "examples" or "n_examples"; and
        for objects, "sequence" or "trial". A group's log score is that of its own responses, with nothing
        learnt about a person from their others.
        """
        labelled = self._rows.assign(group=self._groups(grouping))
        group, values = pd.factorize(labelled["group"], sort=True, use_na_sentinel=False)
        parts = zip(
            _sum_cells(labelled.assign(group=group), ["group"]).groupby("group"),
            self._joint(group),
            strict=True,
        )
        frame = pd.DataFrame([self._score(cells, joint) for (_, cells), joint in parts]).pipe(_as_numbers)
        if grouping == "examples" and grouping in self._named:
            return pd.concat([self._named.take(values).reset_index(drop=True), frame], axis=1)
        names = self._table.participants if grouping == "participant" else None
        frame.insert(
            0, grouping, pd.Series([names[each] if names else each for each in values]), allow_duplicates=True
        )
        return frame

    def cells(self) -> pd.DataFrame:
        """Return each cell's counts, share of yes, prediction, error (model minus people) and deviance."""
        cells = self._cells()
        yes, total, p_map = (cells[name].to_numpy() for name in ("yes", "total", "p_map"))
        places = (cells.pop(name).to_numpy() for name in ("stimulus", "target"))
        named = self._table.universe.cell_columns(self._table.stimuli, *places)
        share, cells = yes / total, pd.concat([named, cells], axis=1)
        if self._table.are_ratings:
            deviance = total * ((p_map - share) / self._values["rating_sd"]) ** 2
            return cells.drop(columns="yes").assign(mean_rating=share, error=p_map - share, deviance=deviance)
        deviance = 2 * (
            metrics.cell_log_scores(share, yes, total) - metrics.cell_log_scores(p_map, yes, total)
        )
        return cells.assign(share=share, error=p_map - share, deviance=deviance)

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

    def _joint(self, group: np.ndarray) -> list[float | None]:
        """Return the log probability of each group's responses, or None if the cells' counts give it."""
        if self._people is None:
            return [None] * (group.max() + 1)
        # Each person's answers in a group are taken together, as those to a stimulus are in a sitting.
        units = Sittings.of(group, self._data.participant.clip(min=0))
        return np.bincount(units.stimulus, self._people.log_probabilities(self._data, units.of_row)).tolist()

    def _score(self, cells: pd.DataFrame, joint: float | None) -> dict[str, float | None]:
        p_map, yes, total = (cells[name].to_numpy() for name in ("p_map", "yes", "total"))
        rates = {"yes_rate": yes.sum() / total.sum(), "predicted_rate": p_map @ total / total.sum()}
        return {
            "cells": len(cells),
            **metrics.score_cells(p_map, yes, total, joint, self._table.are_ratings),
            **rates,
        }

    def _groups(self, grouping: str) -> pd.Series | np.ndarray:
        by_stimulus = self._table.universe.groupings(self._table.stimuli)
        if "examples" in self._named:
            by_stimulus.insert(0, "examples", by_stimulus.index)
        if grouping in by_stimulus:
            return by_stimulus[grouping].to_numpy()[self._rows["stimulus"]]
        if grouping == "participant" and not self._table.participants:
            raise InputError("These data have no participants to group by.")
        if grouping == "participant":
            return self._rows["participant"]
        if grouping not in self._table.attributes:
            choices = ", ".join([*by_stimulus, "participant", *self._table.attributes])
            raise InputError(f"Cannot group by {grouping!r}. Choose one of: {choices}.")
        return self._with_attribute(grouping).attributes[grouping]


def _sum_cells(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    grouped = rows.groupby([*keys, "stimulus", "target"], dropna=False, as_index=False)
    return grouped.agg(yes=("yes", "sum"), total=("total", "sum"), p_map=("p_map", "first"))


def _as_numbers(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.astype({"r2_cells": float, "r2_binned": float, "noise_ceiling": float})
