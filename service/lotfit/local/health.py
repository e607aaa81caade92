"""Check whether a store can run jobs, and say how to fix each problem. Nothing here starts a server."""

import shlex
import time
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Any

from lotfit.errors import InputError, LotfitError, StoreError
from lotfit.local.servers import Servers
from lotfit.store.admin import disk_use, schema
from lotfit.store.database import DISK_FULL, Database
from lotfit.store.queue import attempts, broker
from lotfit.store.queue.requests import queued_versions
from lotfit.store.queue.workers import describe_broken, live_workers
from lotfit.version import ALGORITHM_VERSION

_START = "Run `lotfit up`."


@dataclass(frozen=True)
class Check:
    """The result of checking one part of the store. `ok` is None if that part could not be checked."""

    name: str
    ok: bool | None
    message: str


@dataclass(frozen=True)
class Health:
    """The results of all the checks.

    `processes` is the `Stack.status()` of a private store, and is empty for a lab's servers.
    """

    checks: list[Check]
    workers: list[dict[str, Any]]
    processes: dict[str, Any]

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks)

    def as_dict(self) -> dict[str, Any]:
        checks = [asdict(check) for check in self.checks]
        return {"ok": self.ok, "checks": checks, **self.processes, "workers": self.workers}


def examine(servers: Servers, patience: float = 0) -> Health:
    """Check the database, schema, broker and workers.

    If a private store's worker has not registered yet, wait up to `patience` seconds for it.
    """
    deadline = time.monotonic() + patience
    while True:
        health = _Examination(servers).run()
        starting = any("worker" not in worker for worker in health.workers)
        if not (starting and all(check.ok for check in health.checks[:2])) or time.monotonic() >= deadline:
            return health
        time.sleep(0.2)


class _Examination:
    def __init__(self, servers: Servers) -> None:
        self._servers = servers
        self._private = servers.stack.status() if servers.stack else {}
        self._live: list[dict[str, Any]] = []
        self._waiting: set[int] = set()
        self._lacks_room = servers.disk_is_full()

    def run(self) -> Health:
        database, revision = self._check_store()
        if self._lacks_room:
            database = Check("database", False, DISK_FULL)
        is_usable = database.ok and revision.ok
        workers = self._check_workers() if is_usable else Check("workers", None, "Not checked.")
        checks = [database, revision, self._check_broker(), workers]
        if not self._private:
            return Health(checks, self._live, {})
        by_pid = {worker["pid"]: worker for worker in self._live}
        own = [by_pid.get(worker["pid"], {}) | worker for worker in self._private["workers"]]
        return Health(checks, own, self._private)

    def _check_store(self) -> tuple[Check, Check]:
        unknown = Check("schema", None, "Not checked.")
        if self._private and not self._private["postgres"]["pid"]:
            stopped = f"The private PostgreSQL in {self._private['home']} is not running. {_START}"
            return Check("database", False, stopped), unknown
        try:
            with closing(Database(self._servers.database_url)) as database:
                login, version = database.login_and_version()
                reached = f"PostgreSQL {version}, {database!r}, as {login}."
                return Check("database", True, reached), self._check_schema(database)
        except InputError as error:
            return Check("database", False, f"{error} Correct LOTFIT_DATABASE_URL."), unknown
        except StoreError as error:
            cause = str(error).removesuffix(" Run `lotfit status`.")
            remedy = self._restart("postgres") or "Check LOTFIT_DATABASE_URL, and that the server is running."
            return Check("database", False, f"{cause} {remedy}"), unknown

    def _check_schema(self, database: Database) -> Check:
        try:
            revision = schema.current_revision(database)
            if self._private and schema.is_behind(revision):
                return Check("schema", False, f"The store is not yet at revision {schema.HEAD}. {_START}")
            if problem := schema.problem_with(revision):
                return Check("schema", False, problem)
            self._live = [worker._asdict() for worker in live_workers(database)]
            self._waiting = queued_versions(database)
            self._lacks_room |= attempts.any_without_room(database) or not disk_use.has_room(database)
        except StoreError as error:
            return Check("schema", False, str(error))
        for worker in self._live:
            worker["heartbeat_at"] = worker["heartbeat_at"].isoformat()
        if self._private:
            # A killed worker stays listed as live for some seconds, so keep only the current process.
            pids = [worker["pid"] for worker in self._private["workers"]]
            self._live = [worker for worker in self._live if worker["pid"] in pids]
        return Check("schema", True, f"Revision {revision}.")

    def _check_broker(self) -> Check:
        if self._private and not self._private["redis"]["pid"]:
            return Check("broker", False, f"The private Redis is not running. {_START}")
        remedy = self._restart("redis") or "Check LOTFIT_BROKER_URL, and that Redis is running."
        try:
            place = self._servers.broker_url and broker.ping(self._servers.broker_url)
        except LotfitError as error:
            return Check("broker", False, f"{error} {remedy}")
        if hosts := sorted({worker["host"] for worker in self._live if not worker["reaches_broker"]}):
            return Check("broker", False, f"Workers on {', '.join(hosts)} cannot reach Redis. {remedy}")
        if place:
            return Check("broker", True, f"Redis at {place}.")
        if self._live:
            return Check("broker", True, "No worker reports trouble with Redis.")
        return Check(
            "broker", None, "Not checked: LOTFIT_BROKER_URL is not set, and no worker reports on it."
        )

    def _check_workers(self) -> Check:
        if not self._live:
            return Check("workers", False, f"No worker is alive, so jobs wait. {self._how_to_get_a_worker()}")
        if broken := [worker["host"] for worker in self._live if not worker["processes"]]:
            return Check("workers", False, f"{describe_broken(broken)} {self._restart('worker')}".strip())
        versions = {worker["algorithm_version"] for worker in self._live}
        if ALGORITHM_VERSION not in versions:
            remedy = self._restart("worker") or "Install the same release of lotfit here and on the workers."
            cause = f"No worker has this lotfit's algorithm version ({ALGORITHM_VERSION}), so its jobs wait."
            return Check("workers", False, f"{cause} {remedy}")
        if stranded := ", ".join(map(str, sorted(self._waiting - versions))):
            cause = f"Jobs of algorithm version {stranded} are queued, and no worker has that version."
            return Check(
                "workers", False, f"{cause} Run a worker of their release, or cancel them and ask again."
            )
        hosts = ", ".join(sorted({worker["host"] for worker in self._live}))
        processes = sum(worker["processes"] for worker in self._live)
        return Check("workers", True, f"{len(self._live)} alive, with {processes} process(es), on {hosts}.")

    def _how_to_get_a_worker(self) -> str:
        if not self._private:
            return "Start one with `lotfit worker`."
        return self._restart("worker") if self._private["workers"] else "Run `lotfit up --processes 2`."

    def _restart(self, role: str) -> str:
        """Return the advice for a private process that runs but does not work, or "" for a lab's servers."""
        if not self._private:
            return ""
        log = (self._private["workers"][0] if role == "worker" else self._private[role])["log"]
        return f"Run `lotfit down` and `lotfit up`. If that does not help, see {shlex.quote(log)}."
