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
from lotfit.model.sequences import Sequences
from lotfit.reading.responses import read_responses
from lotfit.reading.roles import COUNTS, SEQUENCE_ROLES, USUAL_NAMES
from lotfit.reading.scale import RESCALED
from lotfit.store.data.importing import table_digest
from lotfit.writing.spreadsheet import write_csv


def write_dataset(name: str, table: ResponseTable, folder: Path, stem: str) -> ImportStep:
    """Write CSV, or else JSON if CSV that is safe in a spreadsheet would alter some text, such as =1+1."""
    universe = table.universe
    sequences = universe.sequences
    by_role, features = (
        _with_sequences(table, sequences) if sequences else (_with_example_sets(table), pd.DataFrame())
    )
    taken = [*table.attributes, *features]
    headers = {role: _free("rt_ms" if role == "rt" else role, taken) for role in map(str, by_role)}
    frame = pd.concat([by_role.rename(columns=headers), features, table.attributes], axis=1)
    # Otherwise an attribute could be taken for a role.
    roles = [
        role
        for role in (SEQUENCE_ROLES if sequences else USUAL_NAMES)
        if not (universe.takes_choices and role in COUNTS)
    ]
    turned_off = dict.fromkeys(roles if len(table.attributes.columns) else (), "")
    options: dict[str, Any] = {universe.option: list(features)} if sequences else {"domain": universe.inputs}
    options["columns"] = turned_off | headers
    if universe.takes_choices:
        options["choices"] = list(universe.choices.names)
    elif "response" in by_role:
        options |= {"scale": RESCALED} if table.are_ratings else {"yes": "1", "no": "0"}
    writers: dict[str, Callable[[pd.DataFrame, Path], None]] = {"csv": write_csv, "json": _write_json_lines}
    frames = {"source": frame}
    if things := universe.things:
        frames[universe.option] = pd.DataFrame(things[1:], columns=things[0])
        del options["domain"]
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


def _with_example_sets(table: ResponseTable) -> pd.DataFrame:
    cells = table.universe.cell_columns(table.stimuli, *table.trials[:2])
    sets = cells.columns.drop("target")
    cells[sets] = cells[sets].map(lambda shown: f"[{', '.join(map(str, shown))}]")
    return _with_answers(table, cells)


def _with_sequences(table: ResponseTable, sequences: Sequences) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the roles' columns and the features'. Every input follows the responses once more, with none.

    So an input that nobody judged is still shown.
    """
    everything = table.universe.cell_columns(sequences.stimuli, sequences.scene, sequences.target)
    judged = _with_answers(table, table.universe.cell_columns(table.stimuli, *table.trials[:2]))
    rows = pd.concat([judged.astype(object), everything.astype(object)], ignore_index=True)
    (described,) = everything.columns.drop(["sequence", "trial", "position", "label"])
    return rows.drop(columns=described), pd.DataFrame(rows[described].tolist(), dtype=object)


def _with_answers(table: ResponseTable, cells: pd.DataFrame) -> pd.DataFrame:
    rows = table.rows
    if table.participants:
        cells.insert(0, "participant", rows["participant"].map(dict(enumerate(table.participants))))
    if (rows["total"] > 1).any():
        return cells.assign(yes=rows["yes"], total=rows["total"])
    answers = (
        rows["yes"].map(table.universe.choices.names.__getitem__)
        if table.universe.takes_choices
        else rows["yes"]
    )
    known = {
        role: rows[name] for role, name in (("trial", "trial"), ("rt", "rt_ms")) if rows[name].notna().any()
    }
    return cells.assign(response=answers, **known)


def _free(header: str, taken: Sequence[Any]) -> str:
    """An attribute keeps its name, which rules refer to, so a role gives way. Its unit stays at the end."""
    return _free(f"_{header}", taken) if header in taken else header


def _write_json_lines(frame: pd.DataFrame, path: Path) -> None:
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
