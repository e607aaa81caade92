"""Real Celery workers, as child processes of a test."""

import contextlib
import os
import signal
import subprocess
import sys

import psutil


def environment(database_url, broker_url, **variables):
    """This process's environment, with no LOTFIT_ setting but those given."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("LOTFIT_")}
    servers = {"LOTFIT_DATABASE_URL": database_url, "LOTFIT_BROKER_URL": broker_url}
    return {**inherited, **servers, **{key: str(value) for key, value in variables.items()}}


class Worker:
    """A worker in a process group of its own. Use with `with`. `variables` go into its environment."""

    def __init__(self, database_url, broker_url, log, processes=2, command=None, **variables):
        self.log = log
        command = command or [sys.executable, "-P", "-m", "lotfit_workers", "--processes", str(processes)]
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                command,
                env=environment(database_url, broker_url, **variables),
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def signal_all(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self):
        if self.process.returncode is None:
            self.signal_all(signal.SIGKILL)
            self.process.wait()
