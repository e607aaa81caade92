"""The system account that runs the servers: the user's own, unless that is root, which PostgreSQL refuses."""

import os
import pwd
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from lotfit.errors import StoreError


def is_root() -> bool:
    return os.geteuid() == 0


def user_name() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int

    @classmethod
    def for_servers(cls, cluster: Path | None = None) -> Self:
        """Return the user's own account or, for root, the account `postgres` or else `nobody`.

        If the data folder `cluster` already belongs to an account, root uses that one, so that adding a
        `postgres` account later changes nothing.
        """
        if not is_root():
            return cls(os.geteuid(), os.getegid())
        if cluster and cluster.exists() and (owner := cluster.stat()).st_uid != 0:
            return cls(owner.st_uid, owner.st_gid)
        for name in ("postgres", "nobody"):
            with suppress(KeyError):
                entry = pwd.getpwnam(name)
                return cls(entry.pw_uid, entry.pw_gid)
        raise StoreError("PostgreSQL will not run as root. Add an account named postgres for it.")

    def popen_options(self) -> dict[str, Any]:
        """Arguments for `subprocess` that run a server program as this account."""
        identity = {"user": self.uid, "group": self.gid, "extra_groups": []} if is_root() else {}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        # Use the C locale: lotfit parses and quotes the programs' messages, and Redis exits if its locale is
        # not installed.
        return {**identity, "cwd": "/", "env": inherited | {"LC_ALL": "C"}, "stdin": subprocess.DEVNULL}

    def run(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, capture_output=True, errors="replace", **self.popen_options())

    def can_enter(self, folder: Path) -> bool:
        return self.run("/bin/sh", "-c", 'cd "$0"', folder).returncode == 0

    def own(self, path: Path) -> None:
        if is_root():
            os.chown(path, self.uid, self.gid)
