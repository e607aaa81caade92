"""A pool process's connections to the store, and what it does when they are lost."""

import contextlib
import threading
import time
from collections import Counter

from lotfit.errors import StoreError
from lotfit.specs.environment import Environment
from lotfit.store.database import Connection, Database, DriverError, answers
from lotfit.store.queue import attempts, claims
from lotfit.store.queue.claims import Claim

_RETRY_SECONDS = 0.5
# A task that loses its connection this often is more likely the cause than the victim.
_MOST_EXCUSES = 10


class Connections:
    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        url = environment.database_url
        self._database = Database(url.get_secret_value() if url else "")
        self._open: list[Connection] = []
        self._excuses: Counter[tuple[str, int, int]] = Counter()

    def pair(self) -> list[Connection]:
        """Return two connections that have just answered: one for a task, and one for its heartbeat."""
        if not all(map(answers, self._open)):
            self.close()
        while len(self._open) < 2:
            self._open.append(self._connect())
        return self._open

    def close(self) -> None:
        """This frees the lock of any claim, so a dispatcher will requeue its task."""
        while self._open:
            self._open.pop().close()

    def excuse(self, claim: Claim) -> None:
        """Once the store is back, tell it that this attempt was lost to an outage."""
        task = claim.key, claim.stage_number, claim.position
        self._excuses[task] += 1
        if self._excuses[task] <= _MOST_EXCUSES:
            threading.Thread(target=self.deliver_excuse, args=[claim], name="excuse", daemon=True).start()

    def deliver_excuse(self, claim: Claim) -> None:
        while True:
            with contextlib.suppress(DriverError, StoreError), self._connect() as connection:
                attempts.excuse(connection, claim)
                return
            time.sleep(_RETRY_SECONDS)

    def _connect(self) -> Connection:
        connection = self._database.session()
        claims.prepare_session(connection, self.environment.lease_seconds)
        return connection
