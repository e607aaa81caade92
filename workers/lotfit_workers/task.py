"""A claimed task while it runs: its heartbeat, checkpoints and interruptions."""

import threading
import time
from collections.abc import Callable

import psycopg

from lotfit.store import queue
from lotfit.store.database import Connection
from lotfit.store.packing import Arrays, pack, unpack
from lotfit.store.queue import Claim

_BEAT_SECONDS = 0.5


class Interrupted(Exception):
    """The task should go back to the queue: it is cancelled or outranked, or its worker is stopping."""


class Task:
    """Use with `with`. `pulse` is a second connection, since the first may be busy for long."""

    def __init__(
        self,
        claim: Claim,
        connection: Connection,
        pulse: Connection,
        checkpoint_seconds: float,
        terminated: threading.Event,
    ) -> None:
        self.claim, self.connection, self.spec = claim, connection, claim.spec
        self._pulse, self._checkpoint_seconds = pulse, checkpoint_seconds
        self._progress = 0.0
        self._go_on, self._terminated = True, terminated
        self._over = threading.Event()
        self._heart = threading.Thread(target=self._beat, name="heartbeat", daemon=True)
        self._charged_at = self._saved_at = time.monotonic()

    def __enter__(self) -> "Task":
        self._heart.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._heart.join()

    def _beat(self) -> None:
        # The lease is renewed even after a stop is asked for, since stopping may take a while.
        while not self._over.wait(_BEAT_SECONDS):
            try:
                if not queue.beat(self._pulse, self.claim, self._progress):
                    self._go_on = False
            except psycopg.Error:
                self._go_on = False
                return

    def resume(self) -> Arrays | None:
        saved = queue.load_checkpoint(self.connection, self.claim)
        return unpack(saved) if saved else None

    @property
    def _must_stop(self) -> bool:
        return not self._go_on or self._terminated.is_set()

    def check(self) -> None:
        if self._must_stop:
            raise Interrupted

    def report(self, progress: float, state: Callable[[], Arrays]) -> None:
        """Note progress at a point from which `state()` can resume. Now and then save it, and give way."""
        self._progress = progress
        if not self._must_stop and time.monotonic() < self._saved_at + self._checkpoint_seconds:
            return
        queue.save_checkpoint(self.connection, self.claim, pack(state()), progress)
        self._saved_at = time.monotonic()
        self.charge()
        self.check()
        if queue.is_outranked(self.connection, self.claim):
            raise Interrupted

    def charge(self) -> None:
        now = time.monotonic()
        queue.charge(self.connection, self.claim, now - self._charged_at)
        self._charged_at = now
