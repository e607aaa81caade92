"""Run a worker: python -m lotfit_workers --processes N."""

import argparse
import sys

from lotfit.errors import LotfitError
from lotfit_workers.runtime.service import serve

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m lotfit_workers")
    parser.add_argument("--processes", type=int, required=True)
    try:
        serve(parser.parse_args().processes)
    except LotfitError as error:
        sys.exit(str(error))
