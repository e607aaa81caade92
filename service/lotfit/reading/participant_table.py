"""Join a table of participants, such as Prolific's, to their responses."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.model.responses import ResponseTable
from lotfit.reading.attributes import join_attribute, name_attributes
from lotfit.reading.files import file_stem, read_table
from lotfit.reading.joining import NAME
from lotfit.reading.limits import check_shape
from lotfit.reading.options import Table
from lotfit.reading.roles import FixedRoles
from lotfit.reading.sheet import Sheet
from lotfit.text import counted, listed, natural_key, quoted

# Prolific writes these in place of what it may no longer share.
_REVOKED, _EXPIRED = "CONSENT_REVOKED", "DATA_EXPIRED"
_MOST_NAMED = 10


def with_attributes(
    table: ResponseTable, source: Table, id_header: str | None
) -> tuple[ResponseTable, list[str]]:
    """Return the table with each participant's attributes, and notes for the user.

    The ids stand under `id_header`, as in the responses, or else under one of the usual names.
    """
    if not table.participants:
        raise InputError(
            "--attributes describes participants, but these data are counts or name no participants."
        )
    remedy = "Name its column of ids as in the responses, or `participant`."
    roles = FixedRoles(("participant",), (), remedy, preferred={"participant": id_header or ""})
    whole = read_table(source, "The DataFrame of attributes", roles)
    id_position = roles.assign(whole)["participant"]
    row_of = _rows_by_id(whole, id_position, set(table.participants))
    found = [each for each in table.participants if each in row_of]
    if not found:
        raise InputError(
            f"No participant is in both {whole.name} and the responses. "
            f"Its ids are {listed(row_of, 3) or 'empty'}, and theirs are {listed(table.participants, 3)}."
        )
    sheet = whole.take(np.array([row_of[each] for each in found]))
    sheet.check_storable()
    others = {
        at: replace(column, values=["" if text in (_REVOKED, _EXPIRED) else text for text in column.values])
        for at, column in enumerate(sheet.columns)
        if at != id_position
    }
    columns = {name: join_attribute([column]) for name, column in name_attributes(sheet.name, others).items()}
    check_shape(NAME, len(table.rows), len(table.attributes.columns) + len(columns))
    prefix = "attributes" if isinstance(source, pd.DataFrame) else file_stem(Path(source))
    renamed = {name: f"{prefix}.{name}" for name in columns if name in table.attributes}
    by_person = pd.DataFrame(columns, index=range(len(found))).set_axis(found).reindex(table.participants)
    added = by_person.rename(columns=renamed).take(table.rows["participant"]).set_axis(table.rows.index)
    attributes = pd.concat([table.attributes, added], axis=1)
    if not attributes.columns.is_unique:
        twice = attributes.columns[attributes.columns.duplicated()][0]
        raise InputError(f"The responses and {sheet.name} both have a column {quoted(twice)}. Rename one.")
    notes = list(_remarks(sheet, table.participants, found, list(row_of)))
    if renamed:
        notes.append(
            f"The responses have columns of the same names, so these are {listed(renamed.values())}."
        )
    return replace(table, attributes=attributes), notes


def _rows_by_id(sheet: Sheet, id_position: int, responded: set[str]) -> dict[str, int]:
    row_of: dict[str, int] = {}
    for row in range(len(sheet)):
        name = sheet.columns[id_position].at(row)
        first = row_of.setdefault(name, row)
        if (
            name in responded
            and first != row
            and any(each.at(first) != each.at(row) for each in sheet.columns)
        ):
            raise InputError(
                f"{sheet.name} describes {quoted(name)} in two ways, in {sheet.place(first)} and "
                f"{sheet.place(row)}. Delete one."
            )
    row_of.pop("", None)
    return row_of


def _remarks(sheet: Sheet, responded: Sequence[str], found: list[str], described: list[str]) -> Iterator[str]:
    revoked = np.logical_or.reduce([column.where(_REVOKED.__eq__) for column in sheet.columns])
    groups = {
        f"with responses but no row in {sheet.name}, whose attributes are missing": set(responded)
        - set(found),
        f"in {sheet.name} but with no responses": set(described) - set(found),
        f"marked {_REVOKED}, whose responses are imported all the same": {
            found[at] for at in np.flatnonzero(revoked)
        },
    }
    for description, ids in groups.items():
        if ids:
            named = listed(sorted(ids, key=natural_key), _MOST_NAMED)
            yield f"{counted(len(ids), 'participant')} {description}: {named}."
