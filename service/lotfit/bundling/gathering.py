"""Read from the store all that some jobs rest on, and write it out as a bundle's steps."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lotfit.bundling.anonymising import Aliases, Use, as_published, in_order_of_names
from lotfit.bundling.data_files import write_dataset
from lotfit.bundling.manifest import ComparisonStep, FitStep, ImportStep, JobStep, RecoveryStep
from lotfit.errors import InputError, NotFoundError
from lotfit.model.grammar import Grammar
from lotfit.model.observations import COLUMNS
from lotfit.model.parameters import DEFAULTS, Label
from lotfit.model.responses import ResponseTable
from lotfit.query.exclusions import parse_rules
from lotfit.query.results import FitResults, StudyResults
from lotfit.query.wording import numbered, slug
from lotfit.queueing.comparisons import compared_fits
from lotfit.queueing.results import results_of
from lotfit.queueing.session import Session
from lotfit.queueing.waiting import unfinished_error
from lotfit.reading.primitives import RECORDED_SUFFIX
from lotfit.specs.details import DatasetDetail, RequestDetail
from lotfit.specs.observations import pack_observations
from lotfit.specs.recovery import RecoverySpec
from lotfit.specs.settings import FitSettings
from lotfit.store.data.content import load_grammar, load_observations
from lotfit.store.data.datasets import find_dataset, load_dataset
from lotfit.store.queue.requests import find_request, statuses
from lotfit.store.results.fits import StoredFit
from lotfit.writing.export import optional_tables, write_results


def result_tables(job: FitResults | StudyResults) -> dict[str, pd.DataFrame]:
    """A fit's draws and hypotheses are left out, since they may take gigabytes and a rerun gives them."""
    if isinstance(job, StudyResults):
        return dict(job.tables)
    tables = {"estimates": job.summary(), "scores": job.scores(), "predictions": job.predictions()}
    return tables | {"exclusions": job.exclusions(), **optional_tables(job)}


class Gathering:
    """Writes data, grammars and results into a folder. `fits` and `studies` are then as it shows them."""

    def __init__(
        self, session: Session, jobs: Sequence[RequestDetail], keep_ids: bool, keep_attributes: bool
    ) -> None:
        self._session = session
        self._jobs = list({needed.id: needed for job in jobs for needed in self._with_needs(job)}.values())
        self._results = [results_of(session, job) for job in self._jobs]
        stored = [results for results in self._results if isinstance(results, StoredFit)]
        names = dict.fromkeys(str(fit.detail.dataset) for fit in stored)
        self._datasets = {name: self._load(name, stored, keep_attributes) for name in names}
        self._designs = {job.name: self._design(job) for job in self._jobs if self._has_own_trials(job)}
        uses = [self._use(name, table, stored) for name, (_, table) in self._datasets.items()]
        uses += [Use(table, covariates=list(table.attributes)) for table in self._designs.values()]
        self.aliases = Aliases(uses, keep_ids, keep_attributes)
        self.attributes = sorted({name for use in uses for name in use.table.attributes})
        self.fits: list[FitResults] = []
        self.studies: list[StudyResults] = []
        self._files: dict[str, str] = {}

    def write(self, folder: Path) -> Iterator[Any]:
        """Yield the steps, each after those that it needs."""
        for place, (name, (_, table)) in enumerate(self._datasets.items(), 1):
            yield self._write_data(name, table, folder, place)
        for place, (job, results) in enumerate(zip(self._jobs, self._results, strict=True), 1):
            shown = self._published(job, results)
            record = shown.record if isinstance(shown, StudyResults) else shown.record()
            versions = {"lotfit": record["lotfit_version"], "algorithm": record["algorithm_version"]}
            own: dict[str, Any] = {
                "name": job.name,
                "results": f"results/{numbered(place, job.name)}",
                "versions": versions,
            }
            write_results(shown, folder / own["results"], result_tables(shown))
            if isinstance(shown, StudyResults):
                self.studies.append(shown)
                yield from (
                    self._comparison(shown, own)
                    if job.kind == "comparison"
                    else self._recovery(job, own, folder)
                )
            else:
                self.fits.append(shown)
                yield FitStep(
                    dataset=record["dataset"],
                    **self._write_grammar(shown.model.grammar, folder),
                    exclude=shown.data().rules,
                    settings=_settings(job),
                    **own,
                )

    def _with_needs(self, job: RequestDetail) -> Iterator[RequestDetail]:
        needs = compared_fits(self._session, job) if job.kind == "comparison" else self._true_fit(job)
        for needed in (*needs, job):
            if needed.state != "done":
                raise unfinished_error(
                    needed.name, needed.state, statuses(self._session.database, [needed.name])[0].error
                )
            yield needed

    def _true_fit(self, job: RequestDetail) -> list[RequestDetail]:
        if job.kind != "recovery" or not (name := job.settings["fit"]):
            return []
        try:
            if (fit := find_request(self._session.database, name, "fit")).created_at <= job.created_at:
                return [fit]
        except NotFoundError:
            pass
        raise InputError(f"{job.name!r} took its truth from the fit {name!r}, which has since been deleted.")

    def _load(
        self, name: str, fits: Sequence[StoredFit], keep_attributes: bool
    ) -> tuple[DatasetDetail, ResponseTable]:
        dataset = find_dataset(self._session.database, name)
        settings = [fit.settings for fit in fits if fit.detail.dataset == name]
        used = {rule.attribute for own in settings for rule in parse_rules(own.exclude)}
        used.update(*(own.covariate for own in settings))
        used.update(job.settings["holdout"] for job in self._jobs if job.kind == "comparison")
        wanted = [kind["name"] for kind in dataset.attributes if keep_attributes or kind["name"] in used]
        table = load_dataset(self._session.database, dataset, wanted)
        kept = [name for name in wanted if name in used or table.attributes[name].notna().any()]
        return dataset, replace(table, attributes=table.attributes[kept])

    def _use(self, name: str, table: ResponseTable, fits: Sequence[StoredFit]) -> Use:
        settings = [fit.settings for fit in fits if fit.detail.dataset == name]
        return Use(
            table,
            rules=[parse_rules(own.exclude) for own in settings],
            covariates={attribute for own in settings for attribute in own.covariate},
            holdouts={job.settings["holdout"] for job in self._jobs if job.kind == "comparison"},
        )

    def _has_own_trials(self, job: RequestDetail) -> bool:
        """Whether this is a recovery that was given trials, other than those of its true fit."""
        if not (job.settings.get("like") or job.settings.get("design")):
            return False
        fitted = [self._session.stored_fit(fit).observations() for fit in self._true_fit(job)]
        unanswered = [pack_observations(replace(data, yes=np.zeros_like(data.yes))) for data in fitted]
        return job.spec["data"] not in [hashlib.sha256(packed).hexdigest() for packed in unanswered]

    def _design(self, recovery: RequestDetail) -> ResponseTable:
        """Return the trials that a recovery was given. It records neither exclusions nor a design's file."""
        spec = RecoverySpec.model_validate(recovery.spec)
        with self._session.database.connection() as connection:
            data = load_observations(connection, spec.data)
        rows = pd.DataFrame({name: getattr(data, name) for name in COLUMNS})
        known = data.universe.groupings(data.stimuli).take(data.stimulus).set_axis(rows.index)
        rows = rows[["participant", "stimulus", "target", "yes", "total"]]
        rows = rows.assign(trial=known.get("trial", pd.NA), rt_ms=np.nan)
        people = pd.Series(data.participants, dtype="str").reindex(data.participant).reset_index(drop=True)
        covariates = pd.DataFrame(
            {covariate.attribute: people.map(covariate.values) for covariate in spec.parts.covariates},
            rows.index,
        )
        return ResponseTable(
            data.universe, data.stimuli, data.participants, rows.astype({"trial": "Int64"}), covariates
        )

    def _published(self, job: RequestDetail, results: StoredFit | StudyResults) -> FitResults | StudyResults:
        if isinstance(results, StudyResults):
            return results._replace(
                tables={name: self.aliases.frame(table) for name, table in results.tables.items()},
                cautions=list(map(self.aliases.text, results.cautions)),
            )
        dataset, table = self._datasets[str(job.dataset)]
        return as_published(results, self.aliases, dataset, self.aliases.table(table))

    def _comparison(self, comparison: StudyResults, own: dict[str, Any]) -> Iterator[JobStep]:
        given, folds = comparison.record["settings"], comparison.tables["folds"]
        # A participant's fold follows from their id, so under a new one it has to be given.
        assigned = (
            dict(zip(folds["participant"], folds["fold"].tolist(), strict=True))
            if given["holdout"] == "participants"
            else None
        )
        yield ComparisonStep(
            fits=given["fits"],
            holdout=given["holdout"],
            seed=given["seed"],
            folds=assigned or given["folds"],
            **own,
        )

    def _recovery(self, job: RequestDetail, own: dict[str, Any], folder: Path) -> Iterator[Any]:
        spec, settings = RecoverySpec.model_validate(job.spec), _settings(job)
        with self._session.database.connection() as connection:
            grammar = load_grammar(connection, spec.grammar, job.grammar, spec.data)
            people = len(load_observations(connection, spec.data).participants)
        source: dict[str, Any] = {key: job.settings[key] for key in ("fit", "weights", "replicates")}
        source |= self._write_grammar(grammar, folder, with_text=not source["fit"])
        if spec.truth and not source["fit"]:
            # The settings say only that what varies is fitted, and not where its true centre was put.
            truth = dict(zip(spec.model(grammar).labels, spec.truth, strict=True))
            settings |= {name: truth[Label(None, name)] for name in spec.parts.vary if name in DEFAULTS}
        if job.name in self._designs:
            place = len(self._datasets) + list(self._designs).index(job.name) + 1
            yield (
                trials := self._write_data(
                    f"unanswered trials of {job.name}", self._designs[job.name], folder, place
                )
            )
            source["like"] = trials.name
        is_made_up = not (job.settings["like"] or job.name in self._designs)
        yield RecoveryStep(**source, participants=people if is_made_up else None, settings=settings, **own)

    def _write_data(self, name: str, table: ResponseTable, folder: Path, place: int) -> ImportStep:
        shown = in_order_of_names(self.aliases.table(table))
        return write_dataset(name, shown, folder, f"data/{numbered(place, name)}")

    def _write_grammar(self, grammar: Grammar, folder: Path, with_text: bool = True) -> dict[str, Any]:
        """Return a step's files. The text of the primitives is for readers, and their calls for reruns."""
        files = (
            {"grammar": self._write_once(grammar.name, ".grammar", grammar.text, folder)} if with_text else {}
        )
        if calls := grammar.calls:
            self._write_once(Path(calls.file).stem, ".py", calls.text, folder)
            files["primitives"] = self._write_once(
                Path(calls.file).stem, RECORDED_SUFFIX, calls.to_json(), folder
            )
        return files

    def _write_once(self, name: str, suffix: str, text: str, folder: Path) -> str:
        if text not in self._files:
            file = f"grammars/{slug(name) or 'grammar'}{suffix}"
            if file in self._files.values():
                file = f"grammars/{len(self._files) + 1}_{slug(name)}{suffix}"
            (folder / "grammars").mkdir(exist_ok=True)
            (folder / file).write_bytes(text.encode())
            self._files[text] = file
        return self._files[text]


def _settings(job: RequestDetail) -> dict[str, Any]:
    """Every setting is written out, since a later lotfit may have other presets."""
    return {
        name: value
        for name, value in job.settings.items()
        if name in FitSettings.model_fields and value is not None
    }
