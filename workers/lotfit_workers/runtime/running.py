"""A claimed task while it runs: its heartbeat, checkpoints and interruptions."""

import math
import threading
import time
from collections.abc import Callable
from typing import Self

from lotfit.store.database import Connection, DriverError
from lotfit.store.packing import Arrays, pack, unpack
from lotfit.store.queue import claims
from lotfit.store.queue.claims import Claim

_BEAT_SECONDS = 0.5
_GRACE_SECONDS = 3.0


class Interrupted(Exception):
    """The task should go back to the queue: it is cancelled or outranked, or its worker is stopping."""


class RunningTask:
    """Provides `Task` inside a `with`. The heartbeat uses `pulse`, as the other connection may be busy.

    A task that must stop does so at its next `report`. If none comes soon, the heartbeat calls `abandon`.
    """

    def __init__(
        self,
        claim: Claim,
        connection: Connection,
        pulse: Connection,
        checkpoint_seconds: float,
        terminated: threading.Event,
        abandon: Callable[[], None],
    ) -> None:
        self.claim, self.connection = claim, connection
        self._pulse, self._checkpoint_seconds = pulse, checkpoint_seconds
        self._progress, self._abandon = 0.0, abandon
        self._go_on, self._terminated = True, terminated
        self._over = threading.Event()
        self._heart = threading.Thread(target=self._beat, name="heartbeat", daemon=True)
        self._charged_at = self._saved_at = time.monotonic()

    def __enter__(self) -> Self:
        self._heart.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._heart.join()

    def _beat(self) -> None:
        # The lease is renewed even after a stop is asked for, since stopping may take a while.
        deadline = math.inf
        while not self._over.wait(_BEAT_SECONDS):
            try:
                self._go_on &= claims.beat(self._pulse, self.claim, self._progress)
            except DriverError:
                self._go_on = False
            if time.monotonic() > deadline and not self._over.is_set():
                self._abandon()
            if self._must_stop:
                deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)

    def resume(self) -> Arrays | None:
        saved = claims.load_checkpoint(self.connection, self.claim)
        return unpack(saved) if saved else None

    @property
    def _must_stop(self) -> bool:
        return not self._go_on or self._terminated.is_set()

    def note(self, progress: float) -> None:
        self._progress = max(self._progress, progress)

    def report(self, progress: float, state: Callable[[], Arrays]) -> None:
        """Save a checkpoint now and then. Stop there if the task is unwanted, or another's turn has come."""
        self._progress = progress
        if not self._must_stop and time.monotonic() < self._saved_at + self._checkpoint_seconds:
            return
        claims.save_checkpoint(self.connection, self.claim, pack(state()), progress)
        self._saved_at = time.monotonic()
        self.charge()
        if self._must_stop or claims.is_outranked(self.connection, self.claim):
            raise Interrupted

    def charge(self) -> None:
        now = time.monotonic()
        claims.charge(self.connection, self.claim, now - self._charged_at)
        self._charged_at = now
