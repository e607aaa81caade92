"""Users' own queries, which can only read."""

from typing import Any

import pandas as pd
import psycopg
from psycopg.rows import tuple_row
from psycopg.types.numeric import FloatLoader

from lotfit.errors import InputError
from lotfit.store.database import Arguments, Database

# A superuser can write files even in a read-only transaction, so switch to a role that can only read.
_STEP_DOWN = (
    "SELECT set_config('role', 'pg_read_all_data', true) WHERE current_setting('is_superuser') = 'on'"
)

_ATTEMPTS_TO_WRITE = (
    psycopg.errors.ReadOnlySqlTransaction,
    psycopg.errors.ActiveSqlTransaction,
    psycopg.errors.InvalidTransactionTermination,
)


def to_frame(cursor: psycopg.Cursor[Any]) -> pd.DataFrame:
    """Return a cursor's rows as a DataFrame. Integer arrays become tuples, so pandas can group by them."""
    columns = cursor.description or []
    frame = pd.DataFrame(cursor.fetchall() if columns else [], columns=range(len(columns)))
    for index, column in enumerate(columns):
        if column.type_display == "int4[]":
            frame[index] = frame[index].map(tuple, na_action="ignore")
        elif column.type_display == "float8" and frame[index].dtype != float:
            frame[index] = frame[index].astype(float)
    return frame.set_axis([column.name for column in columns], axis=1)


def read_frame(database: Database, query: str, arguments: Arguments = None) -> pd.DataFrame:
    """Run one of lotfit's own queries."""
    with database.connection() as connection:
        return to_frame(connection.cursor(row_factory=tuple_row).execute(query, arguments))


def run_read_only(database: Database, query: str, arguments: Arguments = None) -> pd.DataFrame:
    # Use a new connection and never commit, so that no setting made by the query can outlive it.
    session = database.session()
    with database.translated_errors():
        try:
            database.admit(session)
            session.adapters.register_loader("numeric", FloatLoader)
            session.execute("BEGIN READ ONLY")
            session.execute(_STEP_DOWN)
            # Preparing makes PostgreSQL refuse a second statement.
            return to_frame(session.cursor(row_factory=tuple_row).execute(query, arguments, prepare=True))
        except _ATTEMPTS_TO_WRITE as error:
            raise InputError(f"SQL through lotfit is read-only: {error.diag.message_primary}.") from None
        except (psycopg.ProgrammingError, psycopg.DataError, UnicodeError) as error:
            raise InputError(f"The query was refused: {str(error).splitlines()[0].rstrip('.')}.") from None
        finally:
            session.close()
