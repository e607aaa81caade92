"""Pass a database login to the user's other processes, in a form that is safe to save or share.

The URL travels under a one-time pad. The pad is a file that only the user can read, and that is removed when
this process ends. Neither says anything without the other.
"""

import os
import secrets
import tempfile
from contextlib import suppress
from multiprocessing.util import Finalize
from operator import xor
from pathlib import Path
from typing import NamedTuple


class SealedUrl(NamedTuple):
    pad: Path
    cipher: bytes


# A process sends on a URL as it came, since its own pad might be gone before the receiver looks.
_sealed: dict[str, SealedUrl] = {}


def seal(url: str) -> SealedUrl:
    if url not in _sealed or not os.access(_sealed[url].pad, os.R_OK):
        pad = secrets.token_bytes(len(url.encode()))
        handle, name = tempfile.mkstemp(prefix="lotfit-pad-")
        # Unlike atexit, this runs in multiprocessing's children too, and a fork does not inherit it.
        Finalize(None, Path(name).unlink, kwargs={"missing_ok": True}, exitpriority=-1)
        with os.fdopen(handle, "wb") as file:
            file.write(pad)
        _sealed[url] = SealedUrl(Path(name), bytes(map(xor, url.encode(), pad)))
    return _sealed[url]


def unseal(sealed: SealedUrl) -> str | None:
    """Return None on another machine, for another user, or once the sender has ended."""
    with suppress(OSError):
        # Once the pad is gone, somebody else could put a file in its place.
        if sealed.pad.stat().st_uid == os.getuid():
            url = bytes(map(xor, sealed.cipher, sealed.pad.read_bytes())).decode()
            _sealed[url] = sealed
            return url
    return None
