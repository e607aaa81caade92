"""Wait for jobs, with a progress bar, through any outage of the servers."""

import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from rich.progress import Progress

from lotfit.errors import JobError, NotFoundError, StoreError, WaitTimeoutError
from lotfit.messages import log
from lotfit.progress import bars
from lotfit.queueing.session import Session
from lotfit.specs.details import RequestStatus
from lotfit.store.database import DISK_FULL, UnreachableError
from lotfit.store.queue.attempts import any_without_room
from lotfit.store.queue.requests import statuses
from lotfit.store.queue.workers import describe_broken, live_workers
from lotfit.version import ALGORITHM_VERSION

_SLOWEST_POLL = 0.25
# A worker may take this long to start, so its absence is not worth a word before then.
_GRACE_SECONDS = 4.0
_MOST_BARS = 12


def describe_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _command(verb: str, names: Sequence[str]) -> str:
    if len(names) > _MOST_BARS:
        return f"lotfit {verb} NAME... (`lotfit jobs` lists the names)"
    end_of_options = ["--"] if any(name.startswith("-") for name in names) else []
    return shlex.join(["lotfit", verb, *end_of_options, *names])


def unfinished_error(name: str, state: str, error: str | None) -> JobError:
    retry = _command("retry", [name])
    if state == "failed":
        return JobError(f"{name!r} failed. {error} To try it again, run: {retry}")
    if state == "cancelled":
        return JobError(f"{name!r} was cancelled. To go on with it, run: {retry}")
    return JobError(f"{name!r} is still {state}. To wait for it, run: {_command('wait', [name])}")


@contextmanager
def going_on(names: Sequence[str]) -> Iterator[None]:
    """After Ctrl-C, say that these jobs are still running."""
    try:
        yield
    except KeyboardInterrupt:
        if names:
            log.warning("The work goes on. To come back to it, run: %s", _command("wait", names))
        raise


def wait_for(
    session: Session, names: Sequence[str], timeout: float | None, progress: bool, for_first: bool = False
) -> list[str]:
    """Wait until no job is queued or running. Then raise JobError if any failed or was cancelled.

    With `for_first`, stop waiting as soon as one is done. Return the names of those that are done.
    """
    with going_on(names), bars(progress) as shown:
        rows = _Watch(session, list(dict.fromkeys(names)), shown).until_settled(timeout, for_first)
    done = [row.name for row in rows if row.state == "done"]
    for row in rows:
        if row.state != "done" and not (for_first and done):
            raise unfinished_error(row.name, row.state, row.error)
    return done


class _Watch:
    def __init__(self, session: Session, names: list[str], bars: Progress) -> None:
        self._session, self._names, self._bars = session, names, bars
        titles = names if len(names) <= _MOST_BARS else [f"{len(names)} jobs"]
        self._bar_ids = [bars.add_task(title, total=1, note="") for title in titles]
        self._started = self._checked = time.monotonic()
        self._said: str | None = None
        self._identities: list[datetime] | None = None

    def until_settled(self, timeout: float | None, for_first: bool) -> list[RequestStatus]:
        while True:
            waited = time.monotonic() - self._started
            is_last = timeout is not None and waited >= timeout
            rows = self._poll(is_last)
            states = {row.state for row in rows or ()}
            if rows is not None and (not states & {"queued", "running"} or for_first and "done" in states):
                return rows
            if is_last:
                again = f"To go on waiting, run: {_command('wait', self._names)}"
                raise WaitTimeoutError(
                    " ".join(filter(None, [f"Not done after {timeout:g} s.", self._said, again]))
                )
            # Watching thousands of jobs must not take the server from the workers.
            polling = time.monotonic() - self._started - waited
            time.sleep(max(min(0.02 + waited / 50, _SLOWEST_POLL), min(4 * polling, _GRACE_SECONDS)))

    def _poll(self, is_last: bool) -> list[RequestStatus] | None:
        database, stack = self._session.database, self._session.servers.stack
        check_servers = is_last or time.monotonic() > self._checked + _GRACE_SECONDS
        if check_servers:
            self._checked = time.monotonic()
        try:
            rows = statuses(database, self._names)
            # A name may have been freed and taken again since the last poll.
            identities = [row.created_at for row in rows]
            self._identities = self._identities or identities
            if len(rows) < len(self._names) or identities != self._identities:
                raise NotFoundError("A job that was being waited for has been deleted.")
            if check_servers:
                self._say(self._worker_problem(rows))
        except UnreachableError:
            advice = (
                "`lotfit up` starts it"
                if stack and not stack.status()["supervisor"]["pid"]
                else "still waiting"
            )
            is_full = self._session.servers.disk_is_full()
            self._say(DISK_FULL if is_full else f"The database cannot be reached; {advice}.")
            return None
        self._show(rows)
        return rows

    def _worker_problem(self, rows: list[RequestStatus]) -> str | None:
        needed = {row.algorithm_version for row in rows if row.state in ("queued", "running")}
        if needed and (self._session.servers.disk_is_full() or any_without_room(self._session.database)):
            return DISK_FULL
        workers = live_workers(self._session.database)
        remedy = "`lotfit up`" if self._session.servers.stack else "`lotfit worker`"
        if needed and not workers:
            return f"No worker is alive, so nothing is being computed. Start one with {remedy}."
        if missing := needed - {worker.algorithm_version for worker in workers}:
            advice = "Run `lotfit db upgrade`" if min(missing) < ALGORITHM_VERSION else "Start one"
            return f"The job needs algorithm version {min(missing)}, which no live worker has. {advice}."
        able = [worker for worker in workers if worker.processes]
        if needed - {worker.algorithm_version for worker in able}:
            broken = describe_broken(worker.host for worker in workers if not worker.processes)
            raise StoreError(f"{broken} See `lotfit status`. The work stays queued.")
        if needed - {worker.algorithm_version for worker in able if worker.reaches_broker}:
            return "No worker can reach Redis, so no new task can start. See `lotfit status`."
        return None

    def _say(self, problem: str | None) -> None:
        if problem and problem != self._said:
            log.warning("%s", problem)
        self._said = problem

    def _show(self, rows: list[RequestStatus]) -> None:
        if len(self._bar_ids) < len(rows):
            done = sum(row.state == "done" for row in rows)
            self._bars.update(
                self._bar_ids[0], completed=sum(row.progress for row in rows) / len(rows), note=f"{done} done"
            )
            return
        for bar, row in zip(self._bar_ids, rows, strict=True):
            note = f"{describe_duration(row.seconds_left)} left" if row.seconds_left else row.state
            self._bars.update(bar, completed=row.progress, note=note)
