"""The register of live workers."""

import os
import socket
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from lotfit.store.database import Connection, Database
from lotfit.version import ALGORITHM_VERSION, VERSION

_REGISTER = """
WITH long_gone AS (DELETE FROM worker WHERE heartbeat_at < now() - interval '7 days' AND name <> %(name)s)
INSERT INTO worker
    (name, host, lotfit_version, pid, processes, algorithm_version, reaches_broker, heartbeat_at)
VALUES (%(name)s, %(host)s, %(version)s, %(pid)s, %(processes)s, %(algorithm)s, %(reaches)s, now())
ON CONFLICT (name) DO UPDATE
SET heartbeat_at = now(), reaches_broker = excluded.reaches_broker, processes = excluded.processes
"""


class LiveWorker(NamedTuple):
    """A row of the view `workers`. A worker whose processes die as they start has no `processes`."""

    worker: str
    host: str
    pid: int
    processes: int
    lotfit_version: str
    algorithm_version: int
    reaches_broker: bool
    heartbeat_at: datetime


def register(connection: Connection, name: str, processes: int, reaches_broker: bool) -> None:
    process = {"name": name, "host": socket.gethostname(), "pid": os.getpid(), "processes": processes}
    versions = {"version": VERSION, "algorithm": ALGORITHM_VERSION}
    connection.execute(_REGISTER, {**process, **versions, "reaches": reaches_broker})


def unregister(connection: Connection, name: str) -> None:
    """Remove a worker from the register. Its tasks see this at their next heartbeat, and stop."""
    connection.execute("DELETE FROM lotfit_private.worker WHERE name = %s", [name])


def live_workers(database: Database) -> list[LiveWorker]:
    query = f"SELECT {', '.join(LiveWorker._fields)} FROM public.workers ORDER BY worker"
    return [LiveWorker(*row) for row in database.rows(query)]


def describe_broken(hosts: Iterable[str]) -> str:
    return (
        f"The processes of the worker on {', '.join(sorted(set(hosts)))} die as they start, so it computes "
        "nothing. Its log has the cause, which is usually a damaged installation or too little memory."
    )
