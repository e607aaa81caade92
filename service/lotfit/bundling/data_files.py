"""Write a dataset as a file that a verbatim import reads back exactly."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from lotfit.bundling.manifest import ImportStep
from lotfit.errors import InputError
from lotfit.model.responses import ResponseTable
from lotfit.reading.responses import read_responses
from lotfit.reading.rows import Rows
from lotfit.store.data.importing import table_digest
from lotfit.writing.spreadsheet import write_csv


def write_dataset(name: str, table: ResponseTable, folder: Path, stem: str) -> ImportStep:
    """Write CSV, or else JSON if CSV that is safe in a spreadsheet would alter some text, such as =1+1."""
    (frame,), options = Rows.of(table)
    frames = {"source": frame}
    if table.universe.things:
        frames[table.universe.option] = options.pop(table.universe.option)
    writers: dict[str, Callable[[pd.DataFrame, Path], None]] = {"csv": write_csv, "json": _write_json_lines}
    (folder / stem).parent.mkdir(exist_ok=True)
    for suffix, write in writers.items():
        files = {key: f"{stem}{f'-{key}' * (key != 'source')}.{suffix}" for key in frames}
        paths: dict[str, Any] = {key: folder / file for key, file in files.items()}
        for key, path in paths.items():
            write(frames[key], path)
        with suppress(InputError):
            if table_digest(read_responses(**paths, verbatim=True, **options).table) == table_digest(table):
                return ImportStep.model_validate({"name": name, **files, **options})
        for path in paths.values():
            path.unlink()
    raise InputError(
        f"The dataset {name!r} cannot be written so that it reads back exactly. "
        "Leave out --keep-attributes if you gave it, and otherwise report this as a fault."
    )


def _write_json_lines(frame: pd.DataFrame, path: Path) -> None:
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
