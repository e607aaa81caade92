"""The disk of a private store, and the reserve that lets the store be emptied when the disk is full.

Even deleting writes to PostgreSQL's log, and PostgreSQL crashes if it cannot. The reserve is two files of
padding, which are removed when their space is needed.
"""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_MIB = 2**20
# The log grows in steps of 16 MiB. Running takes one such step at a time, and deleting up to three.
_FOR_RUNNING, _FOR_DELETING = 20 * _MIB, 52 * _MIB
_MARGIN = 24 * _MIB


@dataclass(frozen=True)
class Disk:
    """The disk that holds PostgreSQL's data folder, which may not exist yet."""

    cluster: Path

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.cluster).free

    def is_full(self) -> bool:
        """Whether the disk has no room beside the reserve."""
        with suppress(OSError):
            return self.free_bytes() + sum(map(_size, self._pieces)) < sum(self._pieces.values()) + _MARGIN
        return False

    def keep_reserve(self) -> None:
        for piece, size in self._pieces.items():
            if _size(piece) < size:
                # Zeros would take no space on a disk that compresses.
                block = os.urandom(_MIB)
                with piece.open("wb") as file:
                    file.writelines([block] * (size // _MIB))

    def release_first(self) -> None:
        """This keeps PostgreSQL running. The rest is held back, in case another program takes this."""
        next(iter(self._pieces)).unlink(missing_ok=True)

    def release_all(self) -> None:
        for piece in self._pieces:
            piece.unlink(missing_ok=True)

    def make_room_to_start(self) -> None:
        for piece in self._pieces:
            if piece.exists() and self.free_bytes() < _MARGIN:
                piece.unlink(missing_ok=True)

    @property
    def _pieces(self) -> dict[Path, int]:
        return {
            self.cluster / "lotfit-reserve-1": _FOR_RUNNING,
            self.cluster / "lotfit-reserve-2": _FOR_DELETING,
        }


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0
