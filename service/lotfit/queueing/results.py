"""Read the results of a finished job, whatever its kind."""

from lotfit.errors import InputError
from lotfit.query.description import score_notes
from lotfit.query.results import StudyResults
from lotfit.queueing.comparisons import compared_fits, read_folds
from lotfit.queueing.recoveries import caveat
from lotfit.queueing.session import Session
from lotfit.specs.details import RequestDetail
from lotfit.store.deletion import unless_deleted
from lotfit.store.queue.requests import request_record
from lotfit.store.results.fits import StoredFit
from lotfit.store.results.views import read_view

# The kinds of job that have figures, tables and files.
REPORTED = ("fit", "comparison", "recovery")


def results_of(session: Session, job: RequestDetail) -> StoredFit | StudyResults:
    if job.kind == "fit":
        return session.stored_fit(job)
    if job.kind not in REPORTED:
        raise InputError(f"{job.name!r} is a {job.kind}, but this takes a fit, a comparison or a recovery.")
    return study_results(session, job)


def study_results(session: Session, job: RequestDetail) -> StudyResults:
    database, own = session.database, {job.kind: job.name}
    with unless_deleted(database, "job", job.id):
        if job.kind == "comparison":
            by_fold = (
                read_view(database, "comparison_folds", **own).dropna(subset="fold").astype({"fold": int})
            )
            tables = {"comparison": read_view(database, "comparisons", **own), "comparison_folds": by_fold}
            tables["folds"] = read_folds(session, job)
            notes = score_notes(session.stored_fit(each).model for each in compared_fits(session, job))
        else:
            views = {"recovery": "recoveries", "recovery_replicates": "recovery_replicates"}
            tables, notes = (
                {name: read_view(database, view, **own) for name, view in views.items()},
                [caveat(job.settings)],
            )
        return StudyResults(job.name, job.kind, request_record(database, job.id), tables, notes)
