"""The inputs that the rows of one sheet show."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lotfit.model.choices import UNLABELLED
from lotfit.reading.answers import Answers
from lotfit.reading.limits import MAX_ID_LENGTH
from lotfit.reading.options import Options
from lotfit.reading.roles import feature_roles
from lotfit.reading.sheet import Sheet
from lotfit.reading.typed import spelt
from lotfit.reading.values import comparable, is_missing, parse_count


class Mentions:
    """A row for each time that an input is named, with its `sheet` to say where.

    The columns of `rows` are trial, each feature's role, and any of sequence, position and participant.
    """

    def __init__(self, sheet: Sheet, options: Options) -> None:
        by_role = sheet.by_role
        self.sheet = sheet
        self.rows = pd.DataFrame(index=range(len(sheet)))
        trial = by_role.get("trial")
        self.rows["trial"] = sheet.parse(trial, parse_count, np.int32) if trial else self.rows.index + 1
        for role in [*feature_roles(options.features), "position"]:
            if column := by_role.get(role):
                if options.universe.takes_choices:
                    values = sheet.parse_distinct(column, _parse_value)
                else:
                    names = sheet.parse_distinct(column, _parse_name)
                    values = [comparable(column.with_point(name)) for name in names]
                self.rows[role] = np.array(values, object)[column.codes]
        if column := by_role.get("sequence"):
            self.rows["sequence"] = sheet.parse(column, _parse_name, object)
        if column := by_role.get("participant"):
            self.rows["participant"] = column.texts


def shows_an_input(sheet: Sheet, options: Options, by_label: bool) -> np.ndarray:
    """Mark the rows that have any feature or, `by_label`, a label. The others are instructions."""
    roles = [*feature_roles(options.features), *["label"] * by_label]
    return np.logical_or.reduce([~sheet.by_role[role].where(is_missing) for role in roles])


def _parse_value(text: str) -> str:
    if not text:
        raise ValueError("is empty, but every input needs a value")
    return spelt(text)


def _parse_name(text: str) -> str:
    if not text:
        raise ValueError("is empty, but every row that shows something needs one")
    if len(text) > MAX_ID_LENGTH:
        raise ValueError(f"is longer than the {MAX_ID_LENGTH} characters that it may have")
    return text


def read_labels(sheets: Sequence[Sheet], answers: Answers) -> np.ndarray:
    texts = {text for sheet in sheets for text in sheet.by_role["label"].values}
    given = {text for text in texts if not answers.is_unlabelled(text)}
    coding = answers.of_labels(given)

    def parse(text: str) -> int:
        return coding.parse_label(text, given) if text in given else UNLABELLED

    return np.concatenate([sheet.parse(sheet.by_role["label"], parse, np.int32) for sheet in sheets])
