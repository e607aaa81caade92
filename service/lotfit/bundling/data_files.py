"""Write a dataset as a file that a verbatim import reads back exactly."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from lotfit.bundling.manifest import ImportStep
from lotfit.errors import InputError
from lotfit.model.responses import ResponseTable
from lotfit.model.universe.objects import Objects
from lotfit.reading.responses import read_responses
from lotfit.reading.roles import OBJECT_ROLES, USUAL_NAMES
from lotfit.reading.scale import RESCALED
from lotfit.store.data.importing import table_digest
from lotfit.writing.spreadsheet import write_csv


def write_dataset(name: str, table: ResponseTable, folder: Path, stem: str) -> ImportStep:
    """Write CSV, or else JSON if CSV that is safe in a spreadsheet would alter some text, such as =1+1."""
    objects = table.universe if isinstance(table.universe, Objects) else None
    by_role, features = _with_objects(table, objects) if objects else (_with_numbers(table), pd.DataFrame())
    taken = [*table.attributes, *features]
    headers = {role: _free("rt_ms" if role == "rt" else role, taken) for role in map(str, by_role)}
    frame = pd.concat([by_role.rename(columns=headers), features, table.attributes], axis=1)
    # Otherwise an attribute could be taken for a role.
    roles = OBJECT_ROLES if objects else USUAL_NAMES
    turned_off = dict.fromkeys(roles if len(table.attributes.columns) else (), "")
    options: dict[str, Any] = {"features": list(features)} if objects else {"domain": table.universe.size}
    options["columns"] = turned_off | headers
    if "response" in by_role:
        options |= {"scale": RESCALED} if table.are_ratings else {"yes": "1", "no": "0"}
    writers: dict[str, Callable[[pd.DataFrame, Path], None]] = {"csv": write_csv, "json": _write_json_lines}
    for suffix, write in writers.items():
        path = folder / (source := f"{stem}.{suffix}")
        path.parent.mkdir(exist_ok=True)
        write(frame, path)
        with suppress(InputError):
            if table_digest(read_responses(path, verbatim=True, **options).table) == table_digest(table):
                return ImportStep(name=name, source=source, **options)
        path.unlink()
    raise InputError(
        f"The dataset {name!r} cannot be written so that it reads back exactly. "
        "Leave out --keep-attributes if you gave it, and otherwise report this as a fault."
    )


def _with_numbers(table: ResponseTable) -> pd.DataFrame:
    cells = table.universe.cell_columns(table.stimuli, *table.trials[:2])
    sets = cells.columns.drop("target")
    cells[sets] = cells[sets].map(lambda numbers: str(list(numbers)))
    return _with_answers(table, cells)


def _with_objects(table: ResponseTable, objects: Objects) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the roles' columns and the features'. Every object follows the responses once more, with none.

    So an object that nobody judged is still shown.
    """
    sequences = objects.sequences
    everything = objects.cell_columns(sequences.stimuli, sequences.scene, sequences.target)
    judged = _with_answers(table, objects.cell_columns(table.stimuli, *table.trials[:2]))
    rows = pd.concat([judged.astype(object), everything.astype(object)], ignore_index=True)
    return rows.drop(columns="features"), pd.DataFrame(rows["features"].tolist(), dtype=object)


def _with_answers(table: ResponseTable, cells: pd.DataFrame) -> pd.DataFrame:
    rows = table.rows
    if table.participants:
        cells.insert(0, "participant", rows["participant"].map(dict(enumerate(table.participants))))
    if (rows["total"] > 1).any():
        return cells.assign(yes=rows["yes"], total=rows["total"])
    known = {
        role: rows[name] for role, name in (("trial", "trial"), ("rt", "rt_ms")) if rows[name].notna().any()
    }
    return cells.assign(response=rows["yes"], **known)


def _free(header: str, taken: Sequence[Any]) -> str:
    """An attribute keeps its name, which rules refer to, so a role gives way. Its unit stays at the end."""
    return _free(f"_{header}", taken) if header in taken else header


def _write_json_lines(frame: pd.DataFrame, path: Path) -> None:
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
