"""A handle on work in the store."""

from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any, Self

import pandas as pd

from lotfit.queueing.session import Session
from lotfit.queueing.waiting import unfinished_error, wait_for
from lotfit.specs.details import RequestDetail, RequestStatus
from lotfit.store.deletion import unless_deleted
from lotfit.store.queue import requests
from lotfit.store.results.views import read_view


class Job:
    """A fit, search, comparison or recovery that somebody asked for by name.

    Get one from a Lab. It holds no results itself, and reads them from the store when asked.
    """

    def __init__(self, session: Session, detail: RequestDetail) -> None:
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
        """One of queued, running, done, failed and cancelled."""
        return self._detail().state

    @property
    def progress(self) -> float:
        """The estimated share of the work that is done."""
        return self._status().progress

    @property
    def error(self) -> str | None:
        """Why the job failed, if it did."""
        return self._status().error

    def wait(self, timeout: float | None = None, *, progress: bool = True) -> Self:
        """Block until done. Raises JobError if the job fails or is cancelled. Ctrl-C leaves it running."""
        self._detail()
        wait_for(self._session, [self.name], timeout, progress)
        return self

    def cancel(self) -> None:
        """Withdraw this job. If someone else asked for the same computation, it goes on for them."""
        requests.cancel(self._session.database, self._id)

    def retry(self) -> Self:
        """Resume a failed or cancelled job from its last checkpoints."""
        requests.retry(self._session.database, self._id)
        return self

    def delete(self) -> None:
        """Remove this job, and the results that no other job needs. Refused while another depends on it."""
        with self._session.servers.deleting(self._session.database):
            requests.delete(self._session.database, self._id)

    def _reading(self) -> AbstractContextManager[None]:
        return unless_deleted(self._session.database, "job", self._id)

    def _detail(self) -> RequestDetail:
        return requests.request_detail(self._session.database, self._id)

    def _status(self) -> RequestStatus:
        with self._reading():
            return requests.statuses(self._session.database, [self.name])[0]

    def _finished(self) -> RequestDetail:
        detail = self._detail()
        if detail.state != "done":
            raise unfinished_error(self.name, detail.state, self.error)
        return detail

    def _view(self, view: str) -> pd.DataFrame:
        """Return this job's rows of a public view, in which a column named after its kind holds its name."""
        with self._reading():
            return read_view(self._session.database, view, **{self.kind: self._finished().name})


def job_of(session: Session, detail: RequestDetail) -> Job:
    """Return a handle of the subclass that is named after the job's kind, or else a plain Job."""
    classes = {each.__name__.lower(): each for each in reversed(Job.__subclasses__())}
    return classes.get(detail.kind, Job)(session, detail)
