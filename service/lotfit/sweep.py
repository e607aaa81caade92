"""One fit, repeated for every combination of some settings and exclusions."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from lotfit.job import Job
from lotfit.query.side_by_side import SideBySide
from lotfit.query.tables import sweep_table
from lotfit.queueing.session import Session
from lotfit.queueing.waiting import wait_for
from lotfit.writing import markup

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Sweep:
    """Get one from `Fit.sweep`. Only its `fits` are stored, and asking for it again finds them.

    A fit that failed is left out of the results, with a warning.
    """

    def __init__(self, session: Session, fits: Sequence[Job], settings: Sequence[Mapping[str, Any]]) -> None:
        self._session = session
        self._settings = settings
        self.fits = list(fits)

    def __repr__(self) -> str:
        return f"<Sweep of {len(self.fits)} fits>"

    def wait(self, timeout: float | None = None, *, progress: bool = True) -> Self:
        """Block until no fit is queued or running. Raises JobError if any failed or was cancelled."""
        wait_for(self._session, [fit._detail().name for fit in self.fits], timeout, progress)
        return self

    def summary(self) -> pd.DataFrame:
        """A row for each combination and estimate, with its mean and 90% interval, and the fit's scores."""
        return self._results().summary()

    def warnings(self) -> list[str]:
        """Reasons not to trust its fits. Else empty."""
        return self._results().warnings()

    def table(
        self,
        form: str = "markdown",
        *,
        estimate: str | Iterable[str] = (),
        labels: Mapping[str, str] | None = None,
    ) -> str:
        """Return a row for each combination, with each `estimate` that you name, or those that move most."""
        return markup.in_words(partial(sweep_table, self._results(), estimate), form, labels)

    def plot(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        estimate: str | Iterable[str] = (),
        ax: Any = None,
        labels: Mapping[str, str] | None = None,
        width: str | float | None = None,
    ) -> "Figure":
        """Return a figure of what the `table` holds. The other arguments are as for a fit's."""
        from lotfit.report.figures import plot
        from lotfit.report.side_by_side import estimate_figure

        results = self._results()
        drawing = partial(estimate_figure, fits=results, chosen=results.chosen(estimate), with_scores=True)
        return plot(drawing, path, ax, labels, width, is_wide=True, jobs=[results])

    def _results(self) -> SideBySide:
        states = [fit.state for fit in self.fits]
        lost = [
            at for at, state in enumerate(states) if state in ("failed", "cancelled") and "done" in states
        ]
        kept = [at for at in range(len(states)) if at not in lost]
        return SideBySide(
            [self._session.stored_fit(self.fits[at]._finished()) for at in kept],
            [self._settings[at] for at in kept],
            [
                f"{self.fits[at].name} is left out. {self.fits[at].error or 'It was cancelled.'}"
                for at in lost
            ],
        )
