"""A fit of a grammar to a dataset."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from lotfit.errors import InputError
from lotfit.job import Job
from lotfit.messages import log
from lotfit.prediction import Prediction, predict, read_examples
from lotfit.query import cautions
from lotfit.query import draws as draw_tables
from lotfit.query.description import overview, score_notes
from lotfit.query.differences import DEFAULT_LEVEL, difference
from lotfit.query.evaluation import Evaluation
from lotfit.query.side_by_side import SideBySide
from lotfit.query.tables import difference_table
from lotfit.query.wording import number
from lotfit.queueing.fits import queue_extension, queue_refinement
from lotfit.queueing.pointwise import log_likelihood_by_participant
from lotfit.queueing.predicting import WeightedModel
from lotfit.queueing.refits import Refits
from lotfit.queueing.session import Session
from lotfit.reading.options import Table, Where
from lotfit.reading.primitives import PrimitiveSource
from lotfit.specs.details import RequestDetail
from lotfit.store.results.fits import StoredFit
from lotfit.sweep import Sweep
from lotfit.version import ALGORITHM_VERSION
from lotfit.writing import markup
from lotfit.writing.spreadsheet import check_csv_path

if TYPE_CHECKING:
    from xarray import DataTree


class Fit(Job):
    """A fit of a grammar to a dataset. The methods that give results raise JobError until it is done."""

    def __init__(self, session: Session, detail: RequestDetail) -> None:
        super().__init__(session, detail)
        assert detail.dataset and detail.grammar, "every fit has both"
        self.dataset: str = detail.dataset
        self.grammar: str = detail.grammar

    def summary(self) -> pd.DataFrame:
        """Estimates of each rule probability θ, and then of each fitted parameter, such as alpha."""
        return self._results().summary()

    def draws(self, *, wide: bool = False) -> pd.DataFrame:
        """One row for each chain, draw and estimate, with its weight λ and probability θ.

        If `wide`, a row for each draw and a column for each estimate, as R's posterior package reads them.
        """
        return self._results().wide_draws() if wide else self._results().draws()

    def to_arviz(self, *, log_likelihood: bool = False) -> "DataTree":
        """The draws of `theta`, `lambda`, each fitted parameter and any `population`, as an xarray DataTree.

        It marks the draws that diverged, and has the fit's warnings as an attribute of `posterior`.
        With `log_likelihood` it has each participant's too, for `loo`. At first that queues a job and waits.
        """
        results = self._results()
        tree = draw_tables.to_arviz(
            results.summary(),
            results.drawn_reported(),
            results.drawn_weights(),
            results.labels(),
            results.diverged(),
        )
        tree["posterior"].attrs["warnings"] = "\n".join(results.warnings())
        cautions.warn([results])
        if log_likelihood:
            return draw_tables.with_log_likelihood(
                tree, *log_likelihood_by_participant(self._session, results)
            )
        return tree

    def to_inference_data(self, *, log_likelihood: bool = False) -> Any:
        """The same draws for the installed ArviZ: InferenceData before its version 1, and then a DataTree."""
        return draw_tables.for_installed_arviz(self.to_arviz(log_likelihood=log_likelihood))

    def population(self) -> pd.DataFrame:
        """Each class's estimates and share, or the sd and covariates' effects of what varies. Else empty."""
        return self._results().population()

    def participants(self) -> pd.DataFrame:
        """Each participant's probability of each class, or their estimates of what varies. Else empty."""
        return self._results().participants()

    def participant_hypotheses(self) -> pd.DataFrame:
        """The hypothesis that each most probably held for each set. Empty unless decision is sample."""
        return self._results().participant_hypotheses()

    def trial_hypotheses(self) -> pd.DataFrame:
        """The three most probable hypotheses at each trial of each sequence. Empty for numbers."""
        return self._results().trial_hypotheses()

    def check(self) -> pd.DataFrame:
        """Set the data beside posterior replicates. A `flagged` row's `finding` says what the fit misses."""
        return self._results().checks()

    def predictions(self) -> pd.DataFrame:
        """People's counts and the model's predictions, for each cell that was fitted."""
        return self._results().predictions()

    def scores(self) -> pd.DataFrame:
        """How well the initial and the MAP weights match the responses."""
        return self._results().scores()

    def chains(self) -> pd.DataFrame:
        """Each sampling chain's draws, divergences, acceptance rate and evaluations for each draw."""
        return self._results().chains()

    def coverage(self) -> pd.DataFrame:
        """Each example set's coverage under the initial and the MAP weights. Empty unless searched."""
        return self._results().coverage()

    def exclusions(self) -> pd.DataFrame:
        """What each exclusion rule removed from each participant. Known before the fit is done."""
        return self._session.stored_fit(self._detail()).exclusions()

    def hypotheses(self) -> pd.DataFrame:
        """The hypotheses of the fit's space, each with its expression, extension, size and log prior."""
        return self._results().hypotheses()

    def predict(
        self,
        examples: str | Iterable[int] | Table,
        *,
        alpha: float | None = None,
        lapse: float | None = None,
        guess: float | None = None,
        top: int = 10,
        negatives: str | Iterable[int] | None = None,
        size_exponent: float | None = None,
        prior_exponent: float | None = None,
        slope: float | None = None,
        decay: float | None = None,
        columns: Mapping[str, str] | None = None,
        where: Where | None = None,
        yes: Any = None,
        no: Any = None,
        series: str | None = None,
        primitives: PrimitiveSource | None = None,
        out: str | os.PathLike[str] | None = None,
    ) -> Prediction:
        """Show what the learner infers from some examples, under the fitted weights.

        For objects or functions, the examples are a file or a DataFrame of labelled inputs, which is read
        with the fit's columns, and with `series`, `columns`, `where`, `yes` and `no` as by `Lab.import_data`.
        For numbers or things, such a table has many example sets. `out` is a CSV file for the predictions.
        Inputs that are new to the fit need its `primitives` again.
        If the grammar is searched and the examples are new to the fit, this queues a search and waits for it.
        """
        given = {"alpha": alpha, "lapse": lapse, "guess": guess, "slope": slope, "decay": decay}
        given |= {"size_exponent": size_exponent, "prior_exponent": prior_exponent}
        reading = {"columns": columns, "where": where, "yes": yes, "no": no, "series": series}
        at_map = self._at_map(primitives).fixing(given)
        check_csv_path(out, [examples])
        return predict(at_map, read_examples(examples, negatives, at_map.model.universe, reading), top, out)

    def evaluate(
        self,
        dataset: str | None = None,
        *,
        exclude: Sequence[str] | None = None,
        primitives: PrimitiveSource | None = None,
    ) -> Evaluation:
        """Set the MAP's predictions against the fitted responses, or against other data or exclusions.

        If the grammar is searched and some example sets are new to the fit, this queues a search and waits.
        """
        if dataset is None:
            dataset, exclude = self.dataset, self.settings["exclude"] if exclude is None else exclude
        with self._reading():
            at_map = self._at_map(primitives)
            data = self._session.filtered(dataset, exclude, at_map.settings.covariate)
        at_map = at_map.shown(data.table.universe, f"The dataset {data.dataset.name!r}")
        at_map.model.check_scoring(data.observations)
        at_map = at_map.among(data.table, data.selection.kept)
        predictor, with_attribute = (
            at_map.predictor(data.observations.stimuli),
            partial(self._session.with_attribute, data.dataset),
        )
        return Evaluation(data.table, data.selection.kept, predictor, at_map.estimates, with_attribute)

    def difference(
        self,
        other: "Fit | None" = None,
        *,
        by: str | None = None,
        level: float = DEFAULT_LEVEL,
        table: str | None = None,
        plot: str | os.PathLike[str] | None = None,
        labels: Mapping[str, str] | None = None,
        primitives: PrimitiveSource | None = None,
    ) -> Any:
        """This fit's estimates less the other's, with intervals over participants, shared ones too.

        In place of another fit, `by` names an attribute with two values. That queues their fits, and waits.
        Returns a DataFrame, or with `table`, its "latex" or "markdown". `plot` is a file to draw it in.
        """
        return present_difference(self._pair(other, by, primitives), level, table, plot, labels)

    def refit(
        self,
        dataset: str | None = None,
        *,
        exclude: Sequence[str] | None = None,
        name: str | None = None,
        primitives: PrimitiveSource | None = None,
        **settings: Any,
    ) -> "Fit":
        """Queue this fit again, with another dataset, other exclusions, or another `grammar` or settings.

        All else stays as it was chosen. Inputs that are new to the fit need its `primitives` again.
        """
        changes = {"dataset": dataset, "exclude": exclude, **settings}
        return Fit(self._session, self._refits(primitives).queue(changes, name))

    def sweep(
        self, *, by: str | None = None, primitives: PrimitiveSource | None = None, **values: Any
    ) -> Sweep:
        """Queue a `refit` for every combination of some values, and return at once.

        Give a list for what `refit` changes, as in alpha=[0.7, 0.9], exclude=[[], ["typicality:5%"]].
        With `by`, each group of that attribute has its own fit in each combination.
        """
        settings, details = self._refits(primitives).queue_all(values, by)
        return Sweep(self._session, [Fit(self._session, detail) for detail in details], settings)

    def extend(self, draws: int | None = None, *, name: str | None = None) -> "Fit":
        """Queue a new fit whose chains go on for `draws` more draws each: by default, as many again.

        This fit must be done, or have failed because its chains did not converge.
        """
        detail = self._detail()
        has_chains = detail.state == "failed" and "sampling" in detail.notes
        results = self._session.stored_fit(detail) if has_chains else self._results()
        if draws is not None and draws < 1:
            raise InputError(f"draws is {draws}, but should be 1 or more.")
        return Fit(self._session, queue_extension(self._session, results, draws, name))

    def refine(self, *, rounds: int | None = None, name: str | None = None) -> "Fit":
        """Queue a new fit of the whole grammar, whose trees are summed by meaning instead of searched."""
        stored = self._session.stored_fit(self._detail())
        is_refined = stored.settings.refine and stored.detail.algorithm_version == ALGORITHM_VERSION
        if not stored.model.space.needs_search or is_refined and rounds is None:
            log.info("%r is a fit of the whole grammar, so there is nothing to refine.", self.name)
            return self
        return Fit(self._session, queue_refinement(self._session, stored, rounds, name))

    def _refits(self, primitives: PrimitiveSource | None) -> Refits:
        return Refits(self._session, self._session.stored_fit(self._detail()), primitives)

    def _pair(self, other: "Fit | None", by: str | None, primitives: PrimitiveSource | None) -> SideBySide:
        if by is not None and other is None:
            return self._refits(primitives).groups(by, are_a_pair=True)
        if other is None or by is not None:
            raise InputError(
                "Give either another fit to subtract, or the attribute of two groups, with --by."
            )
        return SideBySide.of([self._results(), other._results()])

    def _described(self) -> list[str]:
        results = self._results()
        score = results.scores().set_index("stage").loc["map"]
        scores = (
            f"At the MAP: log score {number(score.log_score, 4)}, baseline {number(score.baseline, 4)}, "
            f"R² of cells {number(score.r2_cells)}, noise ceiling {number(score.noise_ceiling)}."
        )
        return [" ".join(overview(results)), " ".join([scores, *self._score_notes()])]

    def _results(self) -> StoredFit:
        return self._session.stored_fit(self._finished())

    def _score_notes(self) -> list[str]:
        return score_notes([self._results().model])

    def _at_map(self, primitives: PrimitiveSource | None = None) -> WeightedModel:
        """Whatever is worked out from the MAP shares the fit's warnings, so this gives them."""
        results = self._results()
        cautions.warn([results])
        return WeightedModel.of_fit(self._session, results, primitives)


def present_difference(
    pair: SideBySide,
    level: float,
    table: str | None,
    plot: str | os.PathLike[str] | None,
    labels: Mapping[str, str] | None,
) -> Any:
    """The arguments after `pair`, and the result, are those of `Fit.difference`."""
    if plot is None:
        cautions.warn([pair])
    else:
        from lotfit.report import figures

        figures.plot_results(pair, "difference", figures.Selection(level=level), 1, path=plot, labels=labels)
    if table:
        return markup.in_words(partial(difference_table, pair, level), table, labels)
    return difference(pair.fits, level)
