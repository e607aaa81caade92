"""Turn rows that hold many responses into a row for each response."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lotfit.errors import InputError
from lotfit.model.universe.example_sets import parse_number_list
from lotfit.reading.answers import Answers
from lotfit.reading.items import Items
from lotfit.reading.limits import check_shape
from lotfit.reading.roles import LISTS
from lotfit.reading.sheet import Column, Sheet
from lotfit.reading.values import is_missing
from lotfit.text import listed, quoted


class Long(NamedTuple):
    """A sheet with a response in every row, and the position of each role's column.

    `answered` marks the rows of the earlier sheet that held any response.
    """

    sheet: Sheet
    positions: dict[str, int]
    answered: np.ndarray


def from_lists(sheet: Sheet, positions: dict[str, int], domain: int) -> Long:
    """Each row lists the targets that got a yes, and those that got a no."""
    yes, no = (sheet.columns[positions[role]] for role in LISTS)
    parse = partial(_parse_targets, domain=domain)
    accepted, rejected = (sheet.parse_distinct(column, parse) for column in (yes, no))
    pairs, pair_of_row = np.unique(np.column_stack([yes.codes, no.codes]), axis=0, return_inverse=True)
    answers = [(accepted[first], rejected[second]) for first, second in pairs.tolist()]
    for pair, (yeses, noes) in enumerate(answers):
        if both := set(yeses).intersection(noes):
            raise sheet.refusal(
                no, pair_of_row == pair, f"has {min(both)}, which is in {quoted(yes.header)} too"
            )
    counts = np.array([len(yeses) + len(noes) for yeses, noes in answers], np.int64)[pair_of_row]
    check_shape(sheet.name, int(counts.sum()), len(sheet.columns))
    signed = [[*yeses, *(-target for target in noes)] for yeses, noes in answers]
    targets = np.array([target for pair in pair_of_row.tolist() for target in signed[pair]], np.int32)
    added = {
        "target": Column("target", list(map(str, range(1, domain + 1))), np.abs(targets) - 1),
        "response": Column("response", ["0", "1"], (targets > 0).astype(np.int32)),
    }
    rows = np.arange(len(sheet)).repeat(counts)
    return _long(sheet, positions, {positions[role] for role in LISTS}, rows, added, [])


def from_wide(sheet: Sheet, positions: dict[str, int], items: Items, answers: Answers) -> Long:
    """Each row is a participant, with a column for each item. An empty cell is a question not shown."""
    item_at = items.found_in(sheet.headers)
    asked = {at: sheet.columns[at] for at in item_at}
    columns, ((item, copies),) = list(asked.values()), Counter(item_at.values()).most_common(1)
    if copies > 1:
        raise InputError(f"{sheet.name} has two columns named {quoted(items.columns[item])}. Rename one.")
    answers.check(sheet, columns)
    given = np.column_stack([~column.where(answers.is_absent) for column in columns])
    check_shape(sheet.name, int(given.sum()), len(sheet.columns) - len(asked) + len(items.sheet.columns))
    rows, which = np.nonzero(given)
    key = items.sheet.take(np.array(list(item_at.values()))[which])
    added = {role: key.columns[at] for role, at in items.positions.items() if role != "column"}
    added["response"] = Column.stacked("response", columns).take(which * len(sheet) + rows)
    if "participant" not in positions:
        ids = [f"{sheet.name}:{row + 1}" for row in range(len(sheet))]
        added["participant"] = Column("participant", ids, np.arange(len(sheet))).take(rows)
    further = [column for at, column in enumerate(key.columns) if at not in items.positions.values()]
    notes = (*sheet.notes, *_remarks(sheet, positions, asked, answers))
    return _long(replace(sheet, notes=notes), positions, set(asked), rows, added, further)


def _parse_targets(text: str, domain: int) -> tuple[int, ...]:
    return () if is_missing(text) else parse_number_list(text, domain)


def _long(
    sheet: Sheet,
    positions: dict[str, int],
    replaced: set[int],
    rows: np.ndarray,
    added: dict[str, Column],
    further: list[Column],
) -> Long:
    """Take `rows`, and swap the columns `replaced` for those `added` as roles and `further` attributes."""
    kept = [at for at in range(len(sheet.columns)) if at not in replaced]
    long = replace(sheet, columns=[sheet.columns[at] for at in kept]).take(rows)
    roles = {role: kept.index(at) for role, at in positions.items() if at not in replaced}
    roles |= {role: len(kept) + at for at, role in enumerate(added)}
    answered = np.bincount(rows, minlength=len(sheet)) > 0
    return Long(replace(long, columns=[*long.columns, *added.values(), *further]), roles, answered)


def _remarks(
    sheet: Sheet, positions: dict[str, int], asked: dict[int, Column], answers: Answers
) -> list[str]:
    spellings = {text for column in asked.values() for text in column.values if not answers.is_absent(text)}
    alike = [
        column.header
        for at, column in enumerate(sheet.columns)
        if at not in asked and at not in positions.values() and any(column.values)
        if all(text in spellings or answers.is_absent(text) for text in column.values)
    ]
    notes = (
        [f"{sheet.name}: columns that look like answers but are not in the key: {listed(alike)}."]
        if alike
        else []
    )
    if "participant" not in positions:
        return [*notes, f"{sheet.name} has no participant column, so its rows are numbered as participants."]
    ids = sheet.columns[positions["participant"]]
    if twice := [
        text for text, rows in zip(ids.values, np.bincount(ids.codes), strict=False) if text and rows > 1
    ]:
        notes.append(
            f"{sheet.name}: ids that have several rows, and count as one participant each: {listed(twice)}."
        )
    return notes
