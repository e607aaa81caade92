"""Write into a folder that may hold the user's own files."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from lotfit.errors import InputError
from lotfit.folders import drafting

PAGE = "report.html"

# Matches a report's links to its figure files. No name that it matches can point outside the folder.
_LISTED = re.compile(rb'<a href="(report-[a-z0-9-]+\.(?:pdf|png|svg))" data-sha256="([0-9a-f]{64})"')


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def check_folder(folder: Path, what: str = "a report") -> None:
    """Refuse a folder that could not be made or written to, without making it."""
    # The functions of os.path return False where those of Path can raise.
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not os.path.isdir(nearest):  # noqa: PTH112
        raise InputError(f"Cannot write {what} into {folder}: {nearest} is not a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {what} into {folder}: you may not write in {nearest}.")
    if os.path.isdir(folder / PAGE):  # noqa: PTH112
        raise InputError(f"Cannot write {folder / PAGE}: a folder has that name.")


def write_folder(folder: Path, page: bytes, figures: Mapping[str, bytes]) -> Path:
    """Write the page and its figures, and return the page's path.

    Figures left from the folder's previous report are deleted, because they could be mistaken for this
    report's. Any that the user has edited are kept.
    """
    earlier = {name.decode(): known.decode() for name, known in _LISTED.findall(_read(folder / PAGE))}
    untouched = [name for name, known in earlier.items() if digest(_read(folder / name)) == known]
    with drafting(folder, untouched) as draft:
        for name, content in {**figures, PAGE: page}.items():
            (draft / name).write_bytes(content)
    return folder / PAGE


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (OSError, ValueError):
        return b""
