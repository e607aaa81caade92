"""Rerun a bundle. Its files are read as data, and its script is never run."""

import hashlib
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from lotfit.bundling import agreement, checksums, manifest
from lotfit.bundling.gathering import result_tables
from lotfit.errors import InputError
from lotfit.messages import log
from lotfit.model.grammar.texts import grammar_from_files
from lotfit.queueing.results import results_of
from lotfit.queueing.session import Session
from lotfit.queueing.waiting import wait_for
from lotfit.reading.primitives import load_primitives
from lotfit.store.queue.requests import find_request
from lotfit.store.results.fits import StoredFit
from lotfit.text import quoted
from lotfit.universes import UNIVERSES, grammar_from_text


class Bundle:
    """A folder whose checksums hold, and whose steps name nothing outside it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._files = folder, checksums.verified_files(folder)
        self.manifest = manifest.Manifest.read(self.locate(manifest.FILE).read_bytes())
        for step in self.manifest.steps:
            arguments = step.arguments(str, self.locate)
            if grammar := arguments.get("grammar"):
                # This refuses `extends`, which would read a file outside the bundle.
                files = ((grammar.name, grammar.read_text("utf-8", "replace")),)
                grammar_from_files(
                    grammar.name, files, UNIVERSES, load_primitives(arguments.get("primitives"))
                )
        self.results = {job.name: self._tables(job) for job in self.manifest.jobs}
        if not self.results:
            raise InputError(f"The bundle {folder} holds no job.")

    def locate(self, file: str) -> Path:
        if file not in self._files:
            raise InputError(f"The bundle {self.folder} needs {quoted(file)}, which is not among its files.")
        return self.folder / file

    def _tables(self, job: manifest.JobStep) -> dict[str, pd.DataFrame]:
        own = [
            path
            for path in map(PurePosixPath, self._files)
            if str(path.parent) == job.results and path.suffix == ".csv"
        ]
        try:
            tables = {
                path.stem: agreement.read_text((self.folder / path).read_bytes().decode()) for path in own
            }
        except ValueError as error:
            raise InputError(f"Cannot read the results in {job.results}: {error}") from None
        if not tables:
            raise InputError(f"The bundle {self.folder} has no results for {job.name!r}.")
        return tables


def _with_firm_limit(file: Path, scratch: Path) -> Path:
    """Under algorithm version 1 the limit on a tree's size held even if the grammar did not state it."""
    text = file.read_text("utf-8", "replace")
    if (grammar := grammar_from_text(file.name, text)).is_limit_firm:
        return file
    copy = scratch / file.name
    copy.write_text(f"{text}\nmax_nodes {grammar.max_nodes}\n", "utf-8")
    return copy


def reproduce(lab: Any, session: Session, folder: Path) -> pd.DataFrame:
    """`lab` is the Lab whose methods the steps name."""
    bundle = Bundle(folder)
    fingerprint, (login, _) = checksums.fingerprint(folder), session.database.login_and_version()
    log.info("The checksums hold. The bundle's fingerprint is %s.", fingerprint)
    if earlier := {job.name for job in bundle.manifest.jobs if job.versions.get("algorithm") == 1}:
        log.warning(
            "It has results of algorithm version 1, which are rerun with their own intervals, space and "
            "draws. Their clustered errors and log likelihoods have new definitions, and are not compared."
        )
    # A job's name belongs to its owner, so each user of a store reruns under names of their own.
    prefix = f"reproduced-{hashlib.sha256(f'{fingerprint} {login}'.encode()).hexdigest()[:8]}/"

    def named(name: str) -> str:
        return prefix + manifest.with_room_for_a_prefix(name)

    reused = {}
    for step in bundle.manifest.steps:
        arguments = step.arguments(named, bundle.locate)
        with tempfile.TemporaryDirectory() as scratch:
            if step.name in earlier and "grammar" in arguments:
                arguments["grammar"] = _with_firm_limit(arguments["grammar"], Path(scratch))
            made = getattr(lab, step.method)(**arguments)
        if isinstance(step, manifest.JobStep):
            reused[step.name] = made.state == "done"
            if step.name in bundle.manifest.needed_finished:
                made.wait()
    originals = {named(name): name for name in bundle.results}
    wait_for(session, list(originals), timeout=None, progress=True)
    verdicts = []
    for stored, name in originals.items():
        rerun = results_of(session, find_request(session.database, stored))
        tables: agreement.Texts = {
            key: agreement.as_text(frame.replace(dict.fromkeys(["fit", "best_fit"], originals)))
            for key, frame in result_tables(rerun).items()
        }
        then: agreement.Texts = bundle.results[name]
        if name in earlier:
            is_refined = isinstance(rerun, StoredFit) and bool(rerun.settings.refine)
            then = agreement.unchanged_since_version_1(then, is_refined)
            tables = agreement.unchanged_since_version_1(tables, is_refined)
        verdict = agreement.judge(then, tables, rerun)
        verdicts.append(
            {"job": name, "kind": rerun.kind, **verdict, "rerun_as": stored, "reused": reused[name]}
        )
    return pd.DataFrame(verdicts)
