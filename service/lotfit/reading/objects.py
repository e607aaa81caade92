"""The objects that the rows of one sheet show."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lotfit.model.sequences import UNLABELLED
from lotfit.reading.answers import Answers
from lotfit.reading.limits import MAX_ID_LENGTH
from lotfit.reading.roles import feature_roles
from lotfit.reading.sheet import Sheet
from lotfit.reading.values import comparable, is_missing, parse_count
from lotfit.text import listed, natural_key


class Mentions:
    """A row for each time that an object is named, with its `sheet` to say where.

    The columns of `rows` are trial, each feature's role, and any of sequence, position and participant.
    """

    def __init__(self, sheet: Sheet, features: Sequence[str]) -> None:
        by_role = sheet.by_role
        self.sheet = sheet
        self.rows = pd.DataFrame(index=range(len(sheet)))
        trial = by_role.get("trial")
        self.rows["trial"] = sheet.parse(trial, parse_count, np.int32) if trial else self.rows.index + 1
        for role in [*feature_roles(features), "position"]:
            if column := by_role.get(role):
                texts = sheet.parse_distinct(column, _parse_name)
                values = [comparable(column.with_point(text)) for text in texts]
                self.rows[role] = np.array(values, object)[column.codes]
        if column := by_role.get("sequence"):
            self.rows["sequence"] = sheet.parse(column, _parse_name, object)
        if column := by_role.get("participant"):
            self.rows["participant"] = column.texts


def names_an_object(sheet: Sheet, features: Sequence[str]) -> np.ndarray:
    """Mark the rows that have any feature. The others are instructions and the like."""
    return np.logical_or.reduce([~sheet.by_role[role].where(is_missing) for role in feature_roles(features)])


def _parse_name(text: str) -> str:
    if not text:
        raise ValueError("is empty, but every object needs one")
    if len(text) > MAX_ID_LENGTH:
        raise ValueError(f"is longer than the {MAX_ID_LENGTH} characters that it may have")
    return text


def read_labels(sheets: Sequence[Sheet], answers: Answers) -> np.ndarray:
    """All labels have one coding: that of the responses if it fits them, and else the usual words."""
    given = {text for sheet in sheets for text in sheet.by_role["label"].values if not is_missing(text)}
    # Buttons 0 and 1 may mean yes and no, but nobody presses a label.
    codings = [Answers()] if answers.are_swapped else [answers, Answers()]
    coding = min(codings, key=lambda coding: sum(coding.meaning(text) is None for text in given))

    def parse(text: str) -> int:
        if (label := coding.meaning(text) if text in given else UNLABELLED) is None:
            raise ValueError(
                "is not a label, such as 1/0, yes/no, true/false or the values of --yes and --no. One coding "
                f"holds for all the labels, and those found are {listed(sorted(given, key=natural_key), 12)}"
            )
        return label

    return np.concatenate([sheet.parse(sheet.by_role["label"], parse, np.int32) for sheet in sheets])
