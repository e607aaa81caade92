"""The way in to a store."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import pandas as pd

from lotfit import planning, simulating
from lotfit.comparing import queue_comparison
from lotfit.dataset import Dataset, save_dataset
from lotfit.errors import InputError
from lotfit.fit import Fit, fit_request, queue_fit
from lotfit.job import Job
from lotfit.learners import Learner, queue_search
from lotfit.messages import log
from lotfit.model.grammar import is_searched, load_grammar
from lotfit.model.limits import DEFAULT_DOMAIN
from lotfit.options import FitSettings, Folding, read_settings
from lotfit.prediction import Prediction, predict
from lotfit.query.exclusions import Selection
from lotfit.reading import read_responses
from lotfit.session import Session
from lotfit.simulating import Source, Trials
from lotfit.store import datasets, names, requests
from lotfit.store.database import Arguments
from lotfit.store.servers import Servers
from lotfit.store.sql import run_read_only
from lotfit.studies import Comparison, Recovery, Search
from lotfit.waiting import wait_for

GrammarSource = str | os.PathLike[str]

DEFAULT_GRAMMAR = "independent"
_KINDS: dict[str, type[Job]] = {"fit": Fit, "search": Search, "comparison": Comparison, "recovery": Recovery}


class Lab:
    """A connection to a store. Make one with `Lab.connect()`."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @classmethod
    def connect(cls, database_url: str | None = None, *, home: str | os.PathLike[str] | None = None) -> Self:
        """Use the lab's database if a URL is given or in LOTFIT_DATABASE_URL, and else a private store."""
        lab = cls(Session(Servers.configured(database_url, home)))
        lab._session.database.row("SELECT")
        return lab

    def close(self) -> None:
        """Close the connections. Queued work goes on, and a private store keeps running."""
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def import_data(
        self,
        source: str | Path | Sequence[str | Path] | pd.DataFrame,
        name: str,
        *,
        columns: Mapping[str, str] | None = None,
        domain: int = DEFAULT_DOMAIN,
    ) -> Dataset:
        """Store trials or yes/no counts from files or a DataFrame. Repeating an import changes nothing."""
        names.check_name(name)
        reading = read_responses(source, columns=columns, domain=domain)
        for note in reading.notes:
            log.warning("%s", note)
        origin = {"files": reading.sources, "columns": dict(columns or {})}
        return save_dataset(self._session.database, name, reading.table, origin, reading.skipped)

    def delete_dataset(self, name: str) -> None:
        """Refused while a fit or another job depends on the dataset."""
        datasets.delete_dataset(self._session.database, name)

    def preview_exclusions(self, dataset: str, exclude: Sequence[str]) -> Selection:
        """Show what rules would remove: `.steps` by rule, and `.removals` by rule and participant."""
        found = self._session.select(dataset, exclude).selection
        return Selection(found.kept.copy(), found.steps.copy(), found.removals.copy())

    def fit(
        self,
        dataset: str,
        grammar: GrammarSource = DEFAULT_GRAMMAR,
        *,
        name: str | None = None,
        exclude: Sequence[str] = (),
        **settings: Any,
    ) -> Fit:
        """Queue a fit and return at once. Repeating a request returns its fit.

        Settings: preset, sampler, chains, draws, warmup, target_accept, seed, alpha, lapse, guess,
        search_seed, search_steps, search_keep, refine and refine_rounds.
        """
        loaded = load_grammar(grammar)
        asked = read_settings(FitSettings, settings).completed(loaded)
        selected, plain = self._session.select(dataset, exclude), asked.model_copy(update={"refine": False})
        if not (asked.refine and is_searched(loaded)):
            return queue_fit(self._session, fit_request(selected, loaded, plain, name))
        parent = fit_request(
            selected, loaded, plain.model_copy(update={"refine_rounds": FitSettings().refine_rounds}), None
        )
        refined = fit_request(selected, loaded, asked, name)
        return queue_fit(self._session, refined.following(parent, "refined"))

    def search(
        self,
        dataset: str,
        grammar: GrammarSource = "compositional",
        *,
        name: str | None = None,
        exclude: Sequence[str] = (),
        **settings: Any,
    ) -> Search:
        """Queue the making of a space, which fits with the same search settings and alpha then share."""
        loaded, selected = load_grammar(grammar), self._session.select(dataset, exclude)
        selected.check_domain(loaded)
        asked = read_settings(FitSettings, settings).completed(loaded)
        job = planning.space_job(loaded, selected.observations.example_sets, asked)
        return queue_search(self._session, loaded, job, name, selected.dataset)

    def predict(
        self,
        examples: str | Iterable[int],
        grammar: GrammarSource = DEFAULT_GRAMMAR,
        *,
        weights: Mapping[str, float] | None = None,
        top: int = 10,
        **settings: Any,
    ) -> Prediction:
        """Run the learner under a grammar's weights. Settings: alpha, lapse, guess, and the search's."""
        learner = Learner.of_grammar(
            self._session, load_grammar(grammar), weights, read_settings(FitSettings, settings)
        )
        return predict(learner, examples, top)

    def compare(
        self,
        fits: Sequence[Fit | str],
        *,
        folds: int = 5,
        holdout: str = "sets",
        seed: int = 0,
        name: str | None = None,
    ) -> Comparison:
        """Queue a cross-validation of fits of the same data, holding out whole "sets" or "participants"."""
        folding = read_settings(Folding, {"folds": folds, "holdout": holdout, "seed": seed})
        return queue_comparison(self._session, [fit._detail() for fit in self._fits(fits)], folding, name)

    def simulate(
        self,
        name: str,
        grammar: GrammarSource | None = None,
        *,
        fit: Fit | str | None = None,
        weights: Mapping[str, float] | None = None,
        like: str | None = None,
        exclude: Sequence[str] | None = None,
        participants: int | None = None,
        random_participants: int = 0,
        seed: int = 0,
        **settings: Any,
    ) -> Dataset:
        """Store responses simulated from a grammar with `weights`, or from a fit's MAP.

        The trials are those of the dataset `like`, else of the fit, else of a fresh experiment of
        the paper's design. Settings: alpha, lapse, guess, and for a grammar the search's.
        """
        source = self._source(grammar, fit, weights, like, exclude, participants, settings)
        return simulating.simulate(source, name, random_participants, seed, settings)

    def recover(
        self,
        grammar: GrammarSource | None = None,
        *,
        fit: Fit | str | None = None,
        weights: Mapping[str, float] | None = None,
        like: str | None = None,
        exclude: Sequence[str] | None = None,
        participants: int | None = None,
        replicates: int = 50,
        name: str | None = None,
        **settings: Any,
    ) -> Recovery:
        """Queue `replicates` rounds of simulating and fitting. Trials are chosen as in `simulate`.

        The truth is a fit's MAP, or the grammar with `weights`, or else is drawn from the prior
        for each round. Settings are those of `fit`; a fit's own are the defaults.
        """
        source = self._source(grammar, fit, weights, like, exclude, participants, settings)
        return simulating.queue_recovery(source, replicates, name, settings)

    def get_fit(self, name: str) -> Fit:
        return Fit(self._session, requests.find_request(self._session.database, name, "fit"))

    def get_job(self, name: str) -> Job:
        """Return the Fit, Search, Comparison or Recovery of this name."""
        detail = requests.find_request(self._session.database, name)
        return _KINDS[detail.kind](self._session, detail)

    def wait(self, jobs: Iterable[Job | str], timeout: float | None = None, *, progress: bool = True) -> None:
        """Block until no job can go further, and then raise JobError if any failed or was cancelled."""
        given = [jobs] if isinstance(jobs, str | Job) else jobs
        wait_for(
            self._session,
            [(job if isinstance(job, Job) else self.get_job(job)).name for job in given],
            timeout,
            progress,
        )

    def datasets(self) -> pd.DataFrame:
        return self._session.frame("SELECT * FROM public.datasets ORDER BY created_at")

    def jobs(self) -> pd.DataFrame:
        """Every job, oldest first, with its owner, state, progress and seconds left."""
        return self._session.frame("SELECT * FROM public.jobs ORDER BY created_at, name")

    def sql(self, query: str, parameters: Arguments = None) -> pd.DataFrame:
        """Run one statement that only reads. Pass values as `parameters`, for %s or %(name)s in the query."""
        return run_read_only(self._session.database, query, parameters)

    def report(
        self,
        fits: Sequence[Fit | str],
        folder: str | os.PathLike[str],
        *,
        examples: Sequence[str | Iterable[int]] = (),
        figure_format: str = "pdf",
    ) -> Path:
        """Write `report.html` and each figure into the folder. `examples` are further sets to draw."""
        from lotfit.report import write_report

        return write_report(self, self._fits(fits), Path(folder), examples, figure_format)

    def _fits(self, fits: Sequence[Fit | str] | Fit) -> list[Fit]:
        given = [fits] if isinstance(fits, str | Fit) else fits
        return [fit if isinstance(fit, Fit) else self.get_fit(fit) for fit in given]

    def _source(
        self,
        grammar: GrammarSource | None,
        fit: Fit | str | None,
        weights: Mapping[str, float] | None,
        like: str | None,
        exclude: Sequence[str] | None,
        participants: int | None,
        settings: dict[str, Any],
    ) -> Source:
        trials = Trials(like, exclude, participants)
        if fit is None:
            loaded = load_grammar(grammar or DEFAULT_GRAMMAR)
            return Source.of_grammar(self._session, loaded, weights, trials, settings)
        if grammar is not None or weights is not None:
            raise InputError("Simulate from a fit, or from a grammar with weights, but not from both.")
        return Source.of_fit(self._fits([fit])[0], trials)
