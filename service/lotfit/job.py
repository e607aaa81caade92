"""A handle on work in the store."""

from datetime import datetime
from typing import Any, Self

import pandas as pd

from lotfit.session import Session
from lotfit.store import requests
from lotfit.waiting import unfinished_error, wait_for


class Job:
    """A fit, search, comparison or recovery. Get one from a Lab; it holds no results itself."""

    def __init__(self, session: Session, detail: Any) -> None:
        self._session, self._id = session, detail.id
        self.name: str = detail.name
        self.kind: str = detail.kind
        self.owner: str = detail.owner
        self.created_at: datetime = detail.created_at
        self.settings: dict[str, Any] = detail.settings

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Job) and (self._id, self.created_at) == (other._id, other.created_at)

    def __hash__(self) -> int:
        return self._id

    @property
    def state(self) -> str:
        """queued, running, done, failed or cancelled."""
        return self._detail().state

    @property
    def progress(self) -> float:
        """The estimated share of the work that is done."""
        return self._listing().progress

    @property
    def error(self) -> str | None:
        """Why the job failed, if it did."""
        return self._listing().error

    def wait(self, timeout: float | None = None, *, progress: bool = True) -> Self:
        """Block until done. Raises JobError if the job fails or is cancelled. Ctrl-C leaves it running."""
        self._detail()
        wait_for(self._session, [self.name], timeout, progress)
        return self

    def cancel(self) -> None:
        """Withdraw this request. A computation that someone else also asked for goes on for them."""
        requests.cancel(self._session.database, self._id)

    def retry(self) -> Self:
        """Resume a failed or cancelled job from its last checkpoints."""
        requests.retry(self._session.database, self._id)
        return self

    def delete(self) -> None:
        """Remove this request, and the results that no other needs. Refused while another depends on it."""
        requests.delete(self._session.database, self._id)

    def _detail(self) -> Any:
        return requests.request_detail(self._session.database, self._id)

    def _listing(self) -> Any:
        return self._session.database.row("SELECT * FROM public.jobs WHERE name = %s", [self._detail().name])

    def _finished(self) -> Any:
        detail = self._detail()
        if detail.state != "done":
            raise unfinished_error(self.name, detail.state, self.error)
        return detail

    def _view(self, view: str, order: str) -> pd.DataFrame:
        """Return this job's rows of a public view, in which a column named after its kind holds its name."""
        self._finished()
        frame = self._session.frame(
            f"SELECT * FROM public.{view} WHERE {self.kind} = %s ORDER BY {order}", [self.name]
        )
        return frame.drop(columns=[self.kind, "position"], errors="ignore")
