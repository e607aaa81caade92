"""Commands that run the servers and workers."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from lotfit.cli import database
from lotfit.cli.options import Json
from lotfit.cli.output import print_json, say, working
from lotfit.cli.plain import visible
from lotfit.errors import InputError, StoreError

if TYPE_CHECKING:
    from lotfit.local.stack import Stack

_PANEL = "Servers"
_VERDICTS = {True: "ok", False: "FAILED", None: "unknown"}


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
    from lotfit.local.health import examine
    from lotfit.local.servers import Servers
    from lotfit.store.database import DISK_FULL

    stack, servers = _private_stack(), Servers.configured()
    started = stack.start(processes)
    with working("Starting the worker"):
        servers.connect().close()
        workers = examine(servers, patience=60).workers
    if servers.disk_is_full():
        raise StoreError(DISK_FULL)
    for worker in workers:
        if "worker" not in worker:
            raise StoreError(f"The servers are running, but the worker did not start. See {worker['log']}.")
    if not started:
        say(f"The private store in {stack.home} is running.")


def down() -> None:
    """Stop the private servers and workers. The data stay, and unfinished jobs resume at the next start."""
    stack = _private_stack()
    say(f"Stopped the private store in {stack.home}." if stack.stop() else f"Nothing runs in {stack.home}.")


def status(as_json: Json = False) -> None:
    """Check the database, schema, broker and workers, and say how to fix each. Starts nothing."""
    from lotfit.local.health import examine
    from lotfit.local.servers import Servers

    health = examine(Servers.configured(), patience=10)
    if as_json:
        print_json(health.as_dict())
    else:
        for check in health.checks:
            print(f"{check.name:<10}{_VERDICTS[check.ok]:<9}{visible(check.message)}")
        if health.processes:
            print(f"\nThe private store's URL: {health.processes['database_url']}")
    if not health.ok:
        raise typer.Exit(1)


def worker(
    processes: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Tasks to run at once. Default: one for each core.")
    ] = None,
) -> None:
    """Run jobs from a lab's servers until stopped. Needs LOTFIT_DATABASE_URL and LOTFIT_BROKER_URL."""
    from lotfit.specs.environment import Environment, usable_cores
    from lotfit.store.queue.broker import check_broker_url

    environment = Environment.read()
    if environment.broker_url:
        check_broker_url(environment.broker_url.get_secret_value())
    count = processes or environment.worker_processes or usable_cores()
    # Replacing this process lets a scheduler's signals reach the worker itself.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "lotfit_workers", "--processes", str(count)])


def _private_stack() -> "Stack":
    from lotfit.local.servers import Servers

    if stack := Servers.configured().stack:
        return stack
    raise InputError(
        "LOTFIT_DATABASE_URL names a lab's servers, which lotfit does not start or stop. "
        "Unset it to use the private store, or run `lotfit worker` to add a worker."
    )
