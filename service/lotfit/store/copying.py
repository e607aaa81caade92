"""Bulk loading of the private tables, with COPY."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from psycopg import postgres, sql

from lotfit.store.database import Connection
from lotfit.store.packing import float_array_bytes

NULL = r"\N"
_ESCAPES = str.maketrans({"\\": "\\\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"})
_FLOAT_ARRAY = postgres.types["float8"].array_oid
_TYPES = (
    "SELECT attname::text, atttypid FROM pg_attribute WHERE attrelid = ('lotfit_private.' || %s)::regclass"
)


def _statement(table: str, names: Iterable[str], options: str = "") -> sql.Composed:
    columns = sql.SQL(", ").join(map(sql.Identifier, names))
    private = sql.Identifier("lotfit_private", table)
    return sql.SQL("COPY {} ({}) FROM STDIN " + options).format(private, columns)


def _cell(value: Any, kind: int) -> Any:
    if value is None or isinstance(value, float) and math.isnan(value):
        return None
    return float_array_bytes(value) if kind == _FLOAT_ARRAY else value


def copy_records(
    connection: Connection, table: str, records: Sequence[Mapping[str, Any]], **shared: Any
) -> None:
    """Load records that have the same keys, each with the `shared` values too. NaN becomes NULL."""
    if not records:
        return
    types = dict(connection.execute(_TYPES, [table]).fetchall())
    kinds = {name: types[name] for name in [*shared, *records[0]]}
    with connection.cursor().copy(_statement(table, kinds, "(FORMAT binary)")) as copy:
        copy.set_types(["bytea" if kind == _FLOAT_ARRAY else kind for kind in kinds.values()])
        for record in records:
            values = {**shared, **record}
            copy.write_row([_cell(values[name], kind) for name, kind in kinds.items()])


def escaped(text: str) -> str:
    return text.translate(_ESCAPES)


def copy_text(connection: Connection, table: str, chunks: Iterable[Mapping[str, Iterable[str]]]) -> None:
    """Load many rows quickly. Each chunk maps columns to their values, already in COPY's text form."""
    for columns in chunks:
        with connection.cursor().copy(_statement(table, columns)) as copy:
            copy.write("\n".join(map("\t".join, zip(*columns.values(), strict=False))) + "\n")
