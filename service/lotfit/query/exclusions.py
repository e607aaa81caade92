"""Exclusion rules applied in order, with an account of what each removed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.model.responses import ResponseTable
from lotfit.query.exclusion_rules import TIE_DECIMALS, LeastTypical, Rule, Verdict, sum_by_participant
from lotfit.query.exclusion_syntax import parse_rules
from lotfit.query.typicality import typicality
from lotfit.text import quoted

__all__ = ["Rule", "Selection", "apply_rules", "parse_rules", "typicality"]

STEP_COLUMNS = {
    "criterion": "str",
    "participants_removed": "int64",
    "responses_removed": "int64",
    "participants_left": "int64",
    "responses_left": "int64",
}
REMOVAL_COLUMNS = {
    "criterion": "str",
    "participant": "object",
    "responses": "int64",
    "whole": "bool",
    "value": "float64",
}


@dataclass(frozen=True, eq=False)
class Selection:
    """The result of applying exclusion rules. `kept` is a mask of the table's remaining rows.

    `steps` has a row for each rule. `removals` has a row for each rule and each participant who lost
    responses to it.
    """

    kept: np.ndarray
    steps: pd.DataFrame
    removals: pd.DataFrame


def apply_rules(table: ResponseTable, rules: Sequence[Rule]) -> Selection:
    """Apply the rules in order, each to the rows that the earlier ones left. The table is not modified."""
    kept = np.ones(len(table.rows), dtype=bool)
    steps = []
    removals = []
    for rule in rules:
        verdict = _judge(rule, table, kept)
        lost = sum_by_participant(table, "total", kept & verdict.rows)
        kept = kept & ~verdict.rows
        left = sum_by_participant(table, "total", kept)
        gone, present = (((lost > 0) & (left == 0)).sum(), (left > 0).sum()) if table.participants else (0, 0)
        steps.append((rule.text, gone, lost.sum(), present, left.sum()))
        ids: Sequence[str | None] = table.participants or (None,)
        values = np.full(len(ids), np.nan) if verdict.values is None else verdict.values
        losers = np.flatnonzero(lost).tolist()
        removals += [(rule.text, ids[at], lost[at], left[at] == 0, values[at]) for at in losers]
    return Selection(kept, _frame(steps, STEP_COLUMNS), _frame(removals, REMOVAL_COLUMNS))


def tied_at_a_cut(table: ResponseTable, rules: Sequence[Rule]) -> set[str]:
    """Return the participants among whom only the order of their ids decided who was the least typical."""
    kept = np.ones(len(table.rows), dtype=bool)
    tied: set[str] = set()
    for rule in rules:
        verdict = _judge(rule, table, kept)
        if isinstance(rule, LeastTypical) and verdict.values is not None:
            values = verdict.values.round(TIE_DECIMALS)
            removed = np.unique(table.rows["participant"][verdict.rows])
            at_the_cut = np.flatnonzero(values == values[removed].max(initial=-np.inf))
            if not np.isin(at_the_cut, removed).all():
                tied.update(table.participants[at] for at in at_the_cut)
        kept &= ~verdict.rows
    return tied


def _judge(rule: Rule, table: ResponseTable, kept: np.ndarray) -> Verdict:
    try:
        verdict = rule.judge(table, kept)
    except InputError as error:
        raise InputError(f"Cannot apply the rule {quoted(rule.text)}: {error}.") from None
    if verdict.rows[kept].all():
        after = "" if kept.all() else " after the rules before it"
        raise InputError(f"The rule {quoted(rule.text)} leaves no responses{after}.")
    return verdict


def _frame(records: Sequence[tuple[object, ...]], columns: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(records, columns=list(columns), dtype=object).astype(columns)
