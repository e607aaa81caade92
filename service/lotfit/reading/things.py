"""Read a table of things: their names, and a column for each feature."""

import pandas as pd

from lotfit.errors import InputError
from lotfit.model.choices import YES_OR_NO
from lotfit.model.example_sets import BRACKETS, NAME_SEPARATOR
from lotfit.model.limits import MAX_DOMAIN, MIN_DOMAIN
from lotfit.model.universe import Universe
from lotfit.reading.attributes import UNNAMED, name_attributes
from lotfit.reading.choices import nearly_alike, stray_text
from lotfit.reading.files import read_table
from lotfit.reading.limits import MAX_ID_LENGTH, check_limit
from lotfit.reading.options import Options, Table
from lotfit.reading.roles import Roles
from lotfit.reading.sheet import Column, repeated_rows
from lotfit.reading.values import comparable, is_missing
from lotfit.text import as_number, quoted

MAX_FEATURES = 200
_ROLES = Roles(["name"], remedy="A table of things has the header name, and a column for each feature.")


def read_things(table: Table) -> tuple[list[list[str]], list[str]]:
    """Return the header and the rows, with the names first, and notes for the user."""
    sheet = _ROLES.assign(read_table(table, "The DataFrame of things", _ROLES))
    sheet.check_storable()
    names = sheet.by_role["name"]
    features = name_attributes(sheet.name, sheet.spare)
    check_limit(sheet.name, len(sheet), MAX_DOMAIN, "things")
    check_limit(sheet.name, len(features), MAX_FEATURES, "features")
    if len(sheet) < MIN_DOMAIN or not features:
        raise InputError(f"{sheet.name} needs two things or more, and a column for at least one feature.")
    sheet.parse_distinct(names, _check_name)
    if (twice := repeated_rows([Column.of("", [name.casefold() for name in names.texts])])).any():
        raise sheet.refusal(names, twice, "is listed twice")
    columns = [["name", *names.texts]]
    notes = []
    for header, column in features.items():
        if UNNAMED.fullmatch(column.header):
            raise InputError(f"{sheet.name} has a column with no header. Name the feature, or delete it.")
        others = [column.with_point(text) for text in column.values if not is_missing(text)]
        are_numbers = others and all(as_number(text) == as_number(text) for text in others)
        if (gaps := column.where(is_missing if are_numbers else lambda text: not text)).any():
            raise sheet.refusal(column, gaps, "is no value, but every thing needs one")
        columns.append([header, *(comparable(column.with_point(text)) for text in column.texts)])
        notes += nearly_alike(quoted(header), set(columns[-1][1:]))
        notes += [] if are_numbers else stray_text(f"The values of {quoted(header)}", set(columns[-1][1:]))
    return list(map(list, zip(*columns, strict=True))), notes


def as_frame(things: list[list[str]]) -> pd.DataFrame:
    """Undo `read_things`."""
    return pd.DataFrame(things[1:], columns=things[0])


def universe_of_things(table: Table) -> Universe:
    return Options.of(things=table).universe.of_dataset(0, YES_OR_NO, read_things(table)[0])


def _check_name(name: str) -> None:
    if not 0 < len(name) <= MAX_ID_LENGTH:
        raise ValueError(f"is no name of 1 to {MAX_ID_LENGTH} characters")
    if NAME_SEPARATOR.search(name) or name[0] + name[-1] in BRACKETS or name != name.strip("'\""):
        raise ValueError(
            "has a comma, a semicolon, a bar, or brackets or quotes around it, which a set needs"
        )
