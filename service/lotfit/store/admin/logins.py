"""Who may use a store."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psycopg
from psycopg import sql

from lotfit.errors import InputError, StoreError
from lotfit.store import names
from lotfit.store.admin import roles, schema
from lotfit.store.database import Connection, Database

# From PostgreSQL 16 on, a role's creator is listed as a member without having its rights. The test for USAGE
# leaves such members out.
_HOLDERS = """
SELECT DISTINCT pg_get_userbyid(member)::text FROM pg_auth_members
WHERE pg_get_userbyid(roleid)::text = %s AND pg_has_role(member, roleid, 'USAGE') ORDER BY 1
"""

_KNOWN = """
SELECT rolcanlogin, pg_has_role(pg_roles.oid, nspowner, 'MEMBER') AS is_administrator
FROM pg_roles, pg_namespace WHERE rolname::text = %s AND nspname = 'lotfit_private'
"""


def make_roles(database: Database) -> dict[str, list[str]]:
    """Make or refresh the roles, and return the logins that hold each."""
    with _with_roles(database) as connection:
        return {role: _holders(connection, role) for role in roles.names(connection).values()}


def set_login(
    database: Database,
    name: str,
    kind: str | None,
    ask_password: Callable[[], str],
    new_password: bool = False,
) -> None:
    """Give a login the role `kind` (None for no role) and revoke the others, creating the login if needed.

    An existing login keeps its password unless `new_password` is set.
    """
    if not names.is_valid(name) or len(name.encode()) > roles.MAX_NAME_BYTES or set(name) & set(":=;"):
        raise InputError(f"A login's name is 1 to {roles.MAX_NAME_BYTES} bytes of text, without :, = or ;.")
    with _with_roles(database) as connection:
        exists = _exists(connection, name)
    if not exists and kind is None:
        raise InputError(f"There is no login named {name!r}. `lotfit db roles` lists them.")
    # Ask between the two transactions, so that no lock is held while somebody types.
    password = ask_password() if new_password or not exists else None
    login = sql.Identifier(name)
    with _with_roles(database) as connection:
        if not _exists(connection, name):
            connection.execute(sql.SQL("CREATE ROLE {} LOGIN").format(login))
        if password is not None:
            _set_password(connection, name, password)
        for role_kind, role in roles.names(connection).items():
            change = sql.SQL("GRANT {} TO {}" if role_kind == kind else "REVOKE {} FROM {}")
            connection.execute(change.format(sql.Identifier(role), login))
            if role_kind != kind and name in _holders(connection, role):
                raise StoreError(
                    f"Another administrator gave {name!r} the role {role!r}, and must revoke it."
                )


@contextmanager
def _with_roles(database: Database) -> Iterator[Connection]:
    with schema.administration(database, "say who may use it") as transaction:
        connection = schema.driver(transaction)
        if problem := schema.problem_with(schema.read_revision(connection)):
            raise StoreError(problem)
        # Act as the caller again, who may be allowed to create roles when the store's owner is not.
        connection.execute("SET LOCAL ROLE NONE")
        try:
            roles.create(connection)
            yield connection
        except psycopg.errors.InsufficientPrivilege as error:
            raise StoreError(
                f"PostgreSQL refused: {error.diag.message_primary}. "
                "Use a superuser, or an owner with CREATEROLE."
            ) from None


def _exists(connection: Connection, name: str) -> bool:
    if (found := connection.execute(_KNOWN, [name]).fetchone()) is None:
        return False
    can_log_in, is_administrator = found
    if is_administrator:
        raise InputError(f"{name!r} is an administrator of the store, whom no role limits.")
    if not can_log_in:
        raise InputError(f"{name!r} is a role that cannot log in. Choose another name.")
    return True


def _holders(connection: Connection, role: str) -> list[str]:
    return [name for (name,) in connection.execute(_HOLDERS, [role])]


def _set_password(connection: Connection, name: str, password: str) -> None:
    if not password or not password.isprintable():
        raise InputError("The password is empty, or has unprintable characters.")
    # Hashed here, so that the server's log can never hold it.
    hashed = connection.pgconn.encrypt_password(password.encode(), name.encode(), b"scram-sha-256").decode()
    connection.execute(sql.SQL("ALTER ROLE {} PASSWORD {}").format(sql.Identifier(name), hashed))
