"""A handle on work in the store."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from lotfit.errors import LotfitError
from lotfit.query.results import StudyResults
from lotfit.query.side_by_side import SideBySide
from lotfit.query.tables import table_of
from lotfit.query.wording import Labels
from lotfit.queueing.refits import Refits
from lotfit.queueing.reports import choose_stimuli
from lotfit.queueing.results import REPORTED, results_of, study_results
from lotfit.queueing.session import Session
from lotfit.queueing.waiting import unfinished_error, wait_for
from lotfit.reading.primitives import PrimitiveSource
from lotfit.specs.details import RequestDetail, RequestStatus
from lotfit.store.deletion import unless_deleted
from lotfit.store.queue import requests
from lotfit.store.results.fits import StoredFit
from lotfit.store.results.views import read_view
from lotfit.writing import markup
from lotfit.writing.export import export

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Job:
    """Work that somebody asked for by name, such as a fit.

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
        wait_for(self._session, [self._detail().name], timeout, progress)
        return self

    def cancel(self) -> None:
        """Withdraw this job. If someone else asked for the same computation, it goes on for them.

        A job that has failed stays failed, and keeps its error.
        """
        requests.cancel(self._session.database, self._id)

    def retry(self) -> Self:
        """Resume a failed or cancelled job from its last checkpoints."""
        requests.retry(self._session.database, self._id)
        return self

    def delete(self) -> None:
        """Remove this job, and the results that no other job needs. Refused while another depends on it."""
        with self._session.servers.deleting(self._session.database):
            requests.delete(self._session.database, self._id)

    def warnings(self) -> list[str]:
        """Reasons not to trust the results, with those of any fits that they rest on. Else empty."""
        return self._results().warnings() if self.kind in REPORTED else []

    def plot(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        kind: str | None = None,
        ax: Any = None,
        labels: Mapping[str, str] | None = None,
        width: str | float | None = None,
        **part: Any,
    ) -> "Figure":
        """Return one of the report's figures, and save it if a .pdf, .png or .svg `path` is given.

        A fit's kinds are rules, agreement, sets, learning, choices, lambda0, difference, classes,
        participants, typicality, traces and coverage. A comparison has scores, a recovery recovered and bias,
        a power analysis curves, and a design stimuli. The first is the default.

        `ax` is a Matplotlib axes to draw in, or one for each panel. `labels` replaces names with your own
        words. `width` is "single" or "double" for a journal's columns, or a length such as "85mm".

        `nonterminal`, `top` or `estimate` choose among the estimates, `examples` the sets, and `page` a
        further page. If a searched fit has not seen one of those sets, this queues a search and waits.
        `by` names an attribute whose groups are drawn together. For estimates, that queues a fit of each and
        waits. `block` is a number of trials, or an attribute, for each point of a learning curve.
        """
        return plot_jobs([self], path, kind, ax, labels, width, **part)

    def table(self, form: str = "markdown", *, labels: Mapping[str, str] | None = None) -> str:
        """Return the main results as a "markdown" or "latex" table, with a caption and notes."""
        return markup.in_words(partial(table_of, self._results()), form, labels)

    def export(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write the results as CSV files, and return their paths.

        Beside them go the main table as .tex and .md, a fit's draws_wide.csv, and a .json file that names the
        job. If that would replace any file that is not this job's, nothing is written.
        """
        return export(self._results(), Path(folder)).tables

    def _repr_html_(self) -> str:
        title = f"{self.kind.capitalize()} {self.name}"
        try:
            if (status := self._status()).state != "done":
                progress = f", {status.progress:.0%} done" if status.state == "running" else ""
                return markup.notebook_html(
                    title, [f"{status.state.capitalize()}{progress}. {status.error or ''}"]
                )
            table = table_of(self._results(), Labels()) if self.kind in REPORTED else None
            return markup.notebook_html(title, self._described(), table)
        except LotfitError as error:
            return markup.notebook_html(title, [str(error)])

    def _described(self) -> list[str]:
        """What a notebook says of the finished job, above its table."""
        return [f"Done. Asked for by {self.owner}."]

    def _results(self) -> StoredFit | StudyResults:
        return results_of(self._session, self._finished())

    def _study(self) -> StudyResults:
        return study_results(self._session, self._finished())

    def _reading(self) -> AbstractContextManager[None]:
        return unless_deleted(self._session.database, "job", self._id)

    def _detail(self) -> RequestDetail:
        detail = requests.request_detail(self._session.database, self._id)
        # A job is renamed when a newer method's result takes its name.
        self.name, self.settings = detail.name, detail.settings
        return detail

    def _status(self) -> RequestStatus:
        with self._reading():
            return requests.statuses(self._session.database, [self._detail().name])[0]

    def _finished(self) -> RequestDetail:
        detail = self._detail()
        if detail.state != "done":
            raise unfinished_error(self.name, detail.state, self.error)
        return detail

    def _view(self, view: str) -> pd.DataFrame:
        """Return this job's rows of a public view, in which a column named after its kind holds its name."""
        with self._reading():
            return read_view(self._session.database, view, **{self.kind: self._finished().name})


def plot_jobs(
    jobs: Sequence[Job],
    path: str | os.PathLike[str] | None,
    kind: str | None,
    ax: Any,
    labels: Mapping[str, str] | None,
    width: str | float | None,
    *,
    examples: Sequence[str | Iterable[int]] = (),
    page: int = 1,
    primitives: PrimitiveSource | None = None,
    **part: Any,
) -> "Figure":
    """`part` has the fields of a Selection that the user may give."""
    from lotfit.report import figures

    results: list[Any] = [job._results() for job in jobs]
    kind = figures.check_kind(results, kind, {"examples": list(examples), **part})
    selection, shown, session = figures.Selection(**part), results[0], jobs[0]._session
    if len(examples):
        chosen = choose_stimuli(session, [shown], examples)[0]._replace(with_extremes=False)
        selection = selection._replace(chosen=chosen)
    elif kind in figures.SIDE_BY_SIDE and selection.by:
        shown = Refits(session, shown, primitives).groups(selection.by, are_a_pair=kind == "difference")
    elif kind in figures.SIDE_BY_SIDE and (results[1:] or selection.estimate or kind != "rules"):
        shown = SideBySide.of(results)
    elif attributes := [name for name in (selection.by, selection.block) if isinstance(name, str)]:
        selection = selection._replace(
            data=session.filtered(shown.detail.dataset, shown.settings.exclude, attributes)
        )
    return figures.plot_results(shown, kind, selection, page, path=path, ax=ax, labels=labels, width=width)


def job_of(session: Session, detail: RequestDetail) -> Job:
    """Return a handle of the subclass that is named after the job's kind, or else a plain Job."""
    classes = {kind.__name__.lower(): kind for kind in reversed(Job.__subclasses__())}
    return classes.get(detail.kind, Job)(session, detail)
