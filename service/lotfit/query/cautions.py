"""Pass on the warnings of fits to whatever is made from them."""

from collections.abc import Iterable

from lotfit.messages import log
from lotfit.query.results import FitResults, StudyResults


def warnings_of(jobs: Iterable[FitResults | StudyResults]) -> list[str]:
    """Each names its fit, since it may be read far from there."""
    found = []
    for job in jobs:
        is_study = isinstance(job, StudyResults)
        found += job.warnings() if is_study else [f"{job.name}: {text}" for text in job.warnings()]
    return list(dict.fromkeys(found))


def as_notes(jobs: Iterable[FitResults | StudyResults]) -> list[str]:
    """Return the warnings as they stand under a table or a figure."""
    return [f"Warning: {text}" for text in warnings_of(jobs)]


def warn(jobs: Iterable[FitResults | StudyResults]) -> None:
    for note in as_notes(jobs):
        log.warning("%s", note)
