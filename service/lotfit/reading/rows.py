"""Datasets as rows of text, which a verbatim import reads back exactly."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import pandas as pd

from lotfit.model.responses import ResponseTable
from lotfit.reading.roles import COUNTS, SEQUENCE_ROLES, USUAL_NAMES
from lotfit.reading.scale import RESCALED
from lotfit.reading.things import as_frame


class Rows(NamedTuple):
    """A frame for each of some datasets, all with the same columns, and the options that read them."""

    frames: list[pd.DataFrame]
    options: dict[str, Any]

    @classmethod
    def of(cls, *tables: ResponseTable) -> Self:
        """The last table's universe must hold all that the others show."""
        universe = tables[-1].universe
        are_counts = any((table.rows["total"] > 1).any() for table in tables)
        pieces = [_by_role(table, are_counts) for table in tables]
        by_role, features, attributes = (
            pd.concat(frames, keys=range(len(tables)))
            for frames in (*zip(*pieces, strict=True), [table.attributes for table in tables])
        )
        taken = [*attributes, *features]
        headers = {role: _free("rt_ms" if role == "rt" else role, taken) for role in map(str, by_role)}
        whole = pd.concat([by_role.rename(columns=headers), features, attributes], axis=1, sort=False)
        # Otherwise an attribute could be taken for a role.
        roles = [
            role
            for role in (SEQUENCE_ROLES if universe.sequences else USUAL_NAMES)
            if len(attributes.columns) and not (universe.takes_choices and role in COUNTS)
        ]
        options: dict[str, Any] = {"columns": dict.fromkeys(roles, "") | headers}
        if universe.sequences:
            options[universe.option] = list(features)
        elif things := universe.things:
            options[universe.option] = as_frame(things)
        else:
            options["domain"] = universe.inputs
        if universe.takes_choices:
            options["choices"] = list(universe.choices.names)
        elif not are_counts:
            options |= {"scale": RESCALED} if tables[-1].are_ratings else {"yes": "1", "no": "0"}
        return cls([whole.xs(at) for at in range(len(tables))], options)

    def header(self, role: str) -> str:
        """It is empty if no column has the role."""
        return self.options["columns"].get(role, "")


def each_once(table: ResponseTable) -> pd.DataFrame:
    """Return a row for each response, and then one for each input that was shown but never asked about."""
    rows = Rows.of(table)
    (frame,) = rows.frames
    if not table.universe.sequences:
        return frame
    is_repeat = frame.duplicated(list(map(rows.header, ["sequence", "trial", "position"])))
    return frame[(frame.index < len(table.rows)) | ~is_repeat]


def _by_role(table: ResponseTable, are_counts: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the roles' columns and the features'.

    Every input of a sequence follows the responses once more, with none, so that one that nobody judged is
    still shown.
    """
    universe = table.universe
    cells = universe.cell_columns(table.stimuli, *table.trials[:2])
    if not (sequences := universe.sequences):
        sets = cells.columns.drop("target")
        cells[sets] = cells[sets].map(lambda shown: f"[{', '.join(map(str, shown))}]")
        return _with_answers(table, cells, are_counts), cells[[]]
    everything = universe.cell_columns(sequences.stimuli, sequences.scene, sequences.target)
    judged = _with_answers(table, cells, are_counts)
    rows = pd.concat([judged.astype(object), everything.astype(object)], ignore_index=True)
    (described,) = everything.columns.drop(["sequence", "trial", "position", "label"])
    return rows.drop(columns=described), pd.DataFrame(rows[described].tolist(), dtype=object)


def _with_answers(table: ResponseTable, cells: pd.DataFrame, are_counts: bool) -> pd.DataFrame:
    rows = table.rows
    if table.participants:
        cells.insert(0, "participant", rows["participant"].map(dict(enumerate(table.participants))))
    if are_counts:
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
