"""`lotfit db`: commands for a store's administrator."""

import getpass
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lotfit.cli.options import Json
from lotfit.cli.output import print_json, say, working
from lotfit.cli.plain import visible
from lotfit.errors import InputError

if TYPE_CHECKING:
    from lotfit.store.database import Database

app = typer.Typer(
    help="Upgrade, back up, restore and compact the store, and say who may use it.", no_args_is_help=True
)


@app.command()
def upgrade() -> None:
    """Create the store's tables, or migrate them to this version of lotfit."""
    from lotfit.local.servers import Servers
    from lotfit.store.admin import schema

    servers = Servers.configured()
    database = servers.open()
    with working("Migrating"):
        before = servers.upgrade(database)
    if before is None:
        say(f"Created the store, with schema {schema.HEAD}, in the {database!r}.")
    elif before == schema.HEAD:
        say(f"The store's schema ({before}) is up to date.")
    else:
        say(f"Migrated the store from schema {before} to {schema.HEAD}.")


@app.command()
def roles(as_json: Json = False) -> None:
    """Make the reader, member and worker roles, and list the logins that have each."""
    from lotfit.store.admin.logins import make_roles

    holders = make_roles(_lab_database())
    if as_json:
        print_json([{"role": role, "logins": logins} for role, logins in holders.items()])
        return
    for role, logins in holders.items():
        print(visible(f"{role}: {', '.join(logins) or 'nobody yet'}"))


@app.command()
def user(
    name: Annotated[
        str, typer.Argument(help="The login's name, which is recorded as the owner of its work.")
    ],
    role: Annotated[
        Literal["reader", "member", "worker", "none"],
        typer.Option(help="What it may do; none takes that away."),
    ],
    new_password: Annotated[
        bool, typer.Option("--new-password", help="Ask for a password even if the login exists.")
    ] = False,
) -> None:
    """Add a login, or change its role. The password is asked for, or read from standard input."""
    from lotfit.store.admin.logins import set_login

    set_login(_lab_database(), name, None if role == "none" else role, _ask_password, new_password)
    say(f"{name!r} has no role in this store." if role == "none" else f"{name!r} is a {role} of this store.")


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file, such as lab.zip.")]) -> None:
    """Write all datasets, jobs and results to one file, while work goes on."""
    from lotfit.store.admin.backup import back_up

    database = _open()
    with working("Backing up"):
        manifest = back_up(database, file)
    say(f"Backed up {manifest.describe()} to {file}.")


@app.command()
def restore(file: Annotated[Path, typer.Argument(help="A file that `lotfit db backup` wrote.")]) -> None:
    """Load a backup into an empty store, all or nothing. Its unfinished jobs then go on."""
    from lotfit.store.admin import restore
    from lotfit.store.admin.archive import open_archive

    with open_archive(file) as archive:
        database = _open()
        with working("Restoring"):
            restore.restore(database, archive)
    say(f"Restored {archive.manifest.describe()} into the {database!r}.")


@app.command()
def compact() -> None:
    """Give the space of deleted jobs and datasets back to the disk."""
    from lotfit.local.servers import Servers

    servers = Servers.configured()
    database = servers.connect()
    with working("Compacting"):
        before, after, skipped = servers.compact(database)
    say(f"The database took {before / 1e6:,.0f} MB, and now takes {after / 1e6:,.0f} MB.")
    if skipped:
        say(f"These tables were in use, or there was no room to rewrite them: {', '.join(skipped)}.")


def _open() -> "Database":
    from lotfit.local.servers import Servers

    return Servers.configured().open()


def _lab_database() -> "Database":
    from lotfit.local.servers import Servers

    if (servers := Servers.configured()).stack:
        raise InputError("A private store has one user. Set LOTFIT_DATABASE_URL to a lab's database.")
    return servers.open()


def _ask_password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    password = getpass.getpass("Password for the login: ")
    if password != getpass.getpass("Again: "):
        raise InputError("The two passwords differ.")
    return password
