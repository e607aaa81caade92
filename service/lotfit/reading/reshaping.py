"""Turn rows that hold many responses into a row for each response."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lotfit.model.example_sets import Domain, domain_size, named, parse_number_list
from lotfit.reading.answers import Answers
from lotfit.reading.items import Items
from lotfit.reading.limits import check_shape
from lotfit.reading.roles import LISTS
from lotfit.reading.sheet import Column, Sheet
from lotfit.reading.values import is_missing
from lotfit.text import listed

# A sheet with a response in every row, and a mask of the rows of the earlier sheet that held any.
Long = tuple[Sheet, np.ndarray]


def from_lists(sheet: Sheet, domain: Domain) -> Long:
    """Each row lists the targets that got a yes, and those that got a no."""
    yes, no = (sheet.by_role[role] for role in LISTS)
    accepted, rejected = (
        sheet.parse_distinct(column, lambda text: () if is_missing(text) else parse_number_list(text, domain))
        for column in (yes, no)
    )
    pairs, pair_of_row = np.unique(np.column_stack([yes.codes, no.codes]), axis=0, return_inverse=True)
    answers = [(accepted[first], rejected[second]) for first, second in pairs.tolist()]
    for pair, (yeses, noes) in enumerate(answers):
        if both := set(yeses).intersection(noes):
            raise sheet.refusal(no, pair_of_row == pair, f"has {min(both)}, which is in {yes.header!r} too")
    counts = np.array([len(yeses) + len(noes) for yeses, noes in answers], np.int64)[pair_of_row]
    check_shape(sheet.name, int(counts.sum()), len(sheet.columns))
    signed = [[*yeses, *(-target for target in noes)] for yeses, noes in answers]
    targets = np.array([target for pair in pair_of_row.tolist() for target in signed[pair]], np.int32)
    added = {
        "target": Column(
            "target", list(map(str, named(range(1, domain_size(domain) + 1), domain))), np.abs(targets) - 1
        ),
        "response": Column("response", ["0", "1"], (targets > 0).astype(np.int32)),
    }
    rows = np.arange(len(sheet)).repeat(counts)
    return _long(sheet, LISTS, rows, added)


def from_wide(sheet: Sheet, items: Items, answers: Answers) -> Long:
    """Each row is a participant, with a column for each item. An empty cell is a question not shown."""
    asked = [role for role in sheet.roles if role != "participant"]
    columns = [sheet.by_role[role] for role in asked]
    answers.check(sheet, columns)
    given = np.column_stack([~column.where(answers.is_absent) for column in columns])
    check_shape(sheet.name, int(given.sum()), len(sheet.columns) - len(asked) + len(items.sheet.columns))
    rows, which = np.nonzero(given)
    key = items.sheet.take(np.array(asked, int)[which])
    added = {role: column for role, column in key.by_role.items() if role != "column"}
    added["response"] = Column.stacked("response", columns).take(which * len(sheet) + rows)
    spellings = {text for column in columns for text in column.values}
    if alike := [
        column.header
        for column in sheet.spare.values()
        if any(column.values) and all(text in spellings or answers.is_absent(text) for text in column.values)
    ]:
        sheet = sheet.noting(f"{sheet.name}: columns like answers that are not in the key: {listed(alike)}.")
    return _long(sheet, asked, rows, added, *key.spare.values())


def _long(sheet: Sheet, old: Sequence[str], rows: np.ndarray, new: dict[str, Column], *more: Column) -> Long:
    """Take `rows`, and swap the `old` roles for the `new`, and for `more` attributes."""
    kept = sorted(set(range(len(sheet.columns))) - {sheet.roles[role] for role in old})
    roles = {role: kept.index(at) for role, at in sheet.roles.items() if at in kept}
    roles |= {role: len(kept) + at for at, role in enumerate(new)}
    long = replace(sheet, columns=[sheet.columns[at] for at in kept]).take(rows)
    answered = np.bincount(rows, minlength=len(sheet)) > 0
    return replace(long, columns=[*long.columns, *new.values(), *more], roles=roles), answered
