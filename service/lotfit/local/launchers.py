"""How PostgreSQL, Redis and the worker are launched."""

import os
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs
import psutil

from lotfit.errors import StoreError
from lotfit.local.accounts import Account, is_root
from lotfit.local.layout import PORT, Layout, Role, make_passable
from lotfit.local.logs import open_log
from lotfit.local.processes import INSPECTION_ERRORS, is_alive
from lotfit.local.records import Plan

_POSTGRES_SETTINGS = {
    "listen_addresses": "",
    "port": PORT,
    "unix_socket_permissions": "0700",
    "max_connections": 200,
    "shared_buffers": "128MB",
    "work_mem": "16MB",
    # These keep the write-ahead log short, and have a checkpoint give its space back to the disk.
    "max_wal_size": "256MB",
    "wal_compression": "pglz",
    "wal_recycle": "off",
    "wal_level": "minimal",
    "max_wal_senders": 0,
    "checkpoint_warning": 0,
    "fsync": "on",
    "jit": "off",
    "logging_collector": "off",
    "log_checkpoints": "off",
    # Avoid /dev/shm: systemd empties a user's part of it at logout, and containers keep it small.
    "dynamic_shared_memory_type": "mmap",
}


def launch_postgres(layout: Layout, plan: Plan) -> subprocess.Popen[bytes]:
    _remove_stale_locks(layout)
    settings = _POSTGRES_SETTINGS | {"unix_socket_directories": layout.sockets, "cluster_name": layout.tag}
    options = [f"--{name}={value}" for name, value in settings.items()]
    return _launch_server(layout, "postgres", [plan.postgres, "-D", str(layout.cluster.resolve()), *options])


def launch_redis(layout: Layout, plan: Plan) -> subprocess.Popen[bytes]:
    socket = ["--port", "0", "--unixsocket", str(layout.redis_socket), "--unixsocketperm", "700"]
    no_persistence = ["--save", "", "--appendonly", "no", "--dir", str(layout.sockets)]
    return _launch_server(layout, "redis", [plan.redis, *socket, *no_persistence])


def launch_worker(layout: Layout, plan: Plan) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", "lotfit_workers", "--processes", str(plan.worker_processes)]
    environment = os.environ | {
        "LOTFIT_DATABASE_URL": layout.database_url,
        "LOTFIT_BROKER_URL": layout.broker_url,
        "NUMBA_CACHE_DIR": os.environ.get("NUMBA_CACHE_DIR") or str(_numba_cache(layout)),
    }
    return _launch(layout, "worker", command, env=environment, stdin=subprocess.DEVNULL)


def make_socket_folder(layout: Layout) -> None:
    """Make the sockets' folder. Its mode, 0700, is all that keeps other users out of the servers."""
    account = Account.for_servers(layout.cluster)
    make_passable(layout.sockets.parent)
    layout.sockets.mkdir(mode=0o700, exist_ok=True)
    found = layout.sockets.lstat()
    if not stat.S_ISDIR(found.st_mode) or not (is_root() or found.st_uid == account.uid):
        raise StoreError(f"{layout.sockets} is not a folder of yours. Remove it, or change LOTFIT_HOME.")
    layout.sockets.chmod(0o700)
    account.own(layout.sockets)


def _launch_server(layout: Layout, role: Role, command: list[str]) -> subprocess.Popen[bytes]:
    make_socket_folder(layout)
    return _launch(layout, role, command, **Account.for_servers(layout.cluster).popen_options())


def _launch(layout: Layout, role: Role, command: list[str], **options: Any) -> subprocess.Popen[bytes]:
    with open_log(layout.log(role)) as log:
        return subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True, **options)


def _numba_cache(layout: Layout) -> Path:
    shared = platformdirs.user_cache_path("lotfit") / "numba"
    with suppress(OSError):
        shared.mkdir(parents=True, exist_ok=True)
    return shared if os.access(shared, os.W_OK) else layout.control / "numba"


def _remove_stale_locks(layout: Layout) -> None:
    """Delete PostgreSQL's lock files unless they name a live server of this data folder.

    PostgreSQL would refuse to start if the pid in them belonged to a zombie, or had been reused.
    """
    for lock in (layout.cluster / "postmaster.pid", Path(f"{layout.postgres_socket}.lock")):
        if not _names_a_server(lock, layout.cluster.resolve()):
            lock.unlink(missing_ok=True)


def _names_a_server(lock: Path, cluster: Path) -> bool:
    try:
        process = psutil.Process(abs(int(lock.read_bytes().split()[0])))
        is_postgres = is_alive(process) and process.name() in ("postgres", "postmaster")
        return is_postgres and Path(process.cwd()) == cluster
    except (FileNotFoundError, IndexError, ValueError, psutil.NoSuchProcess):
        return False
    except INSPECTION_ERRORS:
        return True  # Keep the lock file, and let PostgreSQL decide whether it is stale.
