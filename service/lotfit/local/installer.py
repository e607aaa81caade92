"""Install one conda-forge package: `python -m lotfit.local.installer SPEC PREFIX`.

This runs as a separate process, so that rattler starts no threads in the user's process.
"""

import asyncio
import shutil
import sys
from pathlib import Path

import rattler

from lotfit.local.polling import locked
from lotfit.local.programs import COMPLETE


async def _fetch(spec: str, prefix: Path, cache: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)


def install(spec: str, prefix: Path) -> None:
    """Install the package into `prefix`, unless a complete installation is already there.

    The programs have their prefix built in, so they cannot be installed elsewhere and then moved. A marker
    file, written last, shows that the installation is complete.
    """
    cache = prefix / ".cache"
    with locked(prefix.with_name(f"{prefix.name}.lock")):
        if (prefix / COMPLETE).exists():
            return
        shutil.rmtree(prefix, ignore_errors=True)
        cache.mkdir(parents=True)
        try:
            asyncio.run(_fetch(spec, prefix, cache))
        finally:
            shutil.rmtree(cache, ignore_errors=True)
        (prefix / COMPLETE).touch()


if __name__ == "__main__":
    try:
        install(sys.argv[1], Path(sys.argv[2]))
    except Exception as error:
        sys.exit("error: " + " ".join(str(error).split()))
