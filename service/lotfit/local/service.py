"""One supervised program, launched again whenever it dies."""

import logging
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from lotfit.errors import StoreError
from lotfit.local.layout import Layout, Role
from lotfit.local.processes import end_family, halt, is_alive, recorded
from lotfit.local.records import Plan

Launcher = Callable[[Layout, Plan], subprocess.Popen[bytes]]

_SETTLED_SECONDS = 10
_LONGEST_PAUSE_AFTER_KILL = 2
_LONGEST_PAUSE_AFTER_CRASH = 20

logger = logging.getLogger(__name__)


class Service:
    def __init__(self, layout: Layout, role: Role, launcher: Launcher, socket: Path | None = None) -> None:
        self.role = role
        # Adopt the process that a killed supervisor left running, if any.
        self.process = recorded(layout, role)
        self.crashes = 0
        self._layout = layout
        self._launcher = launcher
        self._socket = socket
        self._child: subprocess.Popen[bytes] | None = None
        self._launched_at = self._due_at = 0.0

    def keep_alive(self, plan: Plan) -> None:
        if self.process and not is_alive(self.process):
            self._back_off(self._reap())
            self.stop()
        elif self.process and self._has_lost_its_socket():
            logger.warning("%s has lost its socket", self.role)
            self.stop()
        if self.process is None and time.monotonic() >= self._due_at:
            self._launch(plan)

    def retry_now(self) -> None:
        self.crashes, self._due_at = 0, 0.0

    def stop(self) -> None:
        halt(self._layout, self.role, self.process)
        self._reap()

    def stop_own_processes(self) -> None:
        """Stop only this service's process and its descendants.

        `stop` also kills whatever has this home's log or title, so it would hit a new stack at the same path.
        """
        if self.process:
            end_family(self.process, self.role)
        self._reap()

    def _launch(self, plan: Plan) -> None:
        self.stop()
        self._launched_at = time.monotonic()
        try:
            self._child = self._launcher(self._layout, plan)
        except (OSError, StoreError) as error:
            with self._layout.log(self.role).open("a") as log:
                print(f"error: {error}", file=log)
            self._back_off(None)
        else:
            self.process = psutil.Process(self._child.pid)
            logger.info("launched %s as process %d", self.role, self.process.pid)

    def _reap(self) -> int | None:
        status = self._child.wait() if self._child else None
        self.process = self._child = None
        return status

    def _back_off(self, status: int | None) -> None:
        self.crashes = 1 if self._has_settled() else self.crashes + 1
        longest = _LONGEST_PAUSE_AFTER_KILL if status == -signal.SIGKILL else _LONGEST_PAUSE_AFTER_CRASH
        pause = min(0.1 * 2 ** min(self.crashes, 10), longest)
        self._due_at = time.monotonic() + pause
        logger.warning("%s ended with status %s; next launch in %.1f s", self.role, status, pause)

    def _has_settled(self) -> bool:
        return time.monotonic() - self._launched_at > _SETTLED_SECONDS

    def _has_lost_its_socket(self) -> bool:
        """Return whether the socket file is gone. Cleaners of /tmp remove old files, even those in use."""
        return self._socket is not None and self._has_settled() and not self._socket.exists()
