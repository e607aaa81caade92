"""The command line. Its modules import pandas and the store only inside commands, so that help is quick."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from lotfit.cli.output import say
from lotfit.errors import LotfitError
from lotfit.messages import out_of_memory

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    if arguments is None:
        # Most of this process's objects come from imports and last to its end, so collecting them is idle.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    # NumPy's idle threads spin, which would take cores from the workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            from lotfit.cli.app import app

            app(arguments, prog_name="lotfit")
        finally:
            sys.stdout.flush()
    except LotfitError as error:
        say(f"Error: {error}")
    except MemoryError as error:
        say(f"Error: {out_of_memory(error)}")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            say(f"Error: {error}")
        # Python flushes once more on its way out, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(1)
