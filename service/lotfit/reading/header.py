"""Find a file's header row, which may have title lines above it, and may recur where files were joined."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from lotfit.errors import InputError
from lotfit.reading.limits import check_shape
from lotfit.reading.roles import Roles
from lotfit.reading.sheet import Batch, Column, ColumnBuilder, Sheet
from lotfit.text import counted

# What Qualtrics writes under two of its headers. A workbook has only that row, and text has a third too.
_QUALTRICS_LABELS = {"ResponseId": "Response ID", "StartDate": "Start Date"}
_QUALTRICS_IDS = '{"ImportId"'


def likeliest_header(candidates: Sequence[list[str]], roles: Roles) -> int:
    """Return the index of the first candidate row that names every needed role.

    Failing that, it is the first of those that name the most roles, and that are not as sparse as a title.
    A single name proves nothing, since a value may be "probe" or "trial".
    """
    for index, cells in enumerate(candidates):
        if roles.suffice(cells):
            return index
    filled = [sum(map(bool, cells)) for cells in candidates]
    scores = [
        (max(roles.count_known(cells), 1), 2 * count > max(filled))
        for cells, count in zip(candidates, filled, strict=True)
    ]
    return scores.index(max(scores))


def read_under_header(
    name: str, unit: str, top: Sequence[list[str]], batches: Iterable[Batch], roles: Roles
) -> Sheet:
    """Gather the rows under the last of `top`. Roles are assigned later, with the rows at hand."""
    *title, headers = top
    if not any(map(str.strip, headers)):
        raise InputError(f"{name} is empty.")
    check_shape(name, 0, len(headers), len(roles.items))
    found = roles.candidates(headers) if roles.suffice(headers) else {}
    numeric = [found[role][0] for role in ("examples", "target") if role in found]
    for number, cells in enumerate(title, 1):
        if len(cells) == len(headers) and numeric and all(any(map(str.isdigit, cells[at])) for at in numeric):
            raise InputError(
                f"{name}, {unit} {number} looks like data, but the header is below it in {unit} "
                f"{len(top)}. Move the header up, or delete what is above it."
            )
    builders = [ColumnBuilder(text) for text in headers]
    positions = array("i")
    try:
        for numbers, rows in batches:
            positions.extend(numbers)
            check_shape(name, len(positions), len(headers), len(roles.items))
            for builder, values in zip(builders, zip(*rows, strict=True), strict=bool(rows)):
                builder.add(values)
    except InputError:
        # If this is not the header at all, that explains the fault in the rows.
        roles.check(name, headers)
        raise
    notes = (f"{name}: ignored {counted(len(title), unit)} above the header.",) if title else ()
    return Sheet(name, unit, np.array(positions), [builder.build() for builder in builders], notes)


def under_own_headers(sheet: Sheet, roles: Roles) -> Iterator[Sheet]:
    """Yield the rows under each header. A row that holds most of the first header's names is another."""
    labels = [label for name, label in _QUALTRICS_LABELS.items() if sheet.named(name)]
    if (extra := sheet.count(lambda text: text in labels or text.startswith(_QUALTRICS_IDS)) > 0).any():
        extra[0] |= extra[1:2].any()  # The questions' wording, if those two columns were deleted.
        note = f"{sheet.name}: ignored {counted(extra.sum(), 'row')} that Qualtrics puts under the header."
        sheet = sheet.take(~extra).noting(note)
    names = {header.casefold() for header in sheet.headers if any(map(str.isalpha, header))}
    headers = {-1: sheet.headers}
    for row in np.flatnonzero(2 * sheet.count(lambda text: text.casefold() in names) > len(names)).tolist():
        cells = [column.at(row) for column in sheet.columns]
        if roles.count_known(cells) and 2 * len(names.intersection(map(str.casefold, cells))) > len(names):
            headers[row] = cells
    for start, end in pairwise([*headers, len(sheet)]):
        section = sheet.take(np.arange(start + 1, end)) if len(headers) > 1 else sheet
        first: dict[str, Column] = {}
        # A column that is repeated with the same values counts once.
        columns = [
            replace(column, header=header)
            for header, column in zip(headers[start], section.columns, strict=True)
            if first.setdefault(header, column) is column or not (header and first[header].is_like(column))
        ]
        yield replace(section, columns=columns)
