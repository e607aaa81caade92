"""The command line. Its modules import pandas and the store only inside commands, so that help is quick."""

import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from lotfit.cli.output import say
from lotfit.errors import LotfitError

_INTERRUPTED, _BROKEN_PIPE = 130, 141


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    try:
        try:
            from lotfit.cli.app import app

            app(arguments, prog_name="lotfit")
        finally:
            sys.stdout.flush()
    except LotfitError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        # Python flushes once more on its way out, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_BROKEN_PIPE)
    sys.exit(0)
