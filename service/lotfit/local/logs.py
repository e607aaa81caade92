"""The logs of the stack's processes."""

import re
from pathlib import Path
from typing import BinaryIO

from lotfit.errors import StoreError

_ROTATE_AT_BYTES = 10_000_000
_COMPLAINT = re.compile(r"fatal|panic|error|failed", re.IGNORECASE)


def open_log(log: Path) -> BinaryIO:
    if log.exists() and log.stat().st_size > _ROTATE_AT_BYTES:
        log.replace(log.with_suffix(".log.1"))
    return log.open("ab")


def failure(what: str, log: Path) -> StoreError:
    """Return an error that says `what` failed, and quotes the latest error line near the end of the log."""
    lines = log.read_text(errors="replace").strip().splitlines()[-8:] if log.exists() else []
    telling = [line for line in lines if _COMPLAINT.search(line)] or lines or ["it gave no reason"]
    return StoreError(f"{what}: {telling[-1].strip().rstrip('.')}. The log is {log}.")
