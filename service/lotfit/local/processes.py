"""Find and stop a stack's processes. A pid alone is never trusted, since pids are reused."""

import os
import re
import signal
from collections.abc import Iterator
from contextlib import suppress

import psutil

from lotfit.errors import StoreError
from lotfit.local.layout import Layout, Role
from lotfit.local.polling import wait_until
from lotfit.local.records import State

# On macOS, psutil raises the last two when it meets a process that it may not inspect, or that is ending.
INSPECTION_ERRORS = (psutil.Error, OSError, SystemError, RuntimeError)

_GRACE_SECONDS: dict[Role, float] = {"supervisor": 45, "worker": 10, "redis": 3, "postgres": 30}


def identity(process: psutil.Process) -> list[float]:
    return [process.pid, process.create_time()]


def is_alive(process: psutil.Process) -> bool:
    with suppress(*INSPECTION_ERRORS):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def recorded(layout: Layout, role: Role) -> psutil.Process | None:
    """Return the role's main process as recorded in the state file, or None if it is not running."""
    state = State.read(layout.state)
    if state is None or role not in state.processes:
        return None
    if state.home != str(layout.home):
        return None  # This home is a copy, and its state file lists the original's processes.
    pid, created = state.processes[role]
    with suppress(*INSPECTION_ERRORS):
        process = psutil.Process(int(pid))
        # Setting the system clock shifts creation times, so also accept a match by log file or title.
        if is_alive(process) and (process.create_time() == created or _is_marked(process, layout, role)):
            return process
    return None


def halt(layout: Layout, role: Role, leader: psutil.Process | None) -> bool:
    """Stop a role's main process gracefully, then kill any others of that role. True if any was running."""
    found = leader is not None
    if leader:
        end_family(leader, role)
    while strays := [process for process in _all_processes() if _is_marked(process, layout, role)]:
        found = True
        _kill(strays)
    return found


def end_family(leader: psutil.Process, role: Role) -> None:
    family = [leader]
    with suppress(*INSPECTION_ERRORS):
        family += leader.children(recursive=True)
    with suppress(psutil.NoSuchProcess):
        # On SIGTERM, PostgreSQL would wait for its clients to leave.
        leader.send_signal(signal.SIGINT if role == "postgres" else signal.SIGTERM)
        leader.resume()
    wait_until(lambda: not is_alive(leader), _GRACE_SECONDS[role])
    _kill(family)


def _all_processes() -> Iterator[psutil.Process]:
    """Unlike psutil.process_iter, this goes on past a process that cannot be inspected."""
    for pid in psutil.pids():
        with suppress(*INSPECTION_ERRORS):
            yield psutil.Process(pid)


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    if not wait_until(lambda: not any(map(is_alive, processes)), 30):
        pids = ", ".join(str(process.pid) for process in processes if is_alive(process))
        raise StoreError(f"These processes of the private store will not end: {pids}.")


def _is_marked(process: psutil.Process, layout: Layout, role: Role) -> bool:
    """Return whether a process belongs to this role of this home, judging by its title or its stderr.

    An orphan has lost its parent, and may have changed its session and environment, but its standard error
    still goes to the role's log.
    """
    with suppress(*INSPECTION_ERRORS):
        if process.pid == os.getpid() or not is_alive(process):
            return False
        if _has_server_title(process, layout, role):
            return True
        log = str(layout.log(role))
        return any(file.fd == 2 and file.path == log for file in process.open_files())
    return False


def _has_server_title(process: psutil.Process, layout: Layout, role: Role) -> bool:
    """Return whether the process's title is that of this home's PostgreSQL or Redis.

    In a container, even root may be unable to see another account's open files, but it can see titles.
    """
    titles = {
        "postgres": rf"postgres: {layout.tag}: |/.*/postgres -D .* --cluster_name={layout.tag}$",
        "redis": rf"(/.*/)?redis-server unixsocket:{re.escape(str(layout.redis_socket))}",
    }
    return role in titles and bool(re.match(titles[role], " ".join(process.cmdline())))
