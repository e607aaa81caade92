"""A job's results as files."""

import json
import os
from collections.abc import Mapping, Sequence
from datetime import UTC
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.messages import log
from lotfit.model.extensions import describe_numbers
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
    if others := [
        f"{name}.csv" for name in _OPTIONAL if name not in tables and os.path.lexists(folder / f"{name}.csv")
    ]:
        log.warning("Warning: %s also holds %s, which this fit does not write.", folder, joined(others))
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
    main, table = next(iter(tables)), table_of(job, Labels())
    frames, wide = (
        {folder / f"{name}.csv": frame for name, frame in named.items()} for named in (tables, reshaped)
    )
    texts = {folder / f"{main}.tex": markup.latex(table), folder / f"{main}.md": markup.markdown(table)}
    record = job.record if isinstance(job, StudyResults) else job.record()
    origin = {job.kind: job.name} | {field: record[field] for field in _ORIGIN_FIELDS if field in record}
    origin |= {field: record[field].astimezone(UTC).isoformat() for field in ("created_at", "finished_at")}
    origin["warnings"] = job.warnings()
    origin_path = folder / f"{job.kind}.json"
    _warn_of_overwriting(origin_path, [*frames, *wide, *texts, origin_path], job.kind, origin)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # An export that fails halfway must not leave its files under another job's name.
        origin_path.unlink(missing_ok=True)
        for path, frame in (frames | wide).items():
            write_csv(frame, path)
        for path, text in {
            **texts,
            origin_path: json.dumps(origin, indent=2, ensure_ascii=False) + "\n",
        }.items():
            path.write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    return Exported(list(frames), [*wide, *texts])


def _warn_of_overwriting(
    origin_path: Path, paths: Sequence[Path], kind: str, origin: Mapping[str, Any]
) -> None:
    present = [path.name for path in paths if os.path.lexists(path)]
    try:
        earlier = json.loads(origin_path.read_bytes())
        if all(earlier[field] == origin[field] for field in (kind, "created_at")):
            return
        whose = (
            f"came from {'an earlier' if earlier[kind] == origin[kind] else 'the'} {kind} {earlier[kind]!r}"
        )
    except (OSError, ValueError, LookupError, TypeError):
        whose = f"may have come from another {kind}"
    if present:
        log.warning("Warning: Overwriting %s in %s, which %s.", joined(present), origin_path.parent, whose)


def _hypotheses(fit: FitResults) -> pd.DataFrame:
    """Return the fit's hypotheses, with each extension written briefly, and then as a list of its members.

    The stored form is a string of bits, which a spreadsheet would read as a number and round.
    """
    frame = fit.hypotheses()
    if fit.model.grammar.objects:
        # With thousands of things, the lists would take gigabytes. SQL has the bits, and what they stand for.
        return frame.drop(columns="extension")
    codes, distinct = pd.factorize(frame["extension"])
    brief, whole = np.empty((2, len(distinct)), object)
    for at, bits in enumerate(distinct):
        members = (np.flatnonzero(np.frombuffer(bits.encode(), "S1") == b"1") + 1).tolist()
        brief[at], whole[at] = "{" + describe_numbers(members) + "}", json.dumps(members)
    return frame.assign(extension=brief[codes], members=whole[codes])
