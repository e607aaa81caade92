"""The Celery app. A message carries nothing: it tells a process to take a task from PostgreSQL.

So a message that is lost, late or delivered twice can do no harm.
"""

import logging
import os
from urllib.parse import urlsplit

from celery import Celery, signals

from lotfit.errors import InputError
from lotfit.version import ALGORITHM_VERSION

QUEUE = f"lotfit.v{ALGORITHM_VERSION}"
WORKER_NAME_VARIABLE = "LOTFIT_WORKER_NAME"

app = Celery("lotfit")
app.conf.update(
    broker_url=os.environ.get("LOTFIT_BROKER_URL"),
    accept_content=["json"],
    task_default_queue=QUEUE,
    task_ignore_result=True,
    task_publish_retry=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={"socket_connect_timeout": 3, "socket_timeout": 10, "socket_keepalive": True},
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_enable_prefetch_count_reduction=False,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=1,
    # A forked child would share its parent's database connections.
    worker_pool_start_method="spawn",
    worker_proc_alive_timeout=300,
)


def check_broker_url(url: str) -> None:
    """Refuse a URL whose password would be taken for a host or port, and then logged."""
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("redis", "rediss", "redis+socket") and parts.port != 0
        sound &= parts.scheme == "redis+socket" or "@" not in parts.path + parts.query + parts.fragment
    except ValueError:
        sound = False
    if not sound:
        raise InputError(
            "LOTFIT_BROKER_URL is malformed. It should read redis://:PASSWORD@HOST:PORT/0, "
            "with any @, :, /, ?, # or % in the password percent-encoded."
        )


@signals.after_setup_logger.connect
def _log_our_own_progress(**_: object) -> None:
    logging.getLogger("lotfit").setLevel(logging.INFO)


@signals.worker_process_init.connect
def _load_before_the_first_task(**_: object) -> None:
    import lotfit_workers.runner  # noqa: F401


@app.task(name="lotfit.work")
def work() -> None:
    # Imported here so that the worker's main process stays free of Numba.
    from lotfit_workers.runner import run_next_task

    run_next_task(os.environ[WORKER_NAME_VARIABLE])
