"""What a stage may ask of the task that it runs in."""

from collections.abc import Callable
from typing import Protocol

from lotfit.store.database import Connection
from lotfit.store.packing import Arrays
from lotfit.store.queue.claims import Claim


class Task(Protocol):
    """`report` raises an exception when the task must stop. A stage should let it pass.

    A stage need not report: if it must stop and does not, its process is ended within seconds.
    """

    claim: Claim
    connection: Connection

    def resume(self) -> Arrays | None:
        """Return the last checkpoint, if there is one."""

    def note(self, progress: float) -> None:
        """Note the progress of work that cannot be resumed."""

    def report(self, progress: float, state: Callable[[], Arrays]) -> None:
        """Note progress, at a point from which `state()` can resume. That is saved now and then."""
