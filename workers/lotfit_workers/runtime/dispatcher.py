"""The thread of a worker's main process that watches PostgreSQL.

It keeps the worker on the register, requeues the tasks of dead workers, and sends a Celery message
for each task that an idle process could take. Nothing else talks to Redis, so nothing is lost with it.
"""

import contextlib
import logging
import threading
import time

from lotfit.errors import StoreError
from lotfit.specs.environment import Environment
from lotfit.store.admin import schema
from lotfit.store.database import Connection, Database
from lotfit.store.queue import attempts, broker, claims, workers
from lotfit.version import ALGORITHM_VERSION
from lotfit_workers.runtime import startups
from lotfit_workers.runtime.app import app, work

log = logging.getLogger("lotfit")

_ROUND_SECONDS = 1.0
_RETRY_SECONDS = 0.5


class Dispatcher(threading.Thread):
    def __init__(self, database: Database, worker: str, processes: int) -> None:
        super().__init__(name="dispatcher", daemon=True)
        self._database, self._worker, self._processes = database, worker, processes
        self._stopping = threading.Event()
        self._reaches_broker = True
        self._usable = processes
        self._complaints: dict[str, str | None] = {}

    def stop(self) -> None:
        self._stopping.set()
        self.join(timeout=3)

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                schema.require_current(self._database)
                with (
                    self._database.translated_errors(),
                    contextlib.closing(self._database.session()) as session,
                ):
                    self._complain("store", None)
                    self._watch(session)
            except StoreError as error:
                self._complain("store", str(error))
            except Exception:
                log.exception("The dispatcher failed, and starts again.")
            self._stopping.wait(_RETRY_SECONDS)
        # On a connection of its own, since the usual one may be what has just failed.
        with contextlib.suppress(StoreError), self._database.connection() as connection:
            workers.unregister(connection, self._worker)

    def _watch(self, session: Connection) -> None:
        claims.prepare_session(session, Environment.read().lease_seconds)
        claims.listen(session)
        next_round = 0.0
        while not self._stopping.is_set():
            if time.monotonic() >= next_round:
                self._keep_house(session)
                next_round = time.monotonic() + _ROUND_SECONDS
            if self._reaches_broker and (idle := claims.count_to_wake(session, self._worker, self._usable)):
                self._wake(idle)
            claims.await_news(session, max(next_round - time.monotonic(), 0))

    def _keep_house(self, session: Connection) -> None:
        schema.require_current(self._database)
        self._usable = 0 if startups.are_failing() else self._processes
        self._complain("pool", None if self._usable else "This worker's processes die as they start.")
        workers.register(session, self._worker, self._usable, self._reaches_broker)
        if lost := attempts.reap(session):
            log.warning("Requeued %d task(s) whose process died, froze or was cut off.", lost)
        foreign = ", ".join(map(str, sorted(claims.foreign_versions(session))))
        complaint = (
            f"Leaving jobs of algorithm version {foreign} alone: this worker has version "
            f"{ALGORITHM_VERSION}, and would give other numbers. Start a worker of their version."
        )
        self._complain("version", complaint if foreign else None)
        self._wake(0)

    def _wake(self, processes: int) -> None:
        """Waking none still finds out whether Redis answers."""
        try:
            with app.producer_or_acquire() as producer:
                producer.connection.ensure_connection(max_retries=0)
                producer.channel.client.ping()
                for _ in range(processes):
                    work.apply_async(producer=producer)
            self._reaches_broker = True
            self._complain("broker", None)
        except Exception as error:
            self._reaches_broker = False
            self._complain("broker", f"Cannot reach Redis, so tasks wait. It {broker.trouble(error)}.")

    def _complain(self, topic: str, message: str | None) -> None:
        """Log a lasting problem once."""
        if message and message != self._complaints.get(topic):
            log.warning("%s", message)
        self._complaints[topic] = message
