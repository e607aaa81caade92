"""Run the real command line."""

import os
import subprocess
import sys
from pathlib import Path

LOTFIT = Path(sys.executable).with_name("lotfit")


def lotfit(*arguments, url=None, stdin="", **variables):
    """Tests' own environment names no store, so give `url` or LOTFIT_HOME."""
    assert url or "LOTFIT_HOME" in variables
    given = {"LOTFIT_DATABASE_URL": url or "", **variables}
    environment = os.environ | {name: str(value) for name, value in given.items()}
    command = [LOTFIT, *map(str, arguments)]
    done = subprocess.run(command, env=environment, input=stdin, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def succeeds(*arguments, **options):
    done = lotfit(*arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def fails(*arguments, **options):
    """Return the message."""
    done = lotfit(*arguments, **options)
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stdout + done.stderr
