"""The way in to a store."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from lotfit.dataset import Dataset, dataset_of
from lotfit.errors import InputError
from lotfit.fit import Fit
from lotfit.job import Job, job_of, plot_jobs
from lotfit.local.servers import Servers
from lotfit.model.grammar import applied_to
from lotfit.model.limits import DEFAULT_DOMAIN
from lotfit.prediction import Prediction, predict, read_examples
from lotfit.query.exclusions import Selection
from lotfit.query.results import StudyResults
from lotfit.queueing.comparisons import queue_comparison
from lotfit.queueing.designs import queue_design
from lotfit.queueing.experiments import GivenDesign, TrialSource
from lotfit.queueing.fits import fit_request
from lotfit.queueing.imports import Import, ImportRequest
from lotfit.queueing.power import queue_power
from lotfit.queueing.predicting import WeightedModel
from lotfit.queueing.recoveries import queue_recovery
from lotfit.queueing.reports import choose_stimuli
from lotfit.queueing.searches import queue_search
from lotfit.queueing.session import Session
from lotfit.queueing.simulations import simulate
from lotfit.queueing.truth import Truth
from lotfit.queueing.waiting import wait_for
from lotfit.reading.grammars import load_grammar
from lotfit.reading.labelled import Labelled
from lotfit.reading.options import Source, Table, Where
from lotfit.reading.primitives import PrimitiveSource
from lotfit.reading.rows import each_once
from lotfit.reading.things import universe_of_things
from lotfit.specs.settings import FitSettings, read_settings
from lotfit.store import names
from lotfit.store.data import datasets
from lotfit.store.database import Arguments
from lotfit.store.queue import requests
from lotfit.store.queue.submitting import submit
from lotfit.store.results.views import read_view
from lotfit.store.sql import run_read_only
from lotfit.studies import Comparison, Design, Power, Recovery, Search
from lotfit.writing.spreadsheet import check_csv_path, save_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GrammarSource = str | os.PathLike[str]

DEFAULT_GRAMMAR = "independent"


class Lab:
    """A connection to a store. Make one with `Lab.connect()`.

    A Lab or a job may be passed to another process, where it connects again. Its pickle holds no password.
    """

    def __init__(self, session: Session) -> None:
        self._session = session

    @classmethod
    def connect(cls, database_url: str | None = None, *, home: str | os.PathLike[str] | None = None) -> Self:
        """Use the lab's database if a URL is given or in LOTFIT_DATABASE_URL, and else a private store."""
        lab = cls(Session(Servers.configured(database_url, home)))
        lab._session.database.login_and_version()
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
        source: Source,
        name: str,
        *,
        columns: Mapping[str, str] | None = None,
        domain: int = DEFAULT_DOMAIN,
        scale: str | Sequence[float] | None = None,
        where: Where | None = None,
        yes: Any = None,
        no: Any = None,
        rt_unit: str | None = None,
        items: Table | None = None,
        attributes: Table | None = None,
        dry_run: bool = False,
        features: str | Sequence[str] | None = None,
        inputs: str | Sequence[str] | None = None,
        series: str | None = None,
        things: Table | None = None,
        choices: str | Iterable[Any] | None = None,
        sessions: str | None = None,
        verbatim: bool = False,
        onto: str | None = None,
    ) -> Any:
        """Store responses from files or a DataFrame, and return the Dataset. Repeating this changes nothing.

        With a `scale`, such as "1..7" or (1, 7), the responses are ratings. `where` chooses rows, as in
        {"task": "judge"}, and `yes` and `no` name the keys, buttons or words that mean each. `items` is the
        key to a file with one row for each participant, and `attributes` a table of participants to join.

        With `features`, such as "shape,color,size", each row is an object that those columns describe.
        With `inputs` it is the input of a function, and its label and response are among the `choices`, such
        as "0..16" or a list. By default those are the values that occur. `series` names a column of series,
        whose next symbol is the response. `things` is a table of the things that examples and targets name.
        `sessions` is "first", "last", "separate" or "merge", for an id that has several.
        `verbatim` is for a bundle's file, which was cleaned already: every row counts, as it is spelt.
        `onto` names a stored dataset, whose responses come first and whose options are the defaults.
        A `dry_run` stores nothing, and returns an account of what was read.
        """
        names.check_name(name)
        request = ImportRequest.of(
            self._session,
            source,
            name,
            onto,
            columns=columns,
            domain=domain,
            scale=scale,
            where=where,
            yes=yes,
            no=no,
            rt_unit=rt_unit,
            items=items,
            attributes=attributes,
            features=features,
            inputs=inputs,
            series=series,
            things=things,
            choices=choices,
            sessions=sessions,
            verbatim=verbatim,
        )
        return request.dry_run() if dry_run else dataset_of(Import.read(self._session, request).store())

    def delete_dataset(self, name: str) -> None:
        """Delete a dataset. Refused while a fit or another job depends on the dataset."""
        with self._session.servers.deleting(self._session.database):
            datasets.delete_dataset(self._session.database, name)

    def preview_exclusions(self, dataset: str, exclude: Sequence[str]) -> Selection:
        """Show what rules would remove: `.steps` by rule, and `.removals` by rule and participant."""
        found = self._session.filtered(dataset, exclude).selection
        return Selection(found.kept.copy(), found.steps.copy(), found.removals.copy())

    def fit(
        self,
        dataset: str,
        grammar: GrammarSource = DEFAULT_GRAMMAR,
        *,
        name: str | None = None,
        exclude: Sequence[str] = (),
        primitives: PrimitiveSource | None = None,
        **settings: Any,
    ) -> Fit:
        """Queue a fit and return at once. Repeating a request returns its fit.

        `primitives` is a Python file, or a list of functions. They are called here, before this returns.

        Settings: preset, sampler, chains, draws, max_draws, warmup, target_accept, intervals, seed, alpha,
        lapse, guess, size_exponent, prior_exponent, slope, decay, decision, prior, classes, vary, covariate,
        search_seed, search_steps, search_keep, refine and refine_rounds.
        """
        loaded = load_grammar(grammar, primitives)
        asked = read_settings(FitSettings, settings)
        request = fit_request(self._session, dataset, exclude, loaded, asked, name)
        return Fit(self._session, submit(self._session.database, request))

    def search(
        self,
        dataset: str,
        grammar: GrammarSource = "compositional",
        *,
        name: str | None = None,
        exclude: Sequence[str] = (),
        primitives: PrimitiveSource | None = None,
        **settings: Any,
    ) -> Search:
        """Queue the making of a hypothesis space. Fits with the same search settings and alpha use it."""
        loaded, data = load_grammar(grammar, primitives), self._session.filtered(dataset, exclude)
        loaded = data.applied(loaded)
        asked = read_settings(FitSettings, settings).completed(loaded)
        model, stimuli = asked.model(loaded), data.observations.stimuli
        detail = queue_search(self._session, model, stimuli, asked, name=name, dataset=data.dataset)
        return Search(self._session, detail)

    def predict(
        self,
        examples: str | Iterable[int] | Table,
        grammar: GrammarSource = DEFAULT_GRAMMAR,
        *,
        weights: Mapping[str, float] | None = None,
        primitives: PrimitiveSource | None = None,
        top: int = 10,
        negatives: str | Iterable[int] | None = None,
        features: str | Sequence[str] | None = None,
        inputs: str | Sequence[str] | None = None,
        series: str | None = None,
        things: Table | None = None,
        choices: str | Iterable[Any] | None = None,
        columns: Mapping[str, str] | None = None,
        where: Where | None = None,
        yes: Any = None,
        no: Any = None,
        out: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> Prediction:
        """Show what the learner infers from some examples, under a grammar's weights.

        For objects or functions, the examples are a file or a DataFrame of labelled inputs, which is read
        with `features`, `inputs` or `series`, and `choices`, `columns`, `where`, `yes` and `no`, as by
        `import_data`. With a table of `things`, the examples are their names. For numbers or things, a file
        or a DataFrame has many example sets. `out` is a CSV file for the predictions.
        Settings: the named parameters, and those of the search. With a searched grammar this queues a search
        for the examples and waits for it, unless that search is stored already.
        """
        loaded, asked = load_grammar(grammar, primitives), read_settings(FitSettings, settings)
        if asked.vary or asked.classes > 1:
            raise InputError(
                "Only a fit knows how people differ. Predict from one, or leave out vary and classes."
            )
        reading = {
            "features": features,
            "inputs": inputs,
            "series": series,
            "choices": choices,
            "columns": columns,
            "where": where,
            "yes": yes,
            "no": no,
        }
        check_csv_path(out, [examples, things])
        if things is not None:
            loaded = applied_to(loaded, universe_of_things(things), "The table")
        shown = read_examples(examples, negatives, loaded.universe, reading, is_made_up=True)
        if isinstance(shown, Labelled):
            loaded = applied_to(loaded, shown.universe, "The file")
        weighted = WeightedModel.of_grammar(self._session, loaded, weights, asked)
        return predict(weighted.fixing(settings), shown, top, out)

    def compare(
        self,
        fits: Sequence[Fit | str],
        *,
        folds: int | Mapping[str, int] = 5,
        holdout: str = "sets",
        seed: int = 0,
        name: str | None = None,
    ) -> Comparison:
        """Queue a cross-validation of fits of the same data, on the same folds.

        `holdout` is "sets" or "sequences", "participants", or any column that groups responses.
        `folds` is their number, or else gives each participant's fold, from 0.
        """
        details = [fit._detail() for fit in self._fits(fits)]
        return Comparison(self._session, queue_comparison(self._session, details, folds, holdout, seed, name))

    def simulate(
        self,
        name: str,
        grammar: GrammarSource | None = None,
        *,
        fit: Fit | str | None = None,
        weights: Mapping[str, float] | None = None,
        primitives: PrimitiveSource | None = None,
        like: str | None = None,
        exclude: Sequence[str] | None = None,
        participants: int | None = None,
        design: Table | Design | None = None,
        sets_per_participant: int | None = None,
        random_participants: int = 0,
        seed: int = 0,
        out: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> Dataset:
        """Store responses simulated from a grammar with `weights`, or from a fit's MAP.

        The trials are those of the dataset `like` or of a `design`, else of the fit, else of a fresh
        experiment like the paper's. A design is a table of examples and targets, or of sequences, of which
        each participant sees `sets_per_participant`, or else all. A table of sequences is read with
        `features`, `inputs` or `series`, and `choices`. Its other columns become attributes.
        `out` is a CSV file for the responses.

        Settings: the named parameters, and for a grammar decision, vary and the search's.
        With a searched grammar this may queue a search for the example sets, and wait for it.
        """
        origin = TrialSource(
            like, exclude, participants, _table_of(design), sets_per_participant, _popped_reading(settings)
        )
        truth = self._truth(grammar, fit, weights, primitives, origin, settings)
        check_csv_path(out, [design])
        dataset, table = simulate(truth, name, random_participants, seed, settings)
        if out is not None:
            save_csv(each_once(table), Path(out))
        return dataset_of(dataset)

    def recover(
        self,
        grammar: GrammarSource | None = None,
        *,
        fit: Fit | str | None = None,
        weights: Mapping[str, float] | None = None,
        primitives: PrimitiveSource | None = None,
        like: str | None = None,
        exclude: Sequence[str] | None = None,
        participants: int | None = None,
        design: Table | Design | None = None,
        sets_per_participant: int | None = None,
        replicates: int = 50,
        name: str | None = None,
        **settings: Any,
    ) -> Recovery:
        """Queue `replicates` rounds of simulating and fitting. Trials are chosen as in `simulate`.

        The truth is a fit's MAP, or the grammar with `weights`, or else is drawn from the prior
        for each round. Settings are those of `fit`; a fit's own are the defaults.
        With a fit, the people differ as its participants do.
        """
        origin = TrialSource(
            like, exclude, participants, _table_of(design), sets_per_participant, _popped_reading(settings)
        )
        truth = self._truth(grammar, fit, weights, primitives, origin, settings)
        return Recovery(self._session, queue_recovery(truth, replicates, name, settings))

    def power(
        self,
        fit: Fit | str,
        participants: int | str | Iterable[int] = (20, 50, 200),
        *,
        effect: Mapping[str, float] | None = None,
        design: Table | Design | None = None,
        sets_per_participant: int | None = None,
        primitives: PrimitiveSource | None = None,
        seed: int = 0,
        name: str | None = None,
    ) -> Power:
        """Queue a power analysis for studies of these sizes, whose people vary as those of the fit do.

        `effect` gives true differences between two groups, as in {"math": 0.1}. The stimuli are the fit's
        own, or else a `design`, as in `simulate`.
        """
        pilot = WeightedModel.of_fit(self._session, self._fits([fit])[0]._results(), primitives)
        given = GivenDesign.read(_table_of(design), sets_per_participant, pilot.model.universe)
        asked = {"effect": effect, "seed": seed}
        return Power(self._session, queue_power(self._session, pilot, participants, given, name, asked))

    def design(
        self,
        fits: Sequence[Fit | str] | Fit | str,
        *,
        sets: int,
        targets: int | None = None,
        out: str | os.PathLike[str] | None = None,
        candidates: Table | None = None,
        primitives: PrimitiveSource | None = None,
        name: str | None = None,
        **settings: Any,
    ) -> Design:
        """Queue the choice of example sets or sequences that best measure one fit, or tell several apart.

        With `out`, this waits and writes the table to that CSV file. `candidates` is a table to choose from.
        Without `targets`, every input of a sequence that can be asked is.
        Settings: about, set_sizes, include_sets, omit_sets, include_targets, omit_targets, participants,
        sets_per_participant, replicates and seed.
        """
        stored = [
            WeightedModel.of_fit(self._session, fit, primitives if fit.model.grammar.calls else None)
            for fit in (fit._results() for fit in self._fits(fits))
        ]
        asked = {"sets": sets, "targets": targets, **settings}
        check_csv_path(out, [candidates])
        job = Design(self._session, queue_design(self._session, stored, candidates, name, asked))
        if out is not None:
            save_csv(job.wait().stimuli(), Path(out))
        return job

    def get_fit(self, name: str) -> Fit:
        """Return the fit of this name, whether it has finished or not."""
        return Fit(self._session, requests.find_request(self._session.database, name, "fit"))

    def get_job(self, name: str) -> Job:
        """Return the job of this name, as the class of its kind."""
        return job_of(self._session, requests.find_request(self._session.database, name))

    def wait(self, jobs: Iterable[Job | str], timeout: float | None = None, *, progress: bool = True) -> None:
        """Block until no job is queued or running. Raises JobError if any failed or was cancelled."""
        wait_for(self._session, [job._detail().name for job in self._jobs(jobs)], timeout, progress)

    def datasets(self) -> pd.DataFrame:
        """Every dataset, oldest first, with its size, owner and provenance."""
        return read_view(self._session.database, "datasets")

    def jobs(self) -> pd.DataFrame:
        """Every job, oldest first, with its owner, state, progress and seconds left."""
        return read_view(self._session.database, "jobs")

    def sql(self, query: str, parameters: Arguments = None) -> pd.DataFrame:
        """Run one statement that only reads. Pass values as `parameters`, for %s or %(name)s in the query."""
        return run_read_only(self._session.database, query, parameters)

    def report(
        self,
        fits: Sequence[Job | str],
        folder: str | os.PathLike[str],
        *,
        examples: Sequence[str | Iterable[int]] = (),
        figure_format: str = "pdf",
        labels: Mapping[str, str] | None = None,
        width: str | float = "double",
    ) -> Path:
        """Write `report.html` and each figure into the folder, for jobs of any kind but searches.

        `labels` and `width` are as in `plot`. `examples` are further sets to draw. If a searched fit has not
        seen one of those sets, this queues a search for it and waits.
        """
        from lotfit.report.files import check_folder
        from lotfit.report.page import Gallery, Report

        jobs, gallery = self._jobs(fits), Gallery.of(figure_format, width, labels)
        if not jobs:
            raise InputError("A report needs at least one fit or other job.")
        check_folder(Path(folder))
        results = [job._results() for job in jobs]
        stored = [result for result in results if not isinstance(result, StudyResults)]
        studies = [result for result in results if isinstance(result, StudyResults)]
        report, chosen = Report(gallery), choose_stimuli(self._session, stored, examples)
        for at, fit in enumerate(stored):
            report.add_fit(at + 1, fit, chosen[at])
        return report.write(Path(folder), studies)

    def plot(
        self,
        jobs: Sequence[Job | str] | Job | str,
        path: str | os.PathLike[str] | None = None,
        *,
        kind: str | None = None,
        ax: Any = None,
        labels: Mapping[str, str] | None = None,
        width: str | float | None = None,
        **part: Any,
    ) -> "Figure":
        """Do as a job's `plot` does. Given several fits, set their estimates side by side."""
        return plot_jobs(self._jobs(jobs), path, kind, ax, labels, width, **part)

    def bundle(
        self,
        jobs: Sequence[Job | str] | Job | str,
        folder: str | os.PathLike[str],
        *,
        keep_ids: bool = False,
        keep_attributes: bool = False,
    ) -> Path:
        """Write all that a reader needs to check these fits, comparisons and recoveries into the folder.

        Participants get new ids, and attributes that no analysis used are left out, unless you keep them.
        """
        from lotfit.bundling.packing import write_bundle

        details = [job._detail() for job in self._jobs(jobs)]
        return write_bundle(self._session, details, Path(folder), keep_ids, keep_attributes)

    def reproduce(self, folder: str | os.PathLike[str]) -> pd.DataFrame:
        """Queue a bundle's jobs and wait for them. Each one's `verdict` is exact, agrees or differs.

        No code from the bundle is run, and one that was altered is refused.
        """
        from lotfit.bundling.reproducing import reproduce

        return reproduce(self, self._session, Path(folder))

    def _jobs(self, jobs: Iterable[Job | str] | Job | str) -> list[Job]:
        given = [jobs] if isinstance(jobs, str | Job) else jobs
        return list(dict.fromkeys(job if isinstance(job, Job) else self.get_job(job) for job in given))

    def _fits(self, fits: Sequence[Fit | str] | Fit | str) -> list[Fit]:
        given = [fits] if isinstance(fits, str | Fit) else fits
        return [fit if isinstance(fit, Fit) else self.get_fit(fit) for fit in given]

    def _truth(
        self,
        grammar: GrammarSource | None,
        fit: Fit | str | None,
        weights: Mapping[str, float] | None,
        primitives: PrimitiveSource | None,
        origin: TrialSource,
        settings: dict[str, Any],
    ) -> Truth:
        if fit is None:
            loaded = load_grammar(grammar or DEFAULT_GRAMMAR, primitives)
            return Truth.of_grammar(self._session, loaded, weights, origin, settings)
        if grammar is not None or weights is not None:
            raise InputError("Simulate from a fit, or from a grammar with weights, but not from both.")
        return Truth.of_fit(self._session, self._fits([fit])[0]._results(), origin, primitives)


def _popped_reading(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        name: settings.pop(name) for name in ("features", "inputs", "series", "choices") if name in settings
    }


def _table_of(design: Table | Design | None) -> Table | None:
    return design.stimuli() if isinstance(design, Design) else design
