"""One user's private PostgreSQL, Redis and worker."""

import logging
import os
import shutil
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from lotfit.errors import InputError, StoreError
from lotfit.local.cluster import ensure_cluster, remove_cluster
from lotfit.local.disk import Disk
from lotfit.local.launchers import make_socket_folder
from lotfit.local.layout import Layout, Role, data_folder, make_passable
from lotfit.local.logs import failure, open_log
from lotfit.local.polling import is_free, locked, wait_until
from lotfit.local.processes import halt, recorded
from lotfit.local.programs import find_redis
from lotfit.local.readiness import is_ready, wait_until_ready
from lotfit.local.records import Plan, State
from lotfit.specs.environment import Environment, usable_cores

_MOST_DEFAULT_PROCESSES = 8
_STOPPING_ORDER: tuple[Role, ...] = ("supervisor", "worker", "redis", "postgres")


class Stack:
    """The servers under one home: `home`, else LOTFIT_HOME, else the user's data folder."""

    def __init__(self, home: Path | None = None) -> None:
        self.home = Path(home or Environment.read().home or data_folder()).expanduser().resolve()
        self._layout = Layout(self.home)
        self.disk = Disk(self._layout.cluster)

    @property
    def database_url(self) -> str:
        return self._layout.database_url

    @property
    def broker_url(self) -> str:
        return self._layout.broker_url

    def exists(self) -> bool:
        """Whether the store has ever been started."""
        return os.path.lexists(self._layout.cluster)

    def start(self, worker_processes: int | None = None) -> bool:
        """Start whatever is not running, detached from this process. True if this call started the stack.

        `worker_processes` sets the number of worker processes: 0 runs the servers alone, and None keeps the
        current number, or takes the default if the stack is down.
        """
        if worker_processes is not None and worker_processes < 0:
            raise InputError(f"The number of worker processes cannot be {worker_processes}.")
        with self._explaining_errors():
            if is_ready(self._layout, worker_processes):
                return False
            self.disk.make_room_to_start()
            make_passable(self.home)
            self._layout.control.mkdir(mode=0o700, exist_ok=True)
            with self._in_command():
                return not is_ready(self._layout, worker_processes) and self._bring_up(worker_processes)

    def restart_worker(self) -> None:
        """Replace the worker by one that runs the lotfit now installed."""
        with self._explaining_errors():
            running = Plan.read(self._layout.plan)
        self.start(0)
        self.start(running.worker_processes if running else None)

    def stop(self) -> bool:
        """End every process of this home. True if there was any."""
        with self._explaining_errors():
            if not self._layout.command_lock.exists():
                return False
            with self._in_command():
                return self._halt()

    def status(self) -> dict[str, Any]:
        """Return each process's pid (None if it is not running) and log file. Starts nothing."""
        with self._explaining_errors():
            supervisor, worker, redis, postgres = map(self._describe, _STOPPING_ORDER)
            state = State.read(self._layout.state) or State()
        return {
            "home": str(self.home),
            "database_url": self.database_url,
            "running": all(part["pid"] for part in (supervisor, postgres, redis)),
            "supervisor": supervisor,
            "postgres": postgres,
            "redis": redis,
            "workers": [] if state.worker_processes == 0 else [worker],
        }

    def destroy(self) -> None:
        """Stop, and delete the store. Downloaded programs, and files that lotfit did not make, stay."""
        with self._explaining_errors():
            if self._layout.command_lock.exists():
                with self._in_command():
                    self._halt()
                    remove_cluster(self._layout)
                    shutil.rmtree(self._layout.control)
            with suppress(OSError):
                self.home.rmdir()

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, psutil.AccessDenied) as error:
            raise StoreError(f"The private store in {self.home} cannot be used: {error}.") from None

    @contextmanager
    def _in_command(self) -> Iterator[None]:
        """Hold the lock that serialises starts and stops. Raise if another machine is running this home."""
        layout = self._layout
        with locked(layout.command_lock):
            if not wait_until(lambda: recorded(layout, "supervisor") or is_free(layout.supervisor_lock), 3):
                host = (State.read(layout.state) or State()).host or "another machine"
                raise StoreError(
                    f"The private store in {self.home} is running on {host}. "
                    "Run `lotfit down` there, or set LOTFIT_HOME to a folder of this machine's own."
                )
            yield

    def _bring_up(self, worker_processes: int | None) -> bool:
        layout = self._layout
        was_down = not any(recorded(layout, role) for role in _STOPPING_ORDER)
        if worker_processes is None:
            running = None if was_down else Plan.read(layout.plan)
            worker_processes = running.worker_processes if running else _default_processes()
        postgres = ensure_cluster(layout) / "postgres"
        plan = Plan(uuid.uuid4().hex, str(postgres), str(find_redis()), worker_processes)
        make_socket_folder(layout)
        plan.write(layout.plan)
        try:
            started = self._ensure_supervisor()
            wait_until_ready(layout, plan)
        except StoreError:
            if was_down:
                self._halt()
            raise
        if started:
            self._announce(plan)
        return started

    def _ensure_supervisor(self) -> bool:
        if recorded(self._layout, "supervisor"):
            return False
        command = [sys.executable, "-P", "-m", "lotfit.local.supervisor", str(self.home)]
        with open_log(self._layout.log("supervisor")) as log:
            launch = subprocess.run(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd="/", start_new_session=True
            )
        if launch.returncode:
            raise failure("The private store's supervisor could not start", self._layout.log("supervisor"))
        return True

    def _announce(self, plan: Plan) -> None:
        cluster = self._layout.cluster
        elsewhere = f", with PostgreSQL's files in {cluster.resolve()}" if cluster.is_symlink() else ""
        workers = f"{plan.worker_processes} worker process{'' if plan.worker_processes == 1 else 'es'}"
        logging.getLogger("lotfit").info(
            "Started a private PostgreSQL, Redis and %s in %s%s.", workers, self.home, elsewhere
        )

    def _halt(self) -> bool:
        found = [halt(self._layout, role, recorded(self._layout, role)) for role in _STOPPING_ORDER]
        self._layout.state.unlink(missing_ok=True)
        shutil.rmtree(self._layout.sockets, ignore_errors=True)
        return any(found)

    def _describe(self, role: Role) -> dict[str, Any]:
        process = recorded(self._layout, role)
        return {"pid": process.pid if process else None, "log": str(self._layout.log(role))}


def _default_processes() -> int:
    return Environment.read().worker_processes or min(usable_cores(), _MOST_DEFAULT_PROCESSES)
