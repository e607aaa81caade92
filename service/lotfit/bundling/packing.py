"""Write a bundle."""

import os
import platform
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from lotfit.bundling import checksums, manifest
from lotfit.bundling.gathering import Gathering
from lotfit.bundling.guide import write_guide
from lotfit.bundling.methods import methods
from lotfit.errors import InputError
from lotfit.folders import drafting
from lotfit.messages import log
from lotfit.query.wording import job_noun
from lotfit.queueing.session import Session
from lotfit.report.files import check_folder
from lotfit.report.page import Gallery, Report
from lotfit.specs.details import RequestDetail
from lotfit.text import listed
from lotfit.version import VERSION

_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "arviz-stats", "matplotlib")


def write_bundle(
    session: Session, jobs: Sequence[RequestDetail], folder: Path, keep_ids: bool, keep_attributes: bool
) -> Path:
    """The folder gets the whole bundle, or stays as it is."""
    if not jobs:
        raise InputError("A bundle needs at least one fit, comparison or recovery.")
    for job in jobs:
        if job.kind not in ("fit", "comparison", "recovery"):
            raise InputError(
                f"A bundle holds fits, comparisons and recoveries. {job.name!r} is a {job_noun(job.kind)}."
            )
    check_folder(folder, "a bundle")
    earlier = _replaceable(folder)
    gathering = Gathering(session, jobs, keep_ids, keep_attributes)
    with drafting(folder, earlier) as draft:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        contents = manifest.Manifest(created_at=now, software=_software(), steps=list(gathering.write(draft)))
        (draft / manifest.FILE).write_bytes(contents.text().encode())
        (draft / "methods.md").write_bytes(methods(gathering.fits, gathering.studies).encode())
        write_guide(contents, draft, keep_ids, keep_attributes)
        report = Report(Gallery.of())
        for place, fit in enumerate(gathering.fits, 1):
            report.add_fit(place, fit)
        report.write(draft / "report", gathering.studies)
        gathering.aliases.check(draft)
        checksums.write_checksums(draft)
        if (folder / ".gitattributes").exists():
            (draft / ".gitattributes").unlink()
        # Somebody may have changed the folder meanwhile.
        _replaceable(folder)
    if gathering.attributes:
        log.warning(
            "Check that these attributes, which the bundle holds, identify nobody: %s.",
            listed(gathering.attributes, 100),
        )
    log.info("The bundle's fingerprint, to quote in your paper, is %s.", checksums.fingerprint(folder))
    return folder


def _replaceable(folder: Path) -> set[str]:
    """Return the files of an earlier bundle in the folder. Anything else there is refused."""
    if not folder.is_dir() or all(name.startswith(".") for name in os.listdir(folder)):  # noqa: PTH208
        return set()
    try:
        return checksums.verified_files(folder)
    except InputError:
        raise InputError(
            f"{folder} holds files other than an unaltered bundle, so choose a new or empty folder."
        ) from None


def _software() -> dict[str, str]:
    machine = {"python": platform.python_version(), "platform": f"{platform.system()} {platform.machine()}"}
    return {"lotfit": VERSION, **machine, **{name: metadata.version(name) for name in _LIBRARIES}}
