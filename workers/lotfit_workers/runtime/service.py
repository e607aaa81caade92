"""Start a Celery worker with its dispatcher."""

import logging
import os
import secrets
import socket
import tempfile

from celery import signals

from lotfit.errors import InputError
from lotfit.specs.environment import Environment
from lotfit.store.database import Database
from lotfit.store.queue.broker import check_broker_url, verifying
from lotfit_workers.runtime import startups
from lotfit_workers.runtime.app import WORKER_NAME_VARIABLE, app, use_own_queue
from lotfit_workers.runtime.dispatcher import Dispatcher

_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def serve(processes: int) -> None:
    environment = Environment.read()
    if not environment.database_url or not environment.broker_url:
        raise InputError("A worker needs LOTFIT_DATABASE_URL and LOTFIT_BROKER_URL.")
    check_broker_url(environment.broker_url.get_secret_value())
    app.conf.broker_url = verifying(environment.broker_url.get_secret_value())
    name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
    # One thread each: the processes fill the cores, and sums then round the same way everywhere.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"), C_FORCE_ROOT="1", **{WORKER_NAME_VARIABLE: name})
    use_own_queue(name)
    dispatcher = Dispatcher(Database(environment.database_url.get_secret_value()), name, processes)
    signals.worker_init.connect(lambda **_: dispatcher.start(), weak=False)
    signals.worker_shutting_down.connect(lambda **_: dispatcher.stop(), weak=False)
    logging.getLogger("lotfit").info("Starting worker %s.", name)
    options = ["--concurrency", str(processes), "--hostname", name, "--loglevel", "WARNING"]
    options += ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    with tempfile.TemporaryDirectory(prefix="lotfit-worker-", ignore_cleanup_errors=True) as folder:
        os.environ[startups.FOLDER_VARIABLE] = folder
        app.start(["--quiet", "worker", *options])
