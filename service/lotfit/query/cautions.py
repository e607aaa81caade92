"""Pass on the warnings of fits to whatever is made from them."""

from collections.abc import Iterable
from typing import Protocol

from lotfit.messages import log


class Warned(Protocol):
    def warnings(self) -> list[str]: ...


def warnings_of(jobs: Iterable[Warned]) -> list[str]:
    """Each names its fit, since it may be read far from there."""
    found = []
    for job in jobs:
        prefix = f"{job.name}: " if getattr(job, "kind", None) == "fit" else ""  # type: ignore[attr-defined]
        found += [prefix + text for text in job.warnings()]
    return list(dict.fromkeys(found))


def as_notes(jobs: Iterable[Warned]) -> list[str]:
    """Return the warnings as they stand under a table or a figure."""
    return [f"Warning: {text}" for text in warnings_of(jobs)]


def warn(jobs: Iterable[Warned]) -> None:
    for note in as_notes(jobs):
        log.warning("%s", note)
