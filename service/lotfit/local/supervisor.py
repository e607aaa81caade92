"""The detached process that keeps a stack alive: `python -m lotfit.local.supervisor HOME`."""

import fcntl
import logging
import os
import signal
import socket
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import IO

import psutil

from lotfit.errors import StoreError
from lotfit.local.disk import Disk
from lotfit.local.launchers import launch_postgres, launch_redis, launch_worker
from lotfit.local.layout import Layout
from lotfit.local.processes import INSPECTION_ERRORS, identity
from lotfit.local.records import Plan, State
from lotfit.local.service import Service

_TICK_SECONDS = 0.2


class Supervisor:
    def __init__(self, layout: Layout, lock: IO[str]) -> None:
        self._layout = layout
        self._lock = lock
        self._disk = Disk(layout.cluster)
        self._state = State.read(layout.state) or State()
        self._stopping = False
        self._worker = Service(layout, "worker", launch_worker)
        self._servers = [
            Service(layout, "postgres", launch_postgres, layout.postgres_socket),
            Service(layout, "redis", launch_redis, layout.redis_socket),
        ]
        self._services = [*self._servers, self._worker]

    def run(self) -> None:
        signal.signal(signal.SIGTERM, self._ask_to_stop)
        while not self._stopping and self._owns_home():
            try:
                self._tick()
            except (StoreError, *INSPECTION_ERRORS):
                logging.exception("could not tend the stack")  # The cause, such as a full disk, may pass.
                time.sleep(1)
            time.sleep(_TICK_SECONDS)
        for service in reversed(self._services):
            service.stop_own_processes()

    def _ask_to_stop(self, *_: object) -> None:
        self._stopping = True

    def _owns_home(self) -> bool:
        """Return whether the home still holds the lock file that this supervisor opened.

        Once the home is deleted or moved, no command could stop the stack, so the supervisor stops it.
        """
        try:
            return os.path.samestat(os.fstat(self._lock.fileno()), self._layout.supervisor_lock.stat())
        except OSError as error:
            return not isinstance(error, FileNotFoundError)

    def _tick(self) -> None:
        plan = Plan.read(self._layout.plan)
        if plan is None:
            return
        if plan.request != self._state.request:
            self._take_up(plan)
        if is_full := self._disk.is_full():
            self._disk.release_first()
            if self._worker.process:
                logging.warning("the disk is full, so the worker stops until there is room")
                self._worker.stop()
        for service in self._services if plan.worker_processes and not is_full else self._servers:
            service.keep_alive(plan)
        self._publish(plan)
        if not is_full:
            self._disk.keep_reserve()

    def _take_up(self, plan: Plan) -> None:
        if plan.worker_processes != self._state.worker_processes:
            self._worker.stop()
        for service in self._services:
            service.retry_now()

    def _publish(self, plan: Plan) -> None:
        processes = {service.role: identity(service.process) for service in self._services if service.process}
        processes["supervisor"] = identity(psutil.Process())
        crashes = {service.role: service.crashes for service in self._services}
        self._state = replace(
            self._state,
            request=plan.request,
            worker_processes=plan.worker_processes,
            processes=processes,
            crashes=crashes,
        )
        if self._state != State.read(self._layout.state):
            self._state.write(self._layout.state)


def _detach(layout: Layout) -> None:
    """Fork, so that the supervisor leaves the client's process tree.

    The parent, which the client is waiting for, exits once the child has recorded itself in the state file.
    """
    listen, announce = os.pipe()
    if os.fork():
        os.close(announce)
        os._exit(0 if os.read(listen, 1) else 1)
    state = State.read(layout.state)
    if state is None or state.home != str(layout.home):
        state = State(str(layout.home))
    state.host = socket.gethostname()
    state.processes["supervisor"] = identity(psutil.Process())
    state.write(layout.state)
    os.write(announce, b".")


def main(layout: Layout) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    with layout.supervisor_lock.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        _detach(layout)
        Supervisor(layout, lock).run()


if __name__ == "__main__":
    main(Layout(Path(sys.argv[1])))
