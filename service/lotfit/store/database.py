"""Connections to PostgreSQL, with its errors put in users' terms."""

import errno
import os
import re
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.rows import namedtuple_row

from lotfit.errors import InputError, StoreError

Connection = psycopg.Connection[Any]
# The error that a connection raises when it is used outside `translated_errors`.
DriverError = psycopg.Error
Arguments = Sequence[Any] | Mapping[str, Any] | None

# Keep-alives let either side notice a machine that has vanished.
_CONNECTION_DEFAULTS = {
    "application_name": "lotfit",
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
}
_MOST_IDLE = 2


class UnreachableError(StoreError):
    """The connection failed, or was lost. Trying again later may work."""


DISK_FULL = (
    "The store's disk is full, so jobs wait until there is room. Free some space on it, or remove what you "
    "no longer need with `lotfit delete`, and then run `lotfit db compact`."
)


def is_disk_full(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    # PostgreSQL has no code of its own for a quota.
    is_over_quota = isinstance(error, psycopg.InternalError) and "quota exceeded" in str(error)
    return is_over_quota or isinstance(error, psycopg.errors.DiskFull)


@contextmanager
def with_named_rows(connection: Connection) -> Iterator[None]:
    usual = connection.row_factory
    connection.row_factory = namedtuple_row
    try:
        yield
    finally:
        connection.row_factory = usual


def _may_hold_password(key: str, value: str) -> bool:
    """Return whether a malformed URL may have put the password into this part, which errors would quote."""
    if key in ("password", "sslpassword"):
        return False
    if key == "port":
        return not re.fullmatch(r"\d{0,5}(,\d{0,5})*", value)
    is_path = key == "host" and value.startswith("/")
    separators = "" if is_path else {"host": "@=; ", "dbname": "@=", "user": ":=;"}.get(key, "")
    return any(mark in value for mark in separators) or bool(re.search("(?i)(password|pwd) ?=", value))


def _parse(url: str) -> dict[str, Any]:
    # Use a fixed message. The parser's own would quote the password, and so would a connection error if part
    # of the password had been taken for the host.
    refusal = InputError(
        "The database URL is malformed. It should read postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "with any @, :, /, ? or % in the password percent-encoded."
    )
    try:
        parts = conninfo_to_dict(re.sub(r"^postgresql\+\w+:", "postgresql:", url.strip()))
    except (psycopg.Error, ValueError):
        raise refusal from None
    if any(_may_hold_password(key, str(value)) for key, value in parts.items()):
        raise refusal
    return {**_CONNECTION_DEFAULTS, **parts, "client_encoding": "utf8"}


def without_password(url: str) -> str:
    return make_conninfo(**{key: value for key, value in _parse(url).items() if "password" not in key})


class Database:
    """`disk_is_full` helps to explain a lost connection, if the server's disk can be seen from here."""

    def __init__(self, url: str, disk_is_full: Callable[[], bool] = lambda: False) -> None:
        parts = _parse(url)
        self._parts = parts
        self._disk_is_full = disk_is_full
        # It is given each connection before that is used, and may refuse by raising an error.
        self.admit: Callable[[Connection], None] = lambda _: None
        # By process, since a forked child must neither use nor close its parent's.
        self._idle: defaultdict[int, list[Connection]] = defaultdict(list)
        weakref.finalize(self, _close, self._idle)

    def __repr__(self) -> str:
        place = self._parts.get("host", "localhost")
        return f"database {self._parts.get('dbname', '')!r} at {place}"

    def close(self) -> None:
        _close(self._idle)

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """Lend a pooled connection that commits each statement. Rows are named tuples."""
        idle = self._idle[os.getpid()]
        connection = next(filter(answers, _taken_from(idle)), None) or self.session()
        try:
            with self.translated_errors():
                self.admit(connection)
                yield connection
        finally:
            if (
                connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
                and len(idle) < _MOST_IDLE
            ):
                idle.append(connection)
            else:
                connection.close()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self.connection() as connection, connection.transaction():
            yield connection

    def session(self) -> Connection:
        """Open an unpooled connection, which the caller must close. Its locks and settings end with it."""
        with self.translated_errors():
            return psycopg.connect(**self._parts, autocommit=True, row_factory=namedtuple_row)

    def rows(self, query: Any, arguments: Arguments = None) -> list[Any]:
        with self.connection() as connection:
            return connection.execute(query, arguments, binary=True).fetchall()

    def row(self, query: Any, arguments: Arguments = None) -> Any:
        return next(iter(self.rows(query, arguments)), None)

    def login_and_version(self) -> tuple[str, str]:
        """Return who is logged in, and the server's version. Raises StoreError if it cannot be reached."""
        login, version = self.row("SELECT session_user::text, current_setting('server_version')")
        return login, version.split()[0]

    @contextmanager
    def translated_errors(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise self._translate(error) from None

    def _translate(self, error: Any) -> StoreError:
        message = " ".join((error.diag.message_primary or str(error).partition("\n")[0]).split())
        code = error.sqlstate or ""
        if is_disk_full(error):
            return StoreError(DISK_FULL)
        if isinstance(error, psycopg.errors.RaiseException):
            return StoreError(message)
        if isinstance(error, psycopg.errors.InsufficientPrivilege):
            return StoreError(f"Your database role may not do this: {message.rstrip('.')}.")
        is_silent = not code and isinstance(error, psycopg.OperationalError)
        if is_silent or code.startswith(("08", "57P", "25P03")):
            advice = DISK_FULL if self._disk_is_full() else "Run `lotfit status`."
            return UnreachableError(f"Cannot reach the {self!r}: {message.rstrip('.')}. {advice}")
        return StoreError(f"PostgreSQL refused: {message.rstrip('.')}.")


def answers(connection: Connection) -> bool:
    try:
        connection.execute("")
    except psycopg.Error:
        return False
    return True


def _taken_from(idle: list[Connection]) -> Iterator[Connection]:
    """Other threads may take from the list too."""
    with suppress(IndexError):
        while True:
            yield idle.pop()


def _close(idle: Mapping[int, list[Connection]]) -> None:
    for connection in _taken_from(idle[os.getpid()]):
        connection.close()
