"""Stores and logins for tests."""

import secrets
from contextlib import closing
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict

from lotfit.store.admin import schema
from lotfit.store.admin.archive import open_archive, use_portable_text
from lotfit.store.admin.backup import back_up
from lotfit.store.admin.logins import set_login
from lotfit.store.admin.restore import _load, restore
from lotfit.store.database import Database

FIXTURES = Path(__file__).with_name("fixtures")
NEWEST = max(FIXTURES.glob("*.zip"))


def restore_into(url, path=NEWEST):
    with closing(Database(url)) as database, open_archive(path) as archive:
        restore(database, archive)
    return url


def load_as_released(url, revision):
    """Make the store of a fixture, and leave it at its own schema."""
    with (
        closing(Database(url)) as database,
        open_archive(FIXTURES / f"{revision}.zip") as archive,
        schema.administration(database, "restore into it") as transaction,
    ):
        use_portable_text(schema.driver(transaction))
        schema.migrate(transaction, revision)
        _load(schema.driver(transaction), archive)
    return url


def back_up_to(url, path):
    with closing(Database(url)) as database:
        back_up(database, path)
    return path


def upgrade(url):
    with closing(Database(url)) as database:
        return schema.upgrade(database)


def database_name(url):
    return conninfo_to_dict(url)["dbname"]


def add_login(servers, url, kind):
    """Return the URL of a new login."""
    name, password = f"{kind}_{secrets.token_hex(4)}", secrets.token_hex(12)
    with closing(Database(url)) as database:
        set_login(database, name, kind, lambda: password)
    return servers.url(database_name(url), name, password)
