"""Find out that a worker's pool processes die as they load, which Celery answers only by starting more.

Each process leaves a mark before it loads, since a crash leaves it no chance to say anything afterwards.
"""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

FOLDER_VARIABLE = "LOTFIT_WORKER_STARTUPS"

_MOST_DEATHS = 3
_PAUSE_SECONDS = 5


@contextmanager
def loading() -> Iterator[None]:
    """For a pool process, which ends if the block fails."""
    if are_failing():
        time.sleep(_PAUSE_SECONDS)
    _mark("loading").parent.mkdir(exist_ok=True)
    _mark("loading").touch()
    try:
        yield
    except Exception:
        logging.getLogger("lotfit").exception("A process of this worker cannot load lotfit.")
        os._exit(1)
    _mark("loading").rename(_mark("ready"))
    for mark in _marks("*", alive=False):
        mark.unlink(missing_ok=True)


def are_failing() -> bool:
    return len(_marks("loading", alive=False)) >= _MOST_DEATHS and not _marks("ready", alive=True)


def _mark(state: str) -> Path:
    return Path(os.environ[FOLDER_VARIABLE], f"{os.getpid()}.{state}")


def _marks(state: str, alive: bool) -> list[Path]:
    marks = Path(os.environ[FOLDER_VARIABLE]).glob(f"*.{state}")
    return [mark for mark in marks if psutil.pid_exists(int(mark.stem)) == alive]
