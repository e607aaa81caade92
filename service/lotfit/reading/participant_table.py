"""Join a table of participants, such as Prolific's, to their responses."""

from collections.abc import Collection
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
from lotfit.reading.roles import Roles
from lotfit.reading.sheet import Sheet, repeated_rows
from lotfit.specs.platforms import EXPIRED
from lotfit.text import counted, listed, natural_key, quoted


def read_people(source: Table, responses: Sheet) -> Sheet:
    """The ids stand under the same header as in the responses, or else under one of the usual names."""
    if not (ids := responses.by_role.get("participant")):
        raise InputError("--attributes describes people, but these data are counts or name no participants.")
    remedy = "Name its column of ids as in the responses, or `participant`."
    roles = Roles(["participant"], chosen={"participant": ids.header}, remedy=remedy)
    return roles.assign(read_table(source, "The DataFrame of attributes", roles))


def with_attributes(
    table: ResponseTable, people: Sheet, source: Table, revoked: Collection[str]
) -> tuple[ResponseTable, list[str]]:
    """Return the table with each participant's attributes, and notes, which do not name the `revoked`."""
    responded = set(table.participants)
    described = set(people.by_role["participant"].values) - {"", *revoked}
    has_responded = people.by_role["participant"].where(responded.__contains__)
    sheet = people.take(has_responded & ~repeated_rows(people.columns))
    ids = sheet.by_role["participant"]
    if not len(sheet):
        some = f"{listed(sorted(described), 3) or 'empty'}, and theirs are {listed(table.participants, 3)}"
        raise InputError(f"No participant is in both {people.name} and the responses. Its ids are {some}.")
    for row in np.flatnonzero(repeated_rows([ids]))[:1]:
        raise InputError(
            f"{sheet.name} describes {quoted(ids.at(row))} in two ways, in "
            f"{sheet.place((ids.keys == ids.keys[row]).argmax())} and {sheet.place(row)}. Delete one."
        )
    sheet.check_storable()
    others = {
        at: replace(column, values=["" if text == EXPIRED else text for text in column.values])
        for at, column in sheet.spare.items()
    }
    columns = {name: join_attribute([column]) for name, column in name_attributes(sheet.name, others).items()}
    check_shape(NAME, len(table.rows), len(table.attributes.columns) + len(columns))
    prefix = "attributes" if isinstance(source, pd.DataFrame) else file_stem(Path(source))
    renamed = {name: f"{prefix}.{name}" for name in columns if name in table.attributes}
    by_person = pd.DataFrame(columns, index=range(len(sheet))).set_axis(ids.texts).reindex(table.participants)
    added = by_person.rename(columns=renamed).take(table.rows["participant"]).set_axis(table.rows.index)
    attributes = pd.concat([table.attributes, added], axis=1)
    if not attributes.columns.is_unique:
        twice = attributes.columns[attributes.columns.duplicated()][0]
        raise InputError(f"The responses and {sheet.name} both have a column {quoted(twice)}. Rename one.")
    groups = {
        f"with responses but no row in {sheet.name}, whose attributes are missing": responded - described,
        f"in {sheet.name} but with no responses": described - responded,
    }
    notes = [
        f"{counted(len(group), 'participant')} {description}: {listed(sorted(group, key=natural_key), 10)}."
        for description, group in groups.items()
        if group
    ]
    if renamed:
        notes.append(f"The responses have columns of these names, so they are {listed(renamed.values())}.")
    return replace(table, attributes=attributes), notes
