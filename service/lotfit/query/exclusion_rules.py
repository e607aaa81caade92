"""What each kind of exclusion rule removes."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.model.responses import ResponseTable
from lotfit.query.exclusion_values import rows_with_values
from lotfit.query.typicality import typicality
from lotfit.specs.platforms import DEBUG_PREFIX
from lotfit.text import listed

# Typicalities are rounded to this many decimals before ranking, so that ties stay ties: log(1/2) + log(1/3)
# and log(1/6) differ in their last bits.
TIE_DECIMALS = 9


class Verdict(NamedTuple):
    """A mask of the rows to remove, and each participant's value of the rule's measure, if it has one."""

    rows: np.ndarray
    values: np.ndarray | None = None


@dataclass(frozen=True)
class Rule(ABC):
    """An exclusion rule. `text` is its canonical spelling, such as "typicality:5%"."""

    text: str

    @property
    def attribute(self) -> str | None:
        """The attribute that the table must hold for this rule."""
        return None

    @abstractmethod
    def judge(self, table: ResponseTable, kept: np.ndarray) -> Verdict:
        """Decide which rows to remove. `kept` is a mask of the rows that earlier rules left."""


@dataclass(frozen=True)
class LeastTypical(Rule):
    amount: Fraction
    is_share: bool

    def judge(self, table: ResponseTable, kept: np.ndarray) -> Verdict:
        _require_yes_or_no(table)
        _require_participants(table)
        values = typicality(table, kept)
        present = np.flatnonzero(~np.isnan(values))
        count = math.ceil(self.amount * len(present) if self.is_share else self.amount)
        ranked = present[np.argsort(values[present].round(TIE_DECIMALS), kind="stable")]
        return Verdict(_rows_of(table, ranked[:count]), values)


@dataclass(frozen=True)
class Bounded(Rule):
    """A rule that removes values strictly under `below` or over `above`. Missing values are kept."""

    below: float
    above: float

    def outside(self, values: np.ndarray) -> np.ndarray:
        return (values < self.below) | (values > self.above)


@dataclass(frozen=True)
class TimeBounds(Bounded):
    def judge(self, table: ResponseTable, kept: np.ndarray) -> Verdict:
        times = table.rows["rt_ms"].to_numpy()
        if np.isnan(times[kept]).all():
            raise InputError("it needs response times, and these data have none")
        return Verdict(self.outside(times))


@dataclass(frozen=True)
class ParticipantBounds(Bounded):
    measure: str

    def judge(self, table: ResponseTable, kept: np.ndarray) -> Verdict:
        if self.measure != "trials":
            _require_yes_or_no(table)
        if self.measure == "yes-rate" and table.universe.choices.bits > 1:
            raise InputError("it is computed from answers of yes and no, and these data have other choices")
        _require_participants(table)
        values = MEASURES[self.measure](table, kept)
        return Verdict(_rows_of(table, np.flatnonzero(self.outside(values))), values)


@dataclass(frozen=True)
class NamedParticipants(Rule):
    ids: tuple[str, ...]

    def judge(self, table: ResponseTable, kept: np.ndarray) -> Verdict:
        _require_participants(table)
        position = {name: index for index, name in enumerate(table.participants)}
        # A rule may name psiTurk's debug sessions, though the import has left them out.
        ids = [name for name in self.ids if name in position or not name.startswith(DEBUG_PREFIX)]
        if unknown := [name for name in ids if name not in position]:
            raise InputError(f"there is no participant {listed(unknown)}. Ids are {listed(position, 5)}")
        return Verdict(_rows_of(table, np.array([position[name] for name in ids])))


@dataclass(frozen=True)
class Subgroup(Rule):
    name: str
    values: tuple[str, ...]
    keep: bool

    @property
    def attribute(self) -> str:
        return self.name

    def judge(self, table: ResponseTable, kept: np.ndarray) -> Verdict:
        matching = rows_with_values(column_of(table, self.name), self.values)
        return Verdict(~matching if self.keep else matching)


def column_of(table: ResponseTable, name: str) -> pd.Series:
    """Return an attribute, or else something that every dataset knows of each row."""
    if name in table.attributes:
        return table.attributes[name]
    rows = table.rows
    by_stimulus = table.universe.groupings(table.stimuli)
    sequences = table.universe.sequences
    features = table.universe.input_names
    own = ["participant", "trial", *(features or ["target"])]
    if name not in (built_in := dict.fromkeys([*own, *by_stimulus])):
        available = listed(table.attributes.columns, most=100) or "none"
        raise InputError(
            f"there is no attribute {name!r}. The dataset has {available}, and a rule may also name "
            f"{', '.join(built_in)}"
        )
    if name == "participant":
        _require_participants(table)
        return pd.Series(pd.array(table.participants, dtype="str").take(rows[name].to_numpy()), name=name)
    if name in by_stimulus:
        return by_stimulus[name].take(rows["stimulus"]).set_axis(rows.index)
    if sequences and name in features:
        _, values, are_numbers = sequences.features[at := features.index(name)]
        inputs = sequences.inputs_of(table.stimuli)[rows["stimulus"], rows["target"] - 1]
        column = pd.Series(values, dtype="str", name=name).astype(float if are_numbers else "str")
        return column.take(sequences.codes[inputs, at]).set_axis(rows.index)
    if rows[name].isna().all():
        raise InputError("it needs trial numbers, and these data have none")
    return rows[name].astype(float)


def sum_by_participant(table: ResponseTable, column: str, chosen: np.ndarray) -> np.ndarray:
    """A column summed over the chosen rows. Data without participants give a single sum."""
    participant = table.rows["participant"].to_numpy()[chosen].clip(min=0)
    weights = table.rows[column].to_numpy()[chosen]
    return np.bincount(participant, weights, minlength=len(table.participants) or 1).astype(np.int64)


def _trials(table: ResponseTable, kept: np.ndarray) -> np.ndarray:
    trials = sum_by_participant(table, "total", kept)
    return np.where(trials > 0, trials, np.nan)


def _yes_rate(table: ResponseTable, kept: np.ndarray) -> np.ndarray:
    return sum_by_participant(table, "yes", kept) / _trials(table, kept)


MEASURES = {"typicality": typicality, "yes-rate": _yes_rate, "trials": _trials}


def _require_participants(table: ResponseTable) -> None:
    if not table.participants:
        raise InputError(
            "it needs each participant's trials, and these data are counts or name no participants"
        )


def _require_yes_or_no(table: ResponseTable) -> None:
    if table.are_ratings:
        raise InputError("it is computed from answers of yes and no, and these data are ratings")


def _rows_of(table: ResponseTable, participants: np.ndarray) -> np.ndarray:
    return np.isin(table.rows["participant"].to_numpy(), participants)
