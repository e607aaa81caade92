"""A fit of a grammar to a dataset."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lotfit import planning
from lotfit.errors import InputError
from lotfit.job import Job
from lotfit.learners import Learner, settings_of, split_values
from lotfit.messages import log
from lotfit.model.grammar import Grammar, is_searched
from lotfit.options import FitSettings, read_settings
from lotfit.prediction import Prediction, predict
from lotfit.query import draws as draw_tables
from lotfit.query.differences import Estimates, difference
from lotfit.query.evaluation import Evaluation
from lotfit.session import Selected, Session
from lotfit.store import requests, results, spaces
from lotfit.store.requests import Request, StoredJob
from lotfit.studies import hypotheses_of

if TYPE_CHECKING:
    from xarray import DataTree

_INTERVAL_DRAWS = 200


class Fit(Job):
    """Methods that give results raise JobError until the fit is done."""

    def __init__(self, session: Session, detail: Any) -> None:
        super().__init__(session, detail)
        self.dataset: str = detail.dataset
        self.grammar: str = detail.grammar

    def summary(self) -> pd.DataFrame:
        """Estimates of each θ, and then of any fitted alpha, lapse or guess, which have no nonterminal."""
        self._finished()
        query = """
            SELECT * FROM public.rule_estimates WHERE fit = %(fit)s
            UNION ALL
            SELECT fit, NULL, parameter, initial, map, mean, sd, q05, q95, r_hat, ess_bulk, ess_tail,
                clustered_se, clustered_q05, clustered_q95, flag, position
            FROM public.parameter_estimates WHERE fit = %(fit)s ORDER BY position
        """
        return self._session.frame(query, {"fit": self.name}).drop(columns=["fit", "position"])

    def draws(self) -> pd.DataFrame:
        """One row for each chain, draw and estimate, with its weight λ and probability θ."""
        return draw_tables.to_frame(self.summary(), *self._draws())

    def to_arviz(self) -> "DataTree":
        """The draws of `theta`, `lambda` and any fitted noise parameter, as ArviZ takes them."""
        return draw_tables.to_arviz(self.summary(), *self._draws())

    def predictions(self) -> pd.DataFrame:
        """People's counts and the model's P(yes), for each cell that was fitted."""
        return self._view("predictions", "cardinality(examples), examples, target")

    def scores(self) -> pd.DataFrame:
        """How well the initial and the MAP weights match the responses."""
        return self._view("fit_summaries", "stage")

    def warnings(self) -> list[str]:
        """Reasons not to trust this fit, in plain words. Empty if none was found."""
        return self._finished().notes["warnings"]

    def chains(self) -> pd.DataFrame:
        return self._view("fit_chains", "chain")

    def coverage(self) -> pd.DataFrame:
        """Each example set's coverage under the initial and the MAP weights. Empty unless searched."""
        return self._view("fit_coverage", "cardinality(examples), examples")

    def exclusions(self) -> pd.DataFrame:
        query = "SELECT * FROM public.exclusions WHERE fit = %s"
        return self._session.frame(query, [self._detail().name]).drop(columns="fit")

    def hypotheses(self) -> pd.DataFrame:
        return hypotheses_of(self._session, self._finished().space_id)

    def predict(
        self,
        examples: str | Iterable[int],
        *,
        alpha: float | None = None,
        lapse: float | None = None,
        guess: float | None = None,
        top: int = 10,
    ) -> Prediction:
        """Run the learner under the fitted weights. Examples that no chain has seen get their own search."""
        noise = {"alpha": alpha, "lapse": lapse, "guess": guess}
        learner = self._learner().with_noise(noise)
        return predict(learner, examples, top, (each.with_noise(noise) for each in self._drawn(learner)))

    def evaluate(self, dataset: str | None = None, *, exclude: Sequence[str] | None = None) -> Evaluation:
        """Set the MAP's predictions against the fitted responses, or against another dataset or selection."""
        if dataset is None:
            dataset, exclude = self.dataset, self.settings["exclude"] if exclude is None else exclude
        learner, selected = self._learner(), self._session.select(dataset, exclude)
        selected.check_domain(learner.grammar)
        table, kept = selected.table, selected.selection.kept
        p_yes = learner.p_yes(selected.observations.example_sets)
        return Evaluation(table, kept, p_yes, lambda name: self._session.select(dataset, exclude, name).table)

    def difference(self, other: "Fit", *, level: float = 0.95) -> pd.DataFrame:
        """This fit's estimates less the other's, with intervals clustered by participant."""
        return difference(self._estimates(), other._estimates(), self.dataset == other.dataset, level)

    def extend(self, draws: int | None = None, *, name: str | None = None) -> "Fit":
        """Queue a new fit whose chains go on for `draws` more draws each: by default, as many again."""
        detail = self._finished()
        if draws is not None and draws < 1:
            raise InputError(f"draws is {draws}, but should be 1 or more.")
        total = self.settings["draws"] + (draws or self.settings["draws"])
        return self._derive({"draws": total}, name, f"{self.name}-extended", StoredJob(detail.key))

    def refine(self, *, rounds: int | None = None, name: str | None = None) -> "Fit":
        """Queue a new fit that searches again under the fitted weights until its estimates settle."""
        if not is_searched(self._grammar()):
            log.info("The grammar %r is enumerated exactly, so there is nothing to refine.", self.grammar)
            return self
        changes = {
            "refine": True,
            "refine_rounds": self.settings["refine_rounds"] if rounds is None else rounds,
        }
        return self._derive(changes, name, f"{self.name}-refined")

    def export(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write estimates, draws, predictions and hypotheses as CSV files, and return their paths."""
        from lotfit.exporting import export

        return export(self, Path(folder))

    def _derive(
        self, changes: dict, name: str | None, default_name: str, shorter: StoredJob | None = None
    ) -> "Fit":
        grammar = self._grammar()
        settings = read_settings(FitSettings, settings_of(self._detail()).model_dump() | changes).completed(
            grammar
        )
        selected = self._session.select(self.dataset, self.settings["exclude"])
        request = fit_request(selected, grammar, settings, name, shorter)
        return queue_fit(self._session, replace(request, default_name=default_name, parent_id=self._id))

    def _grammar(self) -> Grammar:
        digest = self._detail().spec["grammar"]
        with self._session.database.connection() as connection:
            return spaces.load_grammar_text(connection, digest, self.grammar)

    def _learner(self) -> Learner:
        return Learner.of_fit(self._session, self._finished())

    def _draws(self, columns: Sequence[str] = ("value", "weight")) -> list[np.ndarray]:
        """Return arrays of shape (chains, draws, estimates). Only rules have weights."""
        detail, summary = self._finished(), self.summary()
        widths = {"value": len(summary), "weight": int(summary["nonterminal"].count())}
        shape = self.settings["chains"], self.settings["draws"]
        with self._session.database.connection() as connection:
            return [
                results.load_draws(connection, detail.job_id, (*shape, widths[each]), each)
                for each in columns
            ]

    def _drawn(self, learner: Learner) -> Iterator[Learner]:
        for values in draw_tables.thinned(self._draws(["value"])[0], _INTERVAL_DRAWS):
            theta, noise = split_values(values, learner.settings)
            yield replace(learner, theta=theta, noise=noise)

    def _estimates(self) -> Estimates:
        summary = self.summary()
        with self._session.database.connection() as connection:
            arrays = results.load_request_arrays(connection, self._id)
        if "influence" not in arrays:
            raise InputError(
                f"{self.name!r} has too few participants for an interval clustered by participant."
            )
        return Estimates(
            summary, arrays["participants"].tolist(), arrays["influence"], arrays["prior_variance"]
        )


def fit_request(
    selected: Selected,
    grammar: Grammar,
    settings: FitSettings,
    name: str | None,
    shorter: StoredJob | None = None,
) -> Request:
    selected.check_domain(grammar)
    return Request(
        "fit",
        planning.fit_job(grammar, selected.observations, settings, shorter),
        name,
        f"{selected.dataset.name}/{grammar.name}",
        {**settings.model_dump(), "exclude": selected.rules},
        selected.dataset.id,
        grammar.name,
        exclusions=selected.selection.removals.to_dict("records"),
    )


def queue_fit(session: Session, request: Request) -> Fit:
    return Fit(session, requests.submit(session.database, request))
