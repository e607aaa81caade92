"""A small disk that a test can fill."""

import contextlib
import math
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


@contextlib.contextmanager
def small_disk(megabytes):
    # Not pytest's tmp_path, which the servers' account may be unable to enter.
    with tempfile.TemporaryDirectory(prefix="lotfit-disk-", dir="/tmp") as folder:
        command = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=755", "tmpfs", folder]
        if subprocess.run(command, capture_output=True).returncode:
            pytest.skip("mounting a small disk needs root on Linux")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    """Take the space that is free now, and return the file that holds it.

    Writing until it fails would at times also take the reserve, which the store frees as the disk fills.
    """
    filler = disk / "filler"
    with filler.open("ab", buffering=0) as file, contextlib.suppress(OSError):
        for _ in range(math.ceil(shutil.disk_usage(disk).free / 2**20)):
            file.write(bytes(2**20))
    return filler
