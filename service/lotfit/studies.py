"""Jobs other than fits."""

import os

import pandas as pd

from lotfit.job import Job
from lotfit.session import Session


def hypotheses_of(session: Session, space: int) -> pd.DataFrame:
    frame = session.frame("SELECT * FROM public.hypotheses WHERE space = %s ORDER BY hypothesis", [space])
    return frame.drop(columns="space")


class Search(Job):
    """The making of a hypothesis space."""

    @property
    def space(self) -> int:
        """Its id in the views `spaces` and `hypotheses`."""
        return self._finished().space_id

    def hypotheses(self) -> pd.DataFrame:
        return hypotheses_of(self._session, self.space)

    def coverage(self) -> pd.DataFrame:
        """Each chain's examples, steps and coverage. Empty for an enumerated grammar."""
        query = "SELECT examples, steps, coverage FROM public.search_chains WHERE space = %s"
        return self._session.frame(query + " ORDER BY cardinality(examples), examples", [self.space])


class Comparison(Job):
    """A cross-validation of several fits on the same folds."""

    def summary(self) -> pd.DataFrame:
        """Held-out scores from best to worst, with paired differences from the best."""
        return self._view("comparisons", "log_score DESC, fit")

    def by_fold(self) -> pd.DataFrame:
        frame = self._view("comparison_folds", "fold, log_score DESC, fit")
        return frame.dropna(subset="fold").astype({"fold": int})

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the scores, in the format that the file's name ends in."""
        from lotfit.report import plot_comparison

        plot_comparison(self.summary(), path)


class Recovery(Job):
    """Repeated simulation and fitting."""

    def summary(self) -> pd.DataFrame:
        """For each estimate, its bias and how often its 90% interval held the truth."""
        return self._view("recoveries", "position")

    def replicates(self) -> pd.DataFrame:
        """For each replicate and estimate, the truth, what was recovered, and the truth's rank."""
        return self._view("recovery_replicates", "replicate, position")
