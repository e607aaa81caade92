"""A fit's results as CSV files."""

import json
import os
from collections.abc import Mapping, Sequence
from datetime import UTC
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.messages import log
from lotfit.query.results import FitResults
from lotfit.text import joined
from lotfit.writing.spreadsheet import write_csv

ORIGIN = "fit.json"
_OF_PEOPLE = ("population", "participants", "participant_hypotheses")
_ORIGIN_FIELDS = (
    *("fit", "dataset", "grammar", "owner", "created_at", "finished_at"),
    *("lotfit_version", "algorithm_version", "settings", "grammar_text"),
)


def export(fit: FitResults, folder: Path) -> list[Path]:
    """Return the paths of the CSV files. Everything is read before anything is written."""
    record, tables = fit.record(), {"estimates": fit.summary(), "draws": fit.draws()}
    tables |= {"predictions": fit.predictions(), "hypotheses": _hypotheses(fit)}
    people = {name: getattr(fit, name)() for name in _OF_PEOPLE}
    people["participant_hypotheses"] = people["participant_hypotheses"].drop(columns="extension")
    tables |= {name: frame for name, frame in people.items() if len(frame)}
    paths = [folder / f"{name}.csv" for name in tables]
    origin = {field: record[field] for field in _ORIGIN_FIELDS}
    origin |= {field: record[field].astimezone(UTC).isoformat() for field in ("created_at", "finished_at")}
    _warn_of_overwriting(folder, [*paths, folder / ORIGIN], origin)
    if others := [
        f"{name}.csv" for name in _OF_PEOPLE if name not in tables and os.path.lexists(folder / f"{name}.csv")
    ]:
        log.warning("Warning: %s also holds %s, which this fit does not write.", folder, joined(others))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # An export that fails halfway must not leave its files under another fit's name.
        (folder / ORIGIN).unlink(missing_ok=True)
        for path, frame in zip(paths, tables.values(), strict=True):
            write_csv(frame, path)
        (folder / ORIGIN).write_text(json.dumps(origin, indent=2, ensure_ascii=False) + "\n", "utf-8")
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    return paths


def _warn_of_overwriting(folder: Path, paths: Sequence[Path], origin: Mapping[str, Any]) -> None:
    present = [path.name for path in paths if os.path.lexists(path)]
    try:
        earlier = json.loads((folder / ORIGIN).read_bytes())
        if all(earlier[field] == origin[field] for field in ("fit", "created_at")):
            return
        whose = (
            f"came from {'an earlier' if earlier['fit'] == origin['fit'] else 'the'} fit {earlier['fit']!r}"
        )
    except (OSError, ValueError, LookupError, TypeError):
        whose = "may have come from another fit"
    if present:
        log.warning("Warning: Overwriting %s in %s, which %s.", joined(present), folder, whose)


def _hypotheses(fit: FitResults) -> pd.DataFrame:
    """Return the fit's hypotheses, with each extension written briefly, and then as a list of its members.

    The stored form is a string of bits, which a spreadsheet would read as a number and round.
    """
    frame, universe = fit.hypotheses(), fit.model.universe
    codes, distinct = pd.factorize(frame["extension"])
    brief, whole = np.empty((2, len(distinct)), object)
    for at, bits in enumerate(distinct):
        members = np.frombuffer(bits.encode(), "S1") == b"1"
        brief[at], whole[at] = universe.describe_members(members), json.dumps(universe.list_members(members))
    return frame.assign(extension=brief[codes], members=whole[codes])
