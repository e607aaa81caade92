"""Write a dataset as a file that an ordinary import reads back exactly."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from lotfit.bundling.manifest import ImportStep
from lotfit.errors import InputError
from lotfit.model.responses import ResponseTable
from lotfit.model.trials import negatives, positives
from lotfit.reading.responses import read_responses
from lotfit.reading.roles import USUAL_NAMES
from lotfit.reading.scale import RESCALED
from lotfit.store.data.importing import table_digest
from lotfit.writing.spreadsheet import write_csv


def write_dataset(name: str, table: ResponseTable, folder: Path, stem: str) -> ImportStep:
    """Write CSV, or else JSON if CSV that is safe in a spreadsheet would alter some text, such as =1+1."""
    by_role = _columns(table)
    headers = {role: _free("rt_ms" if role == "rt" else role, table) for role in by_role}
    frame = pd.concat([pd.DataFrame(by_role).rename(columns=headers), table.attributes], axis=1)
    # Otherwise an attribute could be taken for a role.
    turned_off = dict.fromkeys(USUAL_NAMES if len(table.attributes.columns) else (), "")
    options: dict[str, Any] = {
        "domain": table.universe.size,
        "columns": turned_off | headers,
    }
    if "response" in by_role:
        options |= {"scale": RESCALED} if table.are_ratings else {"yes": "1", "no": "0"}
    writers: dict[str, Callable[[pd.DataFrame, Path], None]] = {"csv": write_csv, "json": _write_json_lines}
    for suffix, write in writers.items():
        path = folder / (source := f"{stem}.{suffix}")
        path.parent.mkdir(exist_ok=True)
        write(frame, path)
        with suppress(InputError):
            if table_digest(read_responses(path, **options).table) == table_digest(table):
                return ImportStep(name=name, source=source, **options)
        path.unlink()
    raise InputError(
        f"The dataset {name!r} cannot be written so that it reads back exactly. "
        "Leave out --keep-attributes if you gave it, and otherwise report this as a fault."
    )


def _columns(table: ResponseTable) -> dict[str, Any]:
    def by_stimulus(part: Callable) -> pd.Series:
        return rows["stimulus"].map(dict(enumerate(str(list(part(each))) for each in table.stimuli)))

    rows, columns = table.rows, {}
    if table.participants:
        columns["participant"] = rows["participant"].map(dict(enumerate(table.participants)))
    columns["examples"] = by_stimulus(positives)
    if any(map(negatives, table.stimuli)):
        columns["negatives"] = by_stimulus(negatives)
    columns["target"] = rows["target"]
    if (rows["total"] > 1).any():
        return columns | {"yes": rows["yes"], "total": rows["total"]}
    known = {
        role: rows[name] for role, name in (("trial", "trial"), ("rt", "rt_ms")) if rows[name].notna().any()
    }
    return columns | {"response": rows["yes"], **known}


def _free(header: str, table: ResponseTable) -> str:
    """An attribute keeps its name, which rules refer to, so a role gives way. Its unit stays at the end."""
    return _free(f"_{header}", table) if header in table.attributes else header


def _write_json_lines(frame: pd.DataFrame, path: Path) -> None:
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
