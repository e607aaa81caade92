"""The Celery app. A message carries nothing: it tells a process to take a task from PostgreSQL.

So a message that is lost, late or delivered twice can do no harm.
"""

import logging
import os

from billiard.pool import EX_RECYCLE
from celery import Celery, signals
from kombu import Exchange, Queue

from lotfit_workers.runtime import startups

WORKER_NAME_VARIABLE = "LOTFIT_WORKER_NAME"

app = Celery("lotfit")
app.conf.update(
    accept_content=["json"],
    task_ignore_result=True,
    task_publish_retry=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={
        "socket_connect_timeout": 3,
        "socket_timeout": 10,
        "socket_keepalive": True,
        # An acknowledgement that failed to reach Redis would take up one of the worker's places for good.
        "ack_emulation": False,
    },
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_consumer="lotfit_workers.runtime.consumer:PromptConsumer",
    worker_enable_prefetch_count_reduction=False,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=1,
    # A forked child would share its parent's database connections.
    worker_pool_start_method="spawn",
    worker_proc_alive_timeout=300,
)


def use_own_queue(worker: str) -> None:
    """In a shared queue, busy and frozen workers would swallow the messages meant for idle ones."""
    name = f"lotfit.{worker}"
    queue = Queue(name, Exchange("lotfit"), routing_key=name, expires=3600)
    app.conf.update(task_queues=[queue], task_default_queue=name)


@signals.after_setup_logger.connect
def _log_our_own_progress(**_: object) -> None:
    logging.getLogger("lotfit").setLevel(logging.INFO)
    # A process that ends itself to stop its task has said so, and Celery would log that as a crash.
    on_purpose = f"exitcode {EX_RECYCLE} "
    logging.getLogger("celery.worker.request").addFilter(lambda record: on_purpose not in record.getMessage())


@signals.worker_process_init.connect
def _load_before_the_first_task(**_: object) -> None:
    with startups.loading():
        import lotfit_workers.runtime.runner  # noqa: F401


@app.task(name="lotfit.work")
def work() -> None:
    # Imported here so that the worker's main process stays free of Numba.
    from lotfit_workers.runtime.runner import run_next_task

    run_next_task(os.environ[WORKER_NAME_VARIABLE])
