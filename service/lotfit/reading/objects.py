"""The objects that the rows of one sheet show."""

import unicodedata
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from lotfit.model.sequences import UNLABELLED
from lotfit.reading.answers import Answers
from lotfit.reading.limits import MAX_ID_LENGTH
from lotfit.reading.roles import feature_role
from lotfit.reading.sheet import Column, Sheet
from lotfit.reading.values import THOUSANDS, comparable, is_missing, parse_count
from lotfit.text import as_number, listed, natural_key


class Mentions:
    """A row for each time that an object is named, with its `sheet` to say where.

    The columns of `rows` are trial, label, each feature's role, and any of sequence, position and
    participant.
    """

    def __init__(
        self, sheet: Sheet, positions: Mapping[str, int], features: Sequence[str], answers: Answers
    ) -> None:
        by_role = {role: sheet.columns[at] for role, at in positions.items()}
        self.sheet, self.rows = sheet, pd.DataFrame(index=range(len(sheet)))
        trial = by_role.get("trial")
        self.rows["trial"] = sheet.parse(trial, parse_count, np.int32) if trial else self.rows.index + 1
        self.rows["label"] = _labels(sheet, by_role["label"], answers)
        for role in [*map(feature_role, features), "position"]:
            if column := by_role.get(role):
                self.rows[role] = sheet.parse(column, partial(_parse_value, column=column), object)
        if column := by_role.get("sequence"):
            self.rows["sequence"] = sheet.parse(column, _parse_name, object)
        if column := by_role.get("participant"):
            self.rows["participant"] = sheet.parse(column, str, object)

    def place(self, row: int) -> str:
        return f"{self.sheet.name}, {self.sheet.place(row)}"


def names_an_object(sheet: Sheet, positions: Mapping[str, int], features: Sequence[str]) -> np.ndarray:
    """Mark the rows that have any feature. The others are instructions and the like."""
    columns = (sheet.columns[positions[feature_role(name)]] for name in features)
    return np.logical_or.reduce([~column.where(is_missing) for column in columns])


def _parse_name(text: str) -> str:
    if not text:
        raise ValueError("is empty, but every object needs one")
    if len(text) > MAX_ID_LENGTH:
        raise ValueError(f"is longer than the {MAX_ID_LENGTH} characters that it may have")
    return text


def _parse_value(text: str, column: Column) -> str:
    """Spell a number or an accent in one way, however it was saved."""
    text = unicodedata.normalize("NFC", _parse_name(text))
    if column.decimal_comma and not THOUSANDS.fullmatch(text) and as_number(text.replace(",", ".")) > -np.inf:
        return comparable(text.replace(",", "."))
    return comparable(text)


def _labels(sheet: Sheet, column: Column, answers: Answers) -> np.ndarray:
    """Labels are the usual words, or 1 and 0. Failing that, they are coded as the responses are."""
    given = sorted({text for text in column.values if not is_missing(text)}, key=natural_key)
    codings = [Answers(), *([answers] if answers.are_named else [])]
    coding = next((each for each in codings if None not in map(each.meaning, given)), None)
    if coding:
        return sheet.parse(
            column, lambda text: UNLABELLED if is_missing(text) else coding.meaning(text), np.int32
        )
    strange = column.where(lambda text: text in given and codings[-1].meaning(text) is None)
    found = f"The labels found are {listed(given, 12)}"
    raise sheet.refusal(column, strange, f"is not a label, such as 1/0, yes/no or true/false. {found}")
