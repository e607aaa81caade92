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
from lotfit.query.exclusion_rules import column_of


class Evaluation:
    """Tables that compare responses with a fit's predictions at the MAP. An undefined metric is NaN."""

    def __init__(
        self,
        table: ResponseTable,
        kept: np.ndarray,
        predictor: Predictor,
        estimates: np.ndarray,
        with_attribute: Callable[[str], ResponseTable],
    ) -> None:
        """The predictor's stimuli are those that have a kept response."""
        self._table = table
        self._kept = kept
        self._with_attribute = with_attribute
        self._choices = table.universe.choices
        people = predictor.people(estimates)
        # The model itself is not kept, since a grammar cannot be sent to another process.
        self._people = None if predictor.model.is_binomial else people
        self._values = predictor.model.central_learner(estimates).values
        self._p = people.q_and_p()[1]
        columns = (table.rows[name].to_numpy() for name in COLUMNS)
        self._data = Observations(table.universe, table.stimuli, table.participants, *columns).select(kept)

    def overall(self) -> pd.DataFrame:
        """Return one row of scores, including the log score, both R², the noise ceiling and the RMSE."""
        return self._scores(np.zeros(len(self._data.total), int))

    def by(self, grouping: str) -> pd.DataFrame:
        """Return the scores of `overall` for each group.

        `grouping` is "participant" or the name of an attribute; for numbers, "examples" or "n_examples"; and
        otherwise "sequence", "trial" or a column of the inputs. A group's log score is that of its own
        responses, with nothing learnt about a person from their others.
        """
        table = self._table
        named = table.universe.stimulus_columns(table.stimuli)
        group, values = pd.factorize(
            self._groups(grouping, named)[self._kept], sort=True, use_na_sentinel=False
        )
        if grouping == "examples" and grouping in named:
            keys = named.take(values).reset_index(drop=True)
        else:
            keys = pd.DataFrame(
                {
                    grouping: [table.participants[at] for at in values]
                    if grouping == "participant"
                    else list(values)
                }
            )
        return pd.concat([keys, self._scores(group)], axis=1)

    def cells(self) -> pd.DataFrame:
        """Return each cell's counts, share of yes, prediction, error (model minus people) and deviance.

        With other choices than yes and no, a cell has a row for each `choice`, with its `count`.
        """
        data = self._data
        choices = self._choices
        place, hits, total = data.cells
        p = data.in_cells(self._p)
        share = hits / total[:, None]
        stimulus, target = np.divmod(place.repeat(choices.bits), data.universe.targets)
        cells = data.universe.cell_columns(data.stimuli, stimulus, target + 1)
        if data.are_ratings:
            deviance = total * ((p - share)[:, 0] / self._values["rating_sd"]) ** 2
        else:
            deviance = 2 * (choices.log_scores(share, hits, total) - choices.log_scores(p, hits, total))
            counts = hits.astype(np.int64).ravel()
            cells = cells.assign(
                **{"yes": counts}
                if choices.bits == 1
                else {"choice": choices.names * len(place), "count": counts}
            )
        return cells.assign(
            total=total.astype(np.int64).repeat(choices.bits),
            p_map=p.ravel(),
            **{"mean_rating" if data.are_ratings else "share": share.ravel()},
            error=(p - share).ravel(),
            deviance=deviance.repeat(choices.bits),
        )

    def worst_cells(self, count: int = 20) -> pd.DataFrame:
        """The cells of largest deviance, which weighs an error by the responses behind it.

        Of several choices, each cell shows the one with the largest error.
        """
        cells = self.cells()
        errors = cells["error"].abs().to_numpy().reshape(-1, self._choices.bits)
        worst = errors.argmax(axis=1) + np.arange(len(errors)) * self._choices.bits
        return cells.take(worst).nlargest(count, "deviance").reset_index(drop=True)

    def calibration(self) -> pd.DataFrame:
        """For ten equal bins of the prediction: its mean and people's share, over responses."""
        data = self._data
        p, hits, total = metrics.compared(self._choices, data.in_cells(self._p), *data.cells[1:])
        bins, place, cells = np.unique(metrics.bin_of(p), return_inverse=True, return_counts=True)
        responses = np.bincount(place, total)
        columns = {"bin_low": bins / metrics.BINS, "bin_high": (bins + 1) / metrics.BINS, "cells": cells}
        shares = {
            "p_map": np.bincount(place, p * total) / responses,
            "share": np.bincount(place, hits) / responses,
        }
        return pd.DataFrame({**columns, "responses": responses.astype(np.int64), **shares})

    def _scores(self, group: np.ndarray) -> pd.DataFrame:
        joints: list[float | None] = [None] * (group.max() + 1)
        if self._people:
            # Each person's answers in a group are taken together, as those to a stimulus are in a sitting.
            units = Sittings.of(group, self._data.participant.clip(min=0))
            joints = np.bincount(
                units.stimulus, self._people.log_probabilities(self._data, units.of_row)
            ).tolist()
        rows = np.split(np.argsort(group, kind="stable"), np.bincount(group).cumsum()[:-1])
        scores = pd.DataFrame(map(self._score, map(self._data.take, rows), joints))
        return scores.astype({"r2_cells": float, "r2_binned": float, "noise_ceiling": float})

    def _score(self, data: Observations, joint: float | None) -> dict[str, float | None]:
        _, hits, total = data.cells
        p = data.in_cells(self._p)
        scores = {
            "cells": len(total),
            **metrics.score_cells(self._choices, p, hits, total, joint, data.are_ratings),
        }
        rates = {"yes_rate": hits.sum() / total.sum(), "predicted_rate": p[:, 0] @ total / total.sum()}
        return scores | rates if self._choices.bits == 1 else scores

    def _groups(self, grouping: str, named: pd.DataFrame) -> pd.Series:
        table = self._table
        by_stimulus = table.universe.groupings(table.stimuli)
        if "examples" in named:
            by_stimulus.insert(0, "examples", by_stimulus.index)
        if grouping in by_stimulus:
            return by_stimulus[grouping].take(table.rows["stimulus"])
        if grouping == "participant" and not table.participants:
            raise InputError("These data have no participants to group by.")
        if grouping == "participant":
            return table.rows["participant"]
        features = table.universe.input_names
        if grouping in features:
            return column_of(table, grouping)
        if grouping not in table.attributes:
            choices = ", ".join([*by_stimulus, "participant", *features, *table.attributes])
            raise InputError(f"Cannot group by {grouping!r}. Choose one of: {choices}.")
        return self._with_attribute(grouping).attributes[grouping]
