"""Read the results of a finished job, whatever its kind."""

import pandas as pd

from lotfit.errors import InputError, NotFoundError
from lotfit.model.universe import Universe
from lotfit.query.cautions import warnings_of
from lotfit.query.description import interval_note, method_notes, score_notes
from lotfit.query.planning import design_notes, power_notes, simulated_people
from lotfit.query.results import StudyResults
from lotfit.queueing.comparisons import compared_fits, read_folds
from lotfit.queueing.session import Session
from lotfit.specs.details import RequestDetail
from lotfit.specs.recovery import RecoverySpec
from lotfit.store.deletion import unless_deleted
from lotfit.store.queue.requests import find_request, request_record
from lotfit.store.results.fits import StoredFit
from lotfit.store.results.views import read_view

# The kinds of job other than fits that have figures, tables and files. Each has a column that names the job
# in its views, and those views by the names of their tables, the main one first.
_VIEWS = {
    "comparison": ("comparison", {"comparison": "comparisons", "comparison_folds": "comparison_folds"}),
    "recovery": ("recovery", {"recovery": "recoveries", "recovery_replicates": "recovery_replicates"}),
    "power": ("job", {"power_estimates": "power_estimates", "power_curves": "power_curves"}),
    "design": (
        "design",
        {"gains": "design_gains", "stimuli": "design_stimuli", "attributions": "design_attributions"},
    ),
}
REPORTED = ("fit", *_VIEWS)
_OTHER_NAMES = {"sequence": "seq", "trial": "trial_number", "position": "pos", "label": "feedback"}


def results_of(session: Session, job: RequestDetail) -> StoredFit | StudyResults:
    if job.kind == "fit":
        return session.stored_fit(job)
    if job.kind not in REPORTED:
        raise InputError(f"{job.name!r} is a {job.kind}, but this takes a job that has figures and tables.")
    return study_results(session, job)


def study_results(session: Session, job: RequestDetail) -> StudyResults:
    database, (column, views) = session.database, _VIEWS[job.kind]
    with unless_deleted(database, "job", job.id):
        tables = {name: read_view(database, view, **{column: job.name}) for name, view in views.items()}
        fits = [session.stored_fit(fit) for fit in _fits_behind(session, job)]
        warnings = warnings_of(fits)
        match job.kind:
            case "comparison":
                by_fold = tables["comparison_folds"].dropna(subset="fold").astype({"fold": int})
                tables |= {"comparison_folds": by_fold, "folds": read_folds(session, job)}
                notes = score_notes(fit.model for fit in fits)
            case "recovery":
                spec = RecoverySpec.model_validate(job.spec)
                notes = [interval_note(spec.intervals)]
                (notes if spec.pilot else warnings).append(simulated_people(spec))
            case "power":
                sizes = dict.fromkeys(["needed", "needed_low", "needed_high"], "Int64")
                tables = {name: frame.astype(sizes) for name, frame in tables.items()}
                people = len(fits[0].observations().participants)
                notes = power_notes(tables["power_estimates"], job.settings, people)
            case _:
                tables["stimuli"] = _stimuli(session, job, tables["stimuli"], fits[0].model.universe)
                notes = design_notes([fit.model for fit in fits])
        record = request_record(database, job.id)
    notes += method_notes(job.kind, record)
    universe = fits[0].model.universe if fits else None
    return StudyResults(job.name, job.kind, record, tables, notes, warnings, universe)


def _stimuli(session: Session, job: RequestDetail, sets: pd.DataFrame, universe: Universe) -> pd.DataFrame:
    """Return a design as a table that can be read as one."""
    if not universe.sequences:
        return universe.with_names(sets if any(sets["negatives"]) else sets.drop(columns="negatives"))
    rows = read_view(session.database, "design_sequences", design=job.name)
    inputs = pd.DataFrame(rows.pop("input").tolist(), columns=universe.input_names, dtype=object)
    # An input may be named like a role, which then takes another of its names.
    rows = rows.rename(columns={role: other for role, other in _OTHER_NAMES.items() if role in inputs})
    return pd.concat([rows.iloc[:, :3], inputs, rows.iloc[:, 3:]], axis=1)


def _fits_behind(session: Session, job: RequestDetail) -> list[RequestDetail]:
    if "fits" in job.settings:
        return compared_fits(session, job)
    # A recovery may have no fit, or outlive it, and then a later fit may have taken the name.
    try:
        fits = [find_request(session.database, job.settings["fit"], "fit")] if job.settings["fit"] else []
    except NotFoundError:
        return []
    return [fit for fit in fits if fit.created_at <= job.created_at]
