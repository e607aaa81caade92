"""A job's results as files."""

import filecmp
import json
import os
from collections.abc import Mapping
from datetime import UTC
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.folders import drafting
from lotfit.query import cautions
from lotfit.query.results import FitResults, StudyResults
from lotfit.query.tables import table_of
from lotfit.query.wording import Labels
from lotfit.text import joined
from lotfit.writing import markup
from lotfit.writing.spreadsheet import write_csv

_OPTIONAL = ("population", "participants", "participant_hypotheses", "trial_hypotheses")
_ORIGIN_FIELDS = (
    *("dataset", "grammar", "owner", "created_at", "finished_at"),
    *("lotfit_version", "algorithm_version", "settings", "grammar_text"),
    *("primitives_text", "primitives_sha256"),
)


class Exported(NamedTuple):
    """The paths of the job's tables, and of the same numbers in other forms."""

    tables: list[Path]
    other_forms: list[Path]


def export(job: FitResults | StudyResults, folder: Path) -> Exported:
    cautions.warn([job])
    if isinstance(job, StudyResults):
        return write_results(job, folder, job.tables)
    tables = {"estimates": job.summary(), "draws": job.draws(), "predictions": job.predictions()}
    tables |= {"hypotheses": _hypotheses(job), **optional_tables(job)}
    return write_results(job, folder, tables, {"draws_wide": job.wide_draws()})


def optional_tables(fit: FitResults) -> dict[str, pd.DataFrame]:
    """Return the tables that only some kinds of fit have."""
    people = {name: getattr(fit, name)() for name in _OPTIONAL}
    people["participant_hypotheses"] = people["participant_hypotheses"].drop(columns="extension")
    return {name: frame for name, frame in people.items() if len(frame)}


def write_results(
    job: FitResults | StudyResults,
    folder: Path,
    tables: Mapping[str, pd.DataFrame],
    reshaped: Mapping[str, pd.DataFrame] = {},
) -> Exported:
    """Write the tables, the first in other forms too, and a file that names the job and its warnings."""
    main = next(iter(tables))
    table = table_of(job, Labels())
    record = job.record if isinstance(job, StudyResults) else job.record()
    origin = {job.kind: job.name} | {
        field: record[field] for field in _ORIGIN_FIELDS if record.get(field) is not None
    }
    origin |= {field: record[field].astimezone(UTC).isoformat() for field in ("created_at", "finished_at")}
    origin["warnings"] = job.warnings()
    texts = {f"{main}.tex": markup.latex(table), f"{main}.md": markup.markdown(table)}
    described = json.dumps(origin, indent=2, ensure_ascii=False) + "\n"
    with drafting(folder) as draft:
        for name, frame in {**tables, **reshaped}.items():
            write_csv(frame, draft / f"{name}.csv")
        for name, text in texts.items():
            (draft / name).write_text(text, "utf-8")
        (draft / f"{job.kind}.json").write_text(described, "utf-8")
        _refuse_to_replace_others(draft, folder, job.kind, origin)
    others = [*(f"{name}.csv" for name in reshaped), *texts]
    return Exported([folder / f"{name}.csv" for name in tables], [folder / name for name in others])


def _refuse_to_replace_others(draft: Path, folder: Path, kind: str, origin: Mapping[str, Any]) -> None:
    """A job may replace its own files, and those of the job that it succeeded after an upgrade."""
    try:
        earlier = json.loads((folder / f"{kind}.json").read_bytes())
        is_namesake = earlier[kind] == origin[kind]
        is_successor = is_namesake and earlier["algorithm_version"] < origin["algorithm_version"]
        if earlier["created_at"] == origin["created_at"] or is_successor:
            return
        whose = f"came from {'another' if is_namesake else 'the'} {kind} {earlier[kind]!r}"
    except (OSError, ValueError, LookupError, TypeError):
        whose = f"this {kind}'s export did not write"
    present = [folder / path.name for path in sorted(draft.iterdir()) if os.path.lexists(folder / path.name)]
    if lost := [
        path.name for path in present if not (path.is_file() and filecmp.cmp(path, draft / path.name, False))
    ]:
        raise InputError(
            f"Exporting would replace {joined(lost)} in {folder}, which {whose}. "
            "Choose another folder with --out, or delete those files."
        )


def _hypotheses(fit: FitResults) -> pd.DataFrame:
    """Return the fit's hypotheses, with each extension written briefly, and then as a list of its members.

    The stored form is a string of bits, which a spreadsheet would read as a number and round.
    """
    frame = fit.hypotheses()
    universe = fit.model.universe
    if universe.sequences:
        # With thousands of inputs, the lists would take gigabytes. SQL has the bits, and what they stand for.
        return frame.drop(columns="extension")
    codes, distinct = pd.factorize(frame["extension"])
    members = np.array([np.frombuffer(bits.encode(), "S1") == b"1" for bits in distinct])
    brief = ["{" + text + "}" for text in universe.described_extensions(members, briefly=True)["members"]]
    whole = list(map(json.dumps, universe.described_extensions(members, briefly=False)["members"]))
    return frame.assign(extension=np.array(brief, object)[codes], members=np.array(whole, object)[codes])
