"""Choose the rows of a sheet that are data, and that the user asked for."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from lotfit.errors import InputError
from lotfit.reading.roles import positions_of
from lotfit.reading.sheet import Column, Sheet
from lotfit.reading.values import comparable
from lotfit.text import counted, listed, natural_key, quoted

# What Qualtrics writes under two of its headers. A workbook has only that row, and text has a third too.
_QUALTRICS_LABELS = {"ResponseId": "Response ID", "StartDate": "Start Date"}
_QUALTRICS_IDS = '{"ImportId"'


class NoRowChosenError(InputError):
    """Among several files this is no mistake: a participant may have left before the first judgement."""


def without_extra_headers(sheet: Sheet) -> Sheet:
    """Drop the rows that Qualtrics puts under the header: the questions' wording, and their ids."""
    extra = 0
    for row in range(min(len(sheet), 2)):
        cells = [(column.header, column.at(row)) for column in sheet.columns]
        if any(
            text.startswith(_QUALTRICS_IDS) or _QUALTRICS_LABELS.get(name) == text for name, text in cells
        ):
            extra = row + 1
    if not extra:
        return sheet
    note = f"{sheet.name}: ignored {counted(extra, 'row')} that Qualtrics puts under the header."
    return replace(sheet.take(np.arange(len(sheet)) >= extra), notes=(*sheet.notes, note))


def chosen_rows(sheet: Sheet, where: Mapping[str, Sequence[str]]) -> Sheet:
    """Keep the rows that have one of the wanted values in every one of the columns."""
    chosen, notes = np.ones(len(sheet), bool), list(sheet.notes)
    for header, wanted in where.items():
        column, keys = _column(sheet, header), set(map(comparable, wanted))
        matching = column.where(lambda text: comparable(text) in keys)  # noqa: B023
        if not (chosen & matching).any():
            among = "" if chosen.all() else " among the rows that the other conditions choose"
            found = listed(sorted(set(column.take(chosen).values), key=natural_key)) or "none"
            raise NoRowChosenError(
                f"{sheet.name} has no row in which {quoted(header)} is {listed(wanted)} (--where). "
                f"Its values{among} are {found}."
            )
        chosen &= matching
        alike = set(map(_letters, wanted)) - {""}
        if nearly := {
            text for text in column.values if comparable(text) not in keys and _letters(text) in alike
        }:
            notes.append(
                f"Warning: {sheet.name} has rows in which {quoted(header)} is {listed(sorted(nearly))}, "
                "and they are left out. If they belong, repeat --where for each spelling."
            )
    return replace(sheet.take(chosen), notes=tuple(notes))


def _letters(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip(" .,;:!")


def _column(sheet: Sheet, header: str) -> Column:
    found = positions_of(header, sheet.headers)
    if not found:
        raise NoRowChosenError(
            f"{sheet.name} has no column {quoted(header)} (--where). Its columns are {listed(sheet.headers)}."
        )
    if found[1:]:
        raise InputError(f"{sheet.name} has two columns named {quoted(header)} (--where). Rename one.")
    return sheet.columns[found[0]]
