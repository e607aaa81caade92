"""Bulk loading with COPY, using the column types of the table definitions."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from psycopg import sql
from sqlalchemy import Table
from sqlalchemy.dialects import postgresql

from lotfit.store.database import Connection
from lotfit.store.packing import float_array_bytes

NULL = r"\N"
_ESCAPES = str.maketrans({"\\": "\\\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"})
_FLOAT_ARRAY = "double precision[]"


def _statement(table: Table, names: Iterable[str], options: str = "") -> sql.Composed:
    columns = sql.SQL(", ").join(map(sql.Identifier, names))
    return sql.SQL("COPY {} ({}) FROM STDIN " + options).format(
        sql.Identifier(str(table.schema), table.name), columns
    )


def _cell(value: Any, kind: str) -> Any:
    if value is None or isinstance(value, float) and math.isnan(value):
        return None
    return float_array_bytes(value) if kind == _FLOAT_ARRAY else value


def copy_records(
    connection: Connection, table: Table, records: Sequence[Mapping[str, Any]], **shared: Any
) -> None:
    """Load records that have the same keys, each with the `shared` values too. NaN becomes NULL."""
    if not records:
        return
    names = [*shared, *records[0]]
    kinds = [table.c[name].type.compile(postgresql.dialect()).lower() for name in names]
    with connection.cursor().copy(_statement(table, names, "(FORMAT binary)")) as copy:
        copy.set_types(["bytea" if kind == _FLOAT_ARRAY else kind for kind in kinds])
        for record in records:
            values = {**shared, **record}
            copy.write_row([_cell(values[name], kind) for name, kind in zip(names, kinds, strict=True)])


def escaped(text: str) -> str:
    return text.translate(_ESCAPES)


def copy_text(connection: Connection, table: Table, chunks: Iterable[Mapping[str, Iterable[str]]]) -> None:
    """Load many rows quickly. Each chunk maps columns to their values, already in COPY's text form."""
    for columns in chunks:
        with connection.cursor().copy(_statement(table, columns)) as copy:
            copy.write("\n".join(map("\t".join, zip(*columns.values(), strict=False))) + "\n")
