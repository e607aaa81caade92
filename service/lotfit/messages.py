"""Messages for the user. They go to standard error, unless the program has set up logging of its own."""

import difflib
import logging
import sys
from collections.abc import Sequence

from lotfit.errors import NotFoundError


class _UnlessConfigured(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if not logging.getLogger().handlers:
            print(self.format(record), file=sys.stderr, flush=True)


log = logging.getLogger("lotfit")
log.addHandler(_UnlessConfigured())
if log.level == logging.NOTSET:
    log.setLevel(logging.INFO)


def not_found(what: str, name: object, known: Sequence[str], listing: str) -> NotFoundError:
    """Suggest similar names, or else the command `listing` that lists them all."""
    close = difflib.get_close_matches(str(name), known, 3)
    hint = f"Did you mean {' or '.join(map(repr, close))}?" if close else f"`{listing}` lists them."
    return NotFoundError(f"There is no {what} named {name!r}. {hint}")


def out_of_memory(error: MemoryError) -> str:
    detail = f" ({str(error).rstrip('.')})" if str(error) else ""
    return (
        f"There is not enough memory{detail}. Allow more, for example by raising `ulimit -v`, "
        "or use fewer example sets or a smaller grammar."
    )
