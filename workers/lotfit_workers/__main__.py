"""Run a worker: python -m lotfit_workers --processes N."""

import argparse
import os
import sys

from lotfit.errors import LotfitError

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m lotfit_workers")
    parser.add_argument("--processes", type=int, required=True)
    # Another project's variables would override lotfit's broker and queues. Celery reads some on import.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    from lotfit_workers.runtime.service import serve

    try:
        serve(parser.parse_args().processes)
    except LotfitError as error:
        sys.exit(str(error))
