"""Recognising and ending a stack's processes. A pid alone is never believed, since pids are reused."""

import os
import re
import signal
from contextlib import suppress

import psutil

from lotfit.errors import StoreError
from lotfit.local.layout import Layout, Role
from lotfit.local.polling import wait_until
from lotfit.local.records import State

_GRACE_SECONDS: dict[Role, float] = {"supervisor": 45, "worker": 10, "redis": 3, "postgres": 30}


def identity(process: psutil.Process) -> list[float]:
    return [process.pid, process.create_time()]


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def recorded(layout: Layout, role: Role) -> psutil.Process | None:
    """The role's main process, if it still lives."""
    state = State.read(layout.state)
    if state is None or role not in state.processes:
        return None
    if state.home != str(layout.home):
        return None  # The copy of a running home lists the original's processes.
    pid, created = state.processes[role]
    with suppress(psutil.Error):
        process = psutil.Process(int(pid))
        # Setting the clock shifts creation times, so the role's mark counts too.
        if is_alive(process) and (process.create_time() == created or _is_marked(process, layout, role)):
            return process
    return None


def halt(layout: Layout, role: Role, leader: psutil.Process | None) -> bool:
    """End a role's main process politely, and then every stray. True if there was any."""
    found = leader is not None
    if leader:
        end_family(leader, role)
    while strays := [process for process in psutil.process_iter() if _is_marked(process, layout, role)]:
        found = True
        _kill(strays)
    return found


def end_family(leader: psutil.Process, role: Role) -> None:
    family = [leader]
    with suppress(psutil.NoSuchProcess):
        family += leader.children(recursive=True)
        # On SIGTERM, PostgreSQL would wait for its clients to leave.
        leader.send_signal(signal.SIGINT if role == "postgres" else signal.SIGTERM)
        leader.resume()
    wait_until(lambda: not is_alive(leader), _GRACE_SECONDS[role])
    _kill(family)


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    if not wait_until(lambda: not any(map(is_alive, processes)), 30):
        pids = ", ".join(str(process.pid) for process in processes if is_alive(process))
        raise StoreError(f"These processes of the private store will not end: {pids}.")


def _is_marked(process: psutil.Process, layout: Layout, role: Role) -> bool:
    """Orphans lose their parent, and may change session and environment, but still write to the log."""
    with suppress(psutil.Error, OSError):
        if process.pid == os.getpid() or not is_alive(process):
            return False
        if _has_server_title(process, layout, role):
            return True
        log = str(layout.log(role))
        return any(file.fd == 2 and file.path == log for file in process.open_files())
    return False


def _has_server_title(process: psutil.Process, layout: Layout, role: Role) -> bool:
    """In a container even root may not see another account's open files, but it can see titles."""
    titles = {
        "postgres": rf"postgres: {layout.tag}: |/.*/postgres -D .* --cluster_name={layout.tag}$",
        "redis": rf"(/.*/)?redis-server unixsocket:{re.escape(str(layout.redis_socket))}",
    }
    return role in titles and bool(re.match(titles[role], " ".join(process.cmdline())))
