"""A finished job of any kind, as a record for JSON or as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lotfit.cli.output import print_json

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
    if job.kind == "comparison":
        return heading_of(job) | {"scores": job.summary()}
    return heading_of(job) | {"estimates": job.summary(), "warnings": job.warnings()}


def show(job: "Job", as_json: bool) -> None:
    record = record_of(job)
    if as_json:
        print_json(record)
    else:
        print_records([record])


def print_records(records: Sequence[dict[str, Any]]) -> None:
    from lotfit.cli import fit_summary, study_summaries

    printers = {
        "fit": fit_summary.print_fit,
        "search": study_summaries.print_search,
        "comparison": study_summaries.print_comparison,
        "recovery": study_summaries.print_recovery,
    }
    for number, record in enumerate(records):
        if number:
            print()
        printers[next(iter(record))](record)
    if fits := [record for record in records if "fit" in record]:
        print()
        fit_summary.print_caveats(fits)
