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
_PIECE_MIB = 32
_RESERVE = 2 * _PIECE_MIB * _MIB
# The log grows in steps of 16 MiB.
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
            return self.free_bytes() + sum(map(_size, self._pieces)) < _RESERVE + _MARGIN
        return False

    def keep_reserve(self) -> None:
        for piece in self._pieces:
            if _size(piece) < _PIECE_MIB * _MIB:
                # Zeros would take no space on a disk that compresses.
                block = os.urandom(_MIB)
                with piece.open("wb") as file:
                    file.writelines([block] * _PIECE_MIB)

    def release_half(self) -> None:
        """This keeps PostgreSQL running. The other half is held back, in case another program takes this."""
        self._pieces[0].unlink(missing_ok=True)

    def release_all(self) -> None:
        for piece in self._pieces:
            piece.unlink(missing_ok=True)

    def make_room_to_start(self) -> None:
        for piece in self._pieces:
            if piece.exists() and self.free_bytes() < _MARGIN:
                piece.unlink(missing_ok=True)

    @property
    def _pieces(self) -> list[Path]:
        return [self.cluster / f"lotfit-reserve-{number}" for number in (1, 2)]


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0
