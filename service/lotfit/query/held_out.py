"""Score held-out predictions, and take paired differences between models."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lotfit.model.folds import units
from lotfit.model.metrics import compared, constant_log_scores, noise_ceiling, signed_r2
from lotfit.model.observations import Observations, sum_rows
from lotfit.model.population.base import People
from lotfit.model.sittings import Sittings
from lotfit.specs.base import Key
from lotfit.specs.comparison import ComparisonSpec

POOLED = -1
_MOST_GROUPS = 300


def held_out_log_scores(people: People, data: Observations, is_held_out: np.ndarray) -> np.ndarray:
    """Share out among the held-out rows their log probability, given each person's other responses.

    Only a person's sum is defined. Each of their sets gets its own log probability, and what is gained by
    knowing their other answers is spread evenly. The shares matter only to standard errors over sets.
    """

    def by_unit(rows: np.ndarray, key: np.ndarray) -> np.ndarray:
        """Return the log probability of these rows for each value of the key."""
        whole = np.zeros(key.max() + 1)
        keys, unit = np.unique(key[rows], return_inverse=True)
        if len(keys):
            whole[keys] = people.log_probabilities(data.take(rows), unit)
        return whole

    def spread(sums: np.ndarray, key: np.ndarray) -> np.ndarray:
        return sums[key] / np.bincount(key)[key]

    person = data.participant.clip(min=0)
    sitting = Sittings.of(data.stimulus, person).of_row
    is_tested = np.isin(person, person[is_held_out])
    alone = spread(by_unit(is_held_out, sitting), sitting[is_held_out])
    conditional = by_unit(is_tested, person) - by_unit(is_tested & ~is_held_out, person)
    gain = conditional - np.bincount(person[is_held_out], alone, len(conditional))
    return alone + spread(gain, person[is_held_out])


def score_comparison(
    spec: ComparisonSpec, data: Observations, arrays_of: Callable[[Key], Mapping[str, np.ndarray]]
) -> list[dict[str, Any]]:
    """Do as `score_models` does, with the predictions that each fold's computation left."""
    fold = spec.partition.assign(data)
    p = np.empty((len(spec.models), *data.hits.shape))
    log_scores = np.empty(p.shape[:2])
    for model, keys in enumerate(spec.models):
        for number, arrays in enumerate(map(arrays_of, keys)):
            rows = fold == number
            p[model, rows] = data.in_rows(arrays["p_yes"])[rows]
            log_scores[model, rows] = (
                arrays["log_scores"]
                if "log_scores" in arrays
                else data.universe.choices.log_scores(p[model, rows], data.hits[rows], data.total[rows])
            )
    unit = units(data, spec.partition.by, spec.partition.groups)[1]
    return score_models(data, p, log_scores, fold, unit)


def score_models(
    data: Observations, p: np.ndarray, log_scores: np.ndarray, fold: np.ndarray, unit: np.ndarray
) -> list[dict[str, Any]]:
    """Return a record of held-out scores for each model, in each fold and pooled over all folds.

    `log_scores` has shape (models, rows), and `p` a further axis of bits. Each row was predicted by a fit
    that left out the row's `fold`. `unit` gives each row's example set or participant, whichever is held out
    as a whole.
    Differences are from the model with the best pooled log score.
    """
    baseline = np.empty(len(fold))
    best = int(np.argmax(log_scores.sum(axis=1)))
    for number in range(fold.max() + 1):
        baseline[fold == number] = constant_log_scores(
            data.universe.choices, data.hits, data.total, fold != number
        )[fold == number]
    records = []
    for number in (POOLED, *range(fold.max() + 1)):
        rows = np.flatnonzero((fold == number) | (number == POOLED))
        shared: dict[str, Any] = {
            "fold": number,
            "best_model": best,
            "responses": int(data.total[rows].sum()),
        }
        shared["baseline_log_score"] = float(baseline[rows].sum() / shared["responses"])
        scored = _score(_Sums(data, p, log_scores, rows), unit[rows], best)
        records += [{**shared, "model": model, **scores} for model, scores in enumerate(scored)]
    return records


class _Sums:
    """Counts and predictions summed by cell, so that scores are quick to recompute without some rows."""

    def __init__(self, data: Observations, p: np.ndarray, log_scores: np.ndarray, rows: np.ndarray) -> None:
        self._choices = data.universe.choices
        self._cell = np.unique(data.cell[rows], return_inverse=True)[1]
        total = data.total[rows, None]
        # Each row's total, its hits, and the hits that each model expects.
        self._columns = np.hstack([total, data.hits[rows], *(p[:, rows] * total)])
        self._log_scores = log_scores[:, rows]
        self._log_score_sum = self._log_scores.sum(axis=1)
        self._by_cell = sum_rows(self._cell, self._columns)
        self.ceiling = None if data.are_ratings else noise_ceiling(*self._compared(self._by_cell)[0][1:])

    def scores(self, without: np.ndarray) -> np.ndarray:
        """Return each model's log score and r2_cells, leaving out the rows `without`. Shape (models, 2)."""
        sums = self._by_cell.copy()
        np.subtract.at(sums, self._cell[without], self._columns[without])
        log_scores = (self._log_score_sum - self._log_scores[:, without].sum(axis=1)) / sums[:, 0].sum()
        r2 = [signed_r2(expected / total, hits / total) for expected, hits, total in self._compared(sums)]
        return np.column_stack([log_scores, np.array(r2, dtype=float)])

    def _compared(self, sums: np.ndarray) -> list[list[np.ndarray]]:
        sums = sums[sums[:, 0] > 0]
        hits, *by_model = np.hsplit(sums[:, 1:], len(self._log_scores) + 1)
        return [compared(self._choices, expected, hits, sums[:, 0]) for expected in by_model]


def _score(sums: _Sums, unit: np.ndarray, best: int) -> list[dict[str, Any]]:
    """Score each model, with jackknife standard errors for its differences from the model `best`.

    The jackknife leaves out one unit at a time, or one group of units if there are over _MOST_GROUPS.
    """
    group = np.unique(unit, return_inverse=True)[1] % _MOST_GROUPS
    groups = group.max() + 1
    with np.errstate(invalid="ignore"):
        scores = sums.scores(np.empty(0, int))
        differences = scores - scores[best]
        errors = np.full(scores.shape, np.nan)
        if groups > 1:
            left_out = np.array([sums.scores(np.flatnonzero(group == number)) for number in range(groups)])
            errors = np.sqrt((groups - 1) * (left_out - left_out[:, [best]]).var(axis=0))
    names = [
        f"{metric}{part}"
        for part in ("", "_difference", "_difference_se")
        for metric in ("log_score", "r2_cells")
    ]
    table = np.hstack([scores, differences, errors]).tolist()
    return [{**dict(zip(names, row, strict=True)), "noise_ceiling": sums.ceiling} for row in table]
