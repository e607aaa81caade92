"""What a store holds, in forms that two stores can be compared by."""

import hashlib
import json

import psycopg
from psycopg import sql

_COLUMNS = """
SELECT table_name::text, array_agg(column_name::text ORDER BY ordinal_position)
FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
WHERE table_schema = %s AND table_type = %s AND table_name <> ALL (%s)
GROUP BY table_name ORDER BY table_name
"""
_CHANGING = ["worker", "workers", "usage"]


def execute(url, statement, arguments=None):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, arguments)
        return cursor.fetchall() if cursor.description else None


def table_rows(url):
    """Every row of every table in PostgreSQL's binary form, which a backup's text has no part in."""
    found = {}
    with psycopg.connect(url) as connection:
        for name, _ in connection.execute(_COLUMNS, ["lotfit_private", "BASE TABLE", _CHANGING]).fetchall():
            query = sql.SQL("SELECT record_send(each_row) FROM lotfit_private.{} AS each_row")
            found[name] = sorted(row for (row,) in connection.execute(query.format(sql.Identifier(name))))
    return found


def table_columns(url):
    return dict(execute(url, _COLUMNS, ["lotfit_private", "BASE TABLE", ["alembic_version"]]))


def view_columns(url):
    return dict(execute(url, _COLUMNS, ["public", "VIEW", _CHANGING]))


def view_rows(url, view, columns):
    """Numbers count to 9 digits, since a view's sums may be taken in any order."""
    query = sql.SQL("SELECT jsonb_build_array({})::text FROM public.{}").format(
        sql.SQL(", ").join(map(sql.Identifier, columns)), sql.Identifier(view)
    )
    with psycopg.connect(url, options="-c TimeZone=UTC") as connection:
        texts = [text for (text,) in connection.execute(query)]
    return [json.loads(text, parse_float=lambda x: f"{float(x):.9g}") for text in texts]


def view_digest(url, view, columns):
    rows = sorted(map(json.dumps, view_rows(url, view, columns)))
    return {"rows": len(rows), "sha256": hashlib.sha256("\n".join(rows).encode()).hexdigest()}
