"""A bundle's checksums, in the form that `sha256sum --check` reads."""

import hashlib
import os
import re
from pathlib import Path

from lotfit.errors import InputError
from lotfit.text import listed

FILE = "SHA256SUMS"

_LINE = re.compile(r"([0-9a-f]{64})  (.+)")
# What file managers and Python leave behind, besides hidden files.
_LITTER = ("Thumbs.db", "desktop.ini", "__pycache__")


def write_checksums(folder: Path) -> None:
    lines = [f"{_digest(folder / name)}  {name}\n" for name in sorted(_files(folder))]
    (folder / FILE).write_bytes("".join(lines).encode())


def fingerprint(folder: Path) -> str:
    """Return the checksum of the checksums, which changes with any file of the bundle."""
    return _digest(folder / FILE)


def verified_files(folder: Path) -> set[str]:
    """Return the bundle's files, or refuse it if any was changed, removed or added."""
    if not (folder / FILE).is_file():
        raise InputError(f"{folder} is not a bundle, since it has no file {FILE}.")
    lines = list(map(_LINE.fullmatch, (folder / FILE).read_text("utf-8", "replace").splitlines()))
    expected, present = {line[2]: line[1] for line in lines if line}, _files(folder)
    # Only a file that was found inside the folder is opened, whatever the list names.
    faults = {
        "Changed": [
            name for name in present & expected.keys() if not _matches(folder / name, expected[name])
        ],
        "Missing": list(expected.keys() - present),
        "Added": list(present - expected.keys()),
    }
    faults["Changed"] += [FILE] * (len(expected) < len(lines))
    if found := [f"{fault}: {listed(sorted(names), 5)}." for fault, names in faults.items() if names]:
        raise InputError(f"The bundle {folder} was altered after it was made. {' '.join(found)}")
    return present


def _files(folder: Path) -> set[str]:
    """A link to a folder counts as a file, and is not followed."""
    found: set[str] = set()
    for parent, folders, files in os.walk(folder):
        folders[:] = filter(_counts, folders)
        links = [name for name in folders if Path(parent, name).is_symlink()]
        found.update(
            Path(parent, name).relative_to(folder).as_posix() for name in [*filter(_counts, files), *links]
        )
    return found - {FILE}


def _counts(name: str) -> bool:
    return not name.startswith(".") and name not in _LITTER


def _matches(path: Path, digest: str) -> bool:
    return path.is_file() and not path.is_symlink() and _digest(path) == digest


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
