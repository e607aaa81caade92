"""Find the PostgreSQL and Redis programs, and download them from conda-forge if they are not installed."""

import logging
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from lotfit.errors import StoreError
from lotfit.local.accounts import Account
from lotfit.local.layout import data_folder, make_passable
from lotfit.local.logs import failure, open_log

OLDEST_POSTGRES = 15
COMPLETE = ".complete"  # The marker file that is written into a download's folder once it is complete.

# Debian, Red Hat and Homebrew keep PostgreSQL's server programs off PATH.
_SYSTEM_FOLDERS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql@*/bin")


def find_postgres(major: int | None = None) -> Path:
    """The folder of `postgres` and `initdb`: of this major version, or else of any that is new enough."""
    if found := _installed_postgres(major):
        return found
    if major:
        package = f"postgresql-{major}"
        download(f"postgresql {major}.*", package, f"PostgreSQL {major}", system_package=package)
    else:
        download(f"postgresql >={OLDEST_POSTGRES}", "postgresql", "PostgreSQL", system_package="postgresql")
    return _required(_installed_postgres(major), "postgresql")


def find_redis() -> Path:
    """The path of `redis-server`."""
    if found := _installed_redis():
        return found
    download("redis-server", "redis-server", "Redis", system_package="redis-server")
    return _required(_installed_redis(), "redis-server")


def download(spec: str, folder: str, title: str, system_package: str) -> Path:
    """Install a conda-forge package among the programs that all homes share, and return its prefix."""
    prefix = _downloads() / folder
    if (prefix / COMPLETE).exists():
        return prefix
    make_passable(prefix.parent)
    logging.getLogger("lotfit").info("Downloading %s from conda-forge into %s (once only).", title, prefix)
    log = prefix.with_name(f"{folder}.log")
    command = [sys.executable, "-P", "-m", "lotfit.local.installer", spec, str(prefix)]
    with open_log(log) as output:
        subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, umask=0o022)
    if not (prefix / COMPLETE).exists():
        raise failure(f"Install the system package {system_package}: {title} could not be downloaded", log)
    return prefix


def _downloads() -> Path:
    return data_folder() / "programs"


def _required(found: Path | None, package: str) -> Path:
    if found is None:
        raise StoreError(
            f"Install the system package {package}: the download in {_downloads()} does not run here."
        )
    return found


def _installed_postgres(major: int | None) -> Path | None:
    for program in _candidates("postgres"):
        version = _major_version(program)
        suits = version == major if major else version >= OLDEST_POSTGRES
        if suits and program.with_name("initdb").exists():
            return program.parent
    return None


def _installed_redis() -> Path | None:
    return next((program for program in _candidates("redis-server") if _major_version(program)), None)


def _candidates(name: str) -> Iterator[Path]:
    folders = [Path(folder).absolute() for folder in os.get_exec_path()]
    for pattern in _SYSTEM_FOLDERS:
        folders += sorted(Path("/").glob(pattern), reverse=True)
    folders += sorted(marker.with_name("bin") for marker in _downloads().glob(f"*/{COMPLETE}"))
    for program in (folder / name for folder in folders):
        if os.access(program, os.X_OK):
            # Resolve a link to postgres, because initdb lies beside the real file. A link to redis-server
            # must stay a link, because Redis chooses what to do by the name it is run under.
            yield program.resolve() if name == "postgres" else program


def _major_version(program: Path) -> int:
    """Return the program's major version, or 0 if the servers' account cannot run it."""
    try:
        banner = Account.for_servers().run(program, "--version").stdout
    except OSError:
        return 0
    version = re.search(r"(?:\(PostgreSQL\) |v=)(\d+)", banner)
    return int(version[1]) if version else 0
