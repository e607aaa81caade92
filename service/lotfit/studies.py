"""Jobs other than fits."""

import pandas as pd

from lotfit.job import Job
from lotfit.queueing.comparisons import read_folds
from lotfit.store.results.views import read_view


class Search(Job):
    """The making of a hypothesis space."""

    @property
    def space(self) -> int:
        """Its id in the views `spaces` and `hypotheses`."""
        space_id = self._finished().space_id
        assert space_id is not None, "a finished search has one"
        return space_id

    def hypotheses(self) -> pd.DataFrame:
        """Each hypothesis's expression, extension, size and log prior."""
        return self._of_space("hypotheses")

    def coverage(self) -> pd.DataFrame:
        """Each chain's examples, steps and coverage. Empty for an enumerated grammar."""
        return self._of_space("search_chains")

    def _of_space(self, view: str) -> pd.DataFrame:
        with self._reading():
            return read_view(self._session.database, view, space=self.space)


class Comparison(Job):
    """A cross-validation of several fits on the same folds."""

    def summary(self) -> pd.DataFrame:
        """Held-out scores from best to worst, with paired differences from the best."""
        return self._view("comparisons")

    def by_fold(self) -> pd.DataFrame:
        """The same scores, for each fold."""
        return self._study().tables["comparison_folds"]

    def folds(self) -> pd.DataFrame:
        """The fold that holds out each participant or example set, to score another model on the same."""
        with self._reading():
            return read_folds(self._session, self._detail())


class Recovery(Job):
    """Repeated simulation and fitting, which shows whether known weights can be recovered."""

    def summary(self) -> pd.DataFrame:
        """For each estimate, its bias and how often its 90% interval held the truth."""
        return self._view("recoveries")

    def replicates(self) -> pd.DataFrame:
        """For each replicate and estimate, the truth, what was recovered, and the truth's rank."""
        return self._view("recovery_replicates")


class Power(Job):
    """What studies of several sizes would measure, if their people vary as a pilot's did."""

    def summary(self) -> pd.DataFrame:
        """For each size and estimate, the standard error. For an effect, the power and the size needed."""
        return self._study().summary

    def curves(self) -> pd.DataFrame:
        """The same, at sizes from 5 to 20,000."""
        return self._study().tables["power_curves"]


class Design(Job):
    """Example sets or sequences, and their targets, that were chosen for an experiment."""

    def stimuli(self) -> pd.DataFrame:
        """A row for each target, or each input. `simulate`, `recover` and `power` take it as `design`."""
        return self._study().tables["stimuli"]

    def summary(self) -> pd.DataFrame:
        """How many times as many responses the pilot's stimuli, or random ones, would need."""
        return self._study().summary

    def attributions(self) -> pd.DataFrame:
        """With several fits, how often data simulated from each are best predicted by it."""
        return self._study().tables["attributions"]
