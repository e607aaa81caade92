"""Commands that run the servers and workers."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from lotfit.cli import database
from lotfit.cli.options import Json
from lotfit.errors import InputError
from lotfit.messages import log

if TYPE_CHECKING:
    from lotfit.local.stack import Stack

_PANEL = "Servers"


def register(app: typer.Typer) -> None:
    for command in (up, down, status, worker):
        app.command(rich_help_panel=_PANEL)(command)
    app.add_typer(database.app, name="db", rich_help_panel=_PANEL)


def up(
    processes: Annotated[
        int | None, typer.Option(min=0, max=1024, help="Worker processes; 0 runs the servers alone.")
    ] = None,
) -> None:
    """Start the private PostgreSQL, Redis and workers. Other commands do so when they need them."""
    from lotfit.store.servers import Servers

    stack = _private_stack()
    if not stack.start(processes):
        log.info("The private store in %s is running.", stack.home)
    Servers.configured().connect().close()


def down() -> None:
    """Stop the private servers and workers. The data stay, and unfinished jobs resume at the next start."""
    stack = _private_stack()
    log.info("Stopped the private store in %s." if stack.stop() else "Nothing runs in %s.", stack.home)


def status(as_json: Json = False) -> None:
    """Check the database, schema, broker and workers, and say how to mend each. Starts nothing."""
    from lotfit.cli.output import print_json
    from lotfit.store.health import examine
    from lotfit.store.servers import Servers

    health = examine(Servers.configured())
    if as_json:
        print_json(health.as_dict())
    else:
        print(health.as_text())
    if not health.ok:
        raise typer.Exit(1)


def worker(
    processes: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Tasks to run at once. Default: one for each core.")
    ] = None,
) -> None:
    """Run jobs from a lab's servers until stopped. Needs LOTFIT_DATABASE_URL and LOTFIT_BROKER_URL."""
    from lotfit.settings import Environment

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = processes or Environment.read().worker_processes or cores
    # Replacing this process lets a scheduler's signals reach the worker itself.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "lotfit_workers", "--processes", str(count)])


def _private_stack() -> "Stack":
    from lotfit.store.servers import Servers

    if stack := Servers.configured().stack:
        return stack
    raise InputError(
        "LOTFIT_DATABASE_URL names a lab's servers, which lotfit does not start or stop. "
        "Unset it to use the private store, or run `lotfit worker` to add a worker."
    )
