"""How well each participant agrees with everyone."""

import math

import numpy as np
import pandas as pd

from lotfit.model.responses import ResponseTable


def typicality(table: ResponseTable, kept: np.ndarray | None = None) -> np.ndarray:
    """Return the typicality of each of `table.participants`.

    Typicality is the sum, over a participant's trials, of the log of the share of the cell's responses that
    agree with theirs. Only the `kept` rows count, in the shares as well as in the sum. A participant with no
    kept rows gets NaN, and so does everyone who gave ratings.
    """
    if not table.participants or table.are_ratings:
        return np.full(len(table.participants), np.nan)
    rows = table.rows if kept is None else table.rows[kept]
    participant = rows["participant"].to_numpy()
    ends = np.cumsum(np.bincount(participant, minlength=len(table.participants)))
    terms = np.split(
        _log_agreement(rows, table.universe.targets)[np.argsort(participant, kind="stable")], ends[:-1]
    )
    # fsum is exact, so the order of the rows cannot change even the last bit.
    return np.array([math.fsum(own.tolist()) if len(own) else math.nan for own in terms])


def _log_agreement(trials: pd.DataFrame, targets: int) -> np.ndarray:
    cell, _ = pd.factorize(
        trials["stimulus"].to_numpy(np.int64) * (targets + 1) + trials["target"].to_numpy()
    )
    answers = trials["yes"].to_numpy()
    alike, _ = pd.factorize(cell * (int(answers.max()) + 1) + answers)
    return np.log(np.bincount(alike)[alike] / np.bincount(cell)[cell])
