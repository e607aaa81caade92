"""Write files so that their folder gets all of them or none."""

import contextlib
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NoReturn

from lotfit.errors import InputError


@contextlib.contextmanager
def drafting(folder: Path, obsolete: Iterable[str] = ()) -> Iterator[Path]:
    """Yield an empty folder. If the block ends well, its files move to `folder`, and the `obsolete` ones go.

    After an error, Ctrl-C or SIGTERM, `folder` is as it was. A link is replaced, and never written through.
    """
    try:
        target = Path(os.path.realpath(folder))
        nearest = next(path for path in (target, *target.parents) if os.path.lexists(path))
        with _exiting_on_signals():
            # Here the files get the folder's group and default permissions, and moving them is a renaming.
            scratch = Path(tempfile.mkdtemp(prefix=".lotfit-", dir=nearest))
            moved: list[tuple[Path, Path]] = []
            try:
                draft = scratch / "new" / target.relative_to(nearest)
                draft.mkdir(parents=True)
                yield draft
                gone = [target / name for name in obsolete]
                for source, destination in _moves(scratch, nearest, gone):
                    moved.append((source, destination))
                    source.rename(destination)
            except BaseException:
                # If this fails too, the scratch folder stays, with the old files in it.
                for source, destination in reversed(moved):
                    if not os.path.lexists(source):
                        destination.rename(source)
                shutil.rmtree(scratch, ignore_errors=True)
                raise
            shutil.rmtree(scratch, ignore_errors=True)
    except (OSError, ValueError) as error:
        if isinstance(error, ValueError) and "\0" not in str(folder):
            raise
        raise InputError(f"Cannot write to {folder}: {getattr(error, 'strerror', None) or error}.") from None
    emptied = {parent for path in gone for parent in path.parents if target in parent.parents}
    for path in sorted(emptied, reverse=True):
        with contextlib.suppress(OSError):
            path.rmdir()


def write_file(path: Path, content: bytes) -> None:
    with drafting(path.parent) as draft:
        (draft / path.name).write_bytes(content)


def _moves(scratch: Path, folder: Path, gone: list[Path]) -> list[tuple[Path, Path]]:
    """The old files all leave before a new one comes, so that not even a crash can mix them."""
    arrivals = list(_arrivals(scratch / "new", folder))
    leaving = filter(os.path.lexists, dict.fromkeys([*gone, *(place for _, place in arrivals)]))
    return [*((path, scratch / f"old-{at}-{path.name[:50]}") for at, path in enumerate(leaving)), *arrivals]


def _arrivals(draft: Path, folder: Path) -> Iterator[tuple[Path, Path]]:
    for source in sorted(draft.iterdir()):
        place = folder / source.name
        if not place.is_dir() or place.is_symlink():
            yield source, place
        elif source.is_dir():
            yield from _arrivals(source, place)
        else:
            raise InputError(f"Cannot write {place}: a folder has that name.")


@contextlib.contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """A signal that would end the process at once raises SystemExit instead, so that there is a clean-up."""

    def leave(number: int, _frame: object) -> NoReturn:
        raise SystemExit(128 + number)

    numbers = (signal.SIGTERM, signal.SIGHUP) if threading.current_thread() is threading.main_thread() else ()
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
