"""Where a private stack keeps its files."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import platformdirs

from lotfit.local.accounts import is_root, user_name

Role = Literal["supervisor", "postgres", "redis", "worker"]

DATABASE = "lotfit"
PORT = 5432  # Only part of the socket's name: nothing listens on TCP.

# A socket's path holds about 100 bytes, and URL parsers disagree about unusual characters.
_FIT_FOR_SOCKETS = re.compile(r"[\w./-]{1,85}", re.ASCII)


def data_folder() -> Path:
    """Return the default home, which also holds what all homes share, such as downloaded programs.

    Root's is under /var/lib, because the servers run under another account that must be able to enter it.
    """
    return Path("/var/lib/lotfit") if is_root() else platformdirs.user_data_path("lotfit")


def make_passable(folder: Path) -> None:
    """Make a folder and its missing parents, so that the servers' account can pass through them.

    Existing folders keep their permissions.
    """
    if not folder.is_dir():
        make_passable(folder.parent)
        folder.mkdir(exist_ok=True)
        folder.chmod(0o711 if is_root() else 0o700)


@dataclass(frozen=True)
class Layout:
    home: Path

    @property
    def tag(self) -> str:
        """A short name derived from the home's path, for process titles and for folders kept elsewhere."""
        return "lotfit-" + hashlib.sha256(os.fsencode(self.home)).hexdigest()[:12]

    @property
    def cluster(self) -> Path:
        """PostgreSQL's data folder, or a link to it."""
        return self.home / "postgres"

    @property
    def control(self) -> Path:
        return self.home / "stack"

    @property
    def plan(self) -> Path:
        return self.control / "plan.json"

    @property
    def state(self) -> Path:
        return self.control / "state.json"

    @property
    def command_lock(self) -> Path:
        """Held while starting or stopping."""
        return self.control / "command.lock"

    @property
    def supervisor_lock(self) -> Path:
        """Held for the supervisor's whole life."""
        return self.control / "supervisor.lock"

    def log(self, role: Role) -> Path:
        return self.control / f"{role}.log"

    @property
    def sockets(self) -> Path:
        if is_root():
            return data_folder() / "sockets" / self.tag
        inside = self.control / "sockets"
        # The fallback is /tmp, not TMPDIR or XDG_RUNTIME_DIR: every login session must find the same folder,
        # and the folder must outlive the sessions.
        return inside if _FIT_FOR_SOCKETS.fullmatch(str(inside)) else Path("/tmp") / self.tag

    @property
    def postgres_socket(self) -> Path:
        return self.sockets / f".s.PGSQL.{PORT}"

    @property
    def redis_socket(self) -> Path:
        return self.sockets / "redis.sock"

    @property
    def database_url(self) -> str:
        # Without the port, a PGPORT meant for another server would name the wrong socket.
        return f"postgresql://{quote(user_name(), safe='')}@/{DATABASE}?host={self.sockets}&port={PORT}"

    @property
    def broker_url(self) -> str:
        return f"redis+socket://{self.redis_socket}"
