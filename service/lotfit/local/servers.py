"""Which servers to use: a lab's, or the user's private ones."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from lotfit.errors import InputError
from lotfit.local.passwords import SealedUrl, seal, unseal
from lotfit.specs.environment import Environment
from lotfit.store.admin import disk_use, schema
from lotfit.store.database import Database, without_password

if TYPE_CHECKING:
    from lotfit.local.stack import Stack

# The URLs that this process was given, by login. A child that has ended may have sent one of them back.
_given: dict[str, str] = {}


class Address(NamedTuple):
    """Where a store is, for another process: a private store's `home`, or else a lab's `url`.

    The URL has no password. If that was not in the environment, the whole URL comes `sealed` too.
    """

    home: Path | None
    url: str | None
    sealed: SealedUrl | None = None


@dataclass(frozen=True)
class Servers:
    """The URLs of a store's database and broker. Only workers need the broker.

    `stack` is the private stack, or None for a lab's servers.
    """

    database_url: str = field(repr=False)
    broker_url: str | None = field(repr=False)
    stack: "Stack | None" = None

    @classmethod
    def configured(cls, database_url: str | None = None, home: str | os.PathLike[str] | None = None) -> Self:
        """Choose the servers from the arguments, or else from the environment. Starts nothing."""
        environment = Environment.read()
        if database_url and home:
            raise InputError("Give a database URL or the home of a private store, not both.")
        broker_url = environment.broker_url.get_secret_value() if environment.broker_url else None
        if not database_url and not home and environment.database_url:
            database_url = environment.database_url.get_secret_value()
        if database_url:
            return cls(database_url, broker_url)
        if broker_url and not home:
            raise InputError("LOTFIT_BROKER_URL is set but LOTFIT_DATABASE_URL is not. Set both, or neither.")
        # Imported here, since users of a lab's servers need none of the code that runs private ones.
        from lotfit.local.stack import Stack

        stack = Stack(Path(home) if home else None)
        return cls(stack.database_url, stack.broker_url, stack)

    def address(self) -> Address:
        if self.stack:
            return Address(self.stack.home, None)
        is_inherited = self.database_url == _url_in_environment()
        sealed = None if is_inherited else seal(self.database_url)
        return Address(None, without_password(self.database_url), sealed)

    @classmethod
    def at(cls, address: Address) -> Self:
        """With no password from the sender or the environment, libpq looks in PGPASSWORD and ~/.pgpass."""
        if address.url is None:
            return cls.configured(home=address.home)
        known = [address.sealed and unseal(address.sealed), _given.get(address.url), _url_in_environment()]
        alike = (url for url in known if url and without_password(url) == address.url)
        return cls.configured(next(alike, address.url))

    def may_hold_data(self) -> bool:
        """False for a private store that has never been started. Starts nothing."""
        return self.stack is None or self.stack.exists()

    def open(self) -> Database:
        """Return the database, whatever its schema. A private stack is started first."""
        if self.stack:
            self.stack.start()
        return Database(self.database_url, self.disk_is_full)

    def connect(self) -> Database:
        """Return the database, after checking that its schema is current.

        A private store is migrated automatically. A lab's store with an older schema raises an error.
        """
        database = self.open()
        if self.stack and schema.is_behind(schema.current_revision(database)):
            self.upgrade(database)
        schema.require_current(database)
        database.admit = schema.require_unchanged
        _given[without_password(self.database_url)] = self.database_url
        return database

    def disk_is_full(self) -> bool:
        """Only a private store's disk can be seen from here. Workers report on a lab's."""
        return self.stack is not None and self.stack.disk.is_full()

    @contextmanager
    def deleting(self, database: Database) -> Iterator[None]:
        """Let the deletion in the block work on a private store's full disk, and then give its space back."""
        if self.stack is None:
            yield
            return
        if was_full := self.disk_is_full():
            self.stack.disk.release_all()
        with disk_use.log_kept_short(database):
            yield
        if was_full:
            self.compact(database)

    def compact(self, database: Database) -> disk_use.Compaction:
        if self.stack is None:
            return disk_use.compact(database)
        if self.disk_is_full():
            self.stack.disk.release_all()
        return disk_use.compact(database, self.stack.disk.free_bytes)

    def upgrade(self, database: Database) -> str | None:
        """Migrate to the newest schema, and return the revision that the store had."""
        before = schema.upgrade(database)
        if self.stack and before not in (None, schema.HEAD):
            # The running worker may be of the older lotfit, which takes no tasks from a migrated store.
            self.stack.restart_worker()
        return before


def _url_in_environment() -> str | None:
    url = Environment.read().database_url
    return url.get_secret_value() if url else None
