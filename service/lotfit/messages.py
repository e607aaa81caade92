"""Messages for the user. They go to standard error, unless the program has set up logging of its own."""

import logging
import sys


class _UnlessConfigured(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if not logging.getLogger().handlers:
            print(self.format(record), file=sys.stderr, flush=True)


log = logging.getLogger("lotfit")
log.addHandler(_UnlessConfigured())
if log.level == logging.NOTSET:
    log.setLevel(logging.INFO)
