"""A finished job of any kind, as a record for JSON or as text."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lotfit.cli.output import print_heading, print_json, print_text, say

if TYPE_CHECKING:
    from lotfit.job import Job


def heading_of(job: "Job") -> dict[str, Any]:
    """Return a job's name, state, owner, creation time and settings.

    As in the SQL views, the name is stored under the job's kind: {"fit": "pilot/independent", ...}.
    """
    facts = {"state": job.state, "owner": job.owner, "created_at": job.created_at, "settings": job.settings}
    return {job.kind: job.name, **facts}


def record_of(job: Any) -> dict[str, Any]:
    from lotfit.cli import fit_summary, study_summaries

    if job.kind == "fit":
        return heading_of(job) | fit_summary.results_of(job)
    if job.kind == "search":
        return heading_of(job) | study_summaries.space_of(job)
    if job.kind == "likelihood":
        # This refuses a job that is not done, as reading any other's results does.
        job._finished()
        return heading_of(job)
    study = job._study()
    if job.kind == "comparison":
        results = {"scores": study.summary, "score_notes": study.notes}
    else:
        tables = {"estimates": study.summary} if job.kind == "recovery" else study.tables
        results = {**tables, "notes": study.notes}
    return heading_of(job) | results | {"warnings": study.warnings()}


def show(job: "Job", as_json: bool) -> None:
    record = record_of(job)
    if as_json:
        print_json(record)
    else:
        print_records([record])


def show_rows(job: "Job", plot: Path | None, as_json: bool) -> None:
    """Show a study whose JSON is the rows of its main table. Its notes are then messages."""
    from lotfit.query import cautions

    if plot:
        job.plot(plot)
    if not as_json:
        return show(job, as_json)
    study = job._study()
    print_json(study.summary)
    for note in study.notes:
        say(note)
    cautions.warn([study])
    return None


def print_records(records: Sequence[dict[str, Any]]) -> None:
    from lotfit.cli import fit_summary, study_summaries

    printers = {
        "fit": fit_summary.print_fit,
        "search": study_summaries.print_search,
        "comparison": study_summaries.print_comparison,
        "recovery": study_summaries.print_recovery,
        "power": study_summaries.print_main_table,
        "design": study_summaries.print_main_table,
        "likelihood": _print_likelihood,
    }
    for number, record in enumerate(records):
        if number:
            print()
        printers[next(iter(record))](record)
        print_warnings(record.get("warnings", ()))
    if any("fit" in record for record in records):
        print()
        print_text("r2_binned, the paper's figure, flatters a model: judge it by r2_cells.")
    for note in dict.fromkeys(note for record in records for note in record.get("score_notes", ())):
        print_text(note)


def print_warnings(warnings: Sequence[str]) -> None:
    if warnings:
        print()
    for warning in warnings:
        print_text(warning, indent="Warning: ")


def _print_likelihood(record: dict[str, Any]) -> None:
    print_heading(record["likelihood"])
    print_text(
        "Each participant's log likelihood at the fit's draws is stored. "
        "Read it in Python, with `fit.to_arviz(log_likelihood=True)`."
    )
