"""A table of text from a file or a DataFrame, which keeps each row's position for error messages."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.reading.limits import MAX_FIELD_LENGTH
from lotfit.reading.values import THOUSANDS
from lotfit.text import as_number, quoted

T = TypeVar("T")
# A batch is (line or row numbers, rows). Each row has as many cells as the header.
Batch = tuple[Sequence[int], Sequence[list[str]]]

# Larger batches are slower, because their many lists keep triggering the garbage collector.
BATCH_ROWS = 200

# PostgreSQL cannot store NULs or lone surrogates. Text files are checked for them when they are decoded.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CANNOT_BE_STORED = "holds a NUL or a lone surrogate, which cannot be stored"


class Space(str):
    """A cell that held one space. It is empty, unless the user names the space bar as an answer."""


class LeftOut(NamedTuple):
    """`reason` follows "Left out 3 rows", and may have {} for the number of participants in `ids`."""

    reason: str
    rows: int
    ids: list[str]


@dataclass(frozen=True, eq=False)
class Column:
    """Row i holds `values[codes[i]]`, so that a value is parsed once however often it occurs.

    An `outer` column stands beside a field of JSON, and wins a role over the columns inside that field.
    """

    header: str
    values: list[str]
    codes: np.ndarray
    decimal_comma: bool = False
    outer: bool = False

    @staticmethod
    def of(header: str, cells: Sequence[str]) -> "Column":
        builder = ColumnBuilder(header)
        builder.add(cells)
        return builder.build().composed()

    @staticmethod
    def stacked(header: str, pieces: Sequence["Column"]) -> "Column":
        """Return the rows of one piece after those of another. A value may then have several codes."""
        offsets = np.cumsum([0, *(len(piece.values) for piece in pieces[:-1])])
        codes = np.concatenate([piece.codes + offset for piece, offset in zip(pieces, offsets, strict=True)])
        return Column(header, [text for piece in pieces for text in piece.values], codes)

    @property
    def texts(self) -> np.ndarray:
        return np.array(self.values, object)[self.codes]

    @cached_property
    def keys(self) -> np.ndarray:
        """Codes that are equal wherever the values are."""
        code_of = {text: code for code, text in enumerate(self.values)}
        return np.array([code_of[text] for text in self.values], np.int32)[self.codes]

    def composed(self) -> "Column":
        return replace(self, values=[text and trimmed(text) for text in self.values])

    def with_point(self, text: str) -> str:
        """Write one of its values with a decimal point, if that is a number with a decimal comma."""
        is_decimal = self.decimal_comma and not THOUSANDS.fullmatch(text)
        return text.replace(",", ".") if is_decimal and as_number(text.replace(",", ".")) > -np.inf else text

    def is_like(self, other: "Column") -> bool:
        return np.array_equal(self.texts, other.texts)

    def at(self, row: int) -> str:
        return self.values[self.codes[row]]

    def take(self, rows: np.ndarray) -> "Column":
        """The chosen rows, without the values that only other rows hold."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.values)) > 0
        values = [self.values[code] for code in np.flatnonzero(used).tolist()]
        return replace(self, values=values, codes=(np.cumsum(used, dtype=np.int32) - 1)[codes])

    def where(self, test: Callable[[str], bool]) -> np.ndarray:
        return np.array([test(value) for value in self.values], dtype=bool)[self.codes]


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table of text. `positions` holds each row's line, row number or index label, as `unit` says.

    A line of JSON may hold many rows, so there each position is a line and the row's number in it.
    `roles` has the position of each role's column, once they are assigned.
    """

    name: str
    unit: str
    positions: np.ndarray
    columns: list[Column]
    notes: tuple[str, ...] = ()
    is_json: bool = False
    roles: Mapping[str, int] = field(default_factory=dict)
    left_out: tuple[LeftOut, ...] = ()

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def headers(self) -> list[str]:
        return [column.header for column in self.columns]

    @cached_property
    def by_role(self) -> dict[str, Column]:
        return {role: self.columns[at] for role, at in self.roles.items()}

    @property
    def spare(self) -> dict[int, Column]:
        """The columns without a role, by position."""
        taken = set(self.roles.values())
        return {at: column for at, column in enumerate(self.columns) if at not in taken}

    @cached_property
    def filled(self) -> np.ndarray:
        """Mark the rows that are not blank."""
        return self.count(bool) > 0

    def count(self, test: Callable[[str], bool]) -> np.ndarray:
        """Count the cells of each row that pass a test."""
        return sum((column.where(test) for column in self.columns), np.zeros(len(self), np.int32))

    def named(self, header: str) -> Column | None:
        return next((self.columns[at] for at in positions_of(header, self.headers)), None)

    def jspsych(self, header: str) -> Column | None:
        """Return a column only if jsPsych, which records each trial's type, gave it this name."""
        return self.named(header) if self.named("trial_type") else None

    def noting(self, note: str) -> "Sheet":
        return replace(self, notes=(*self.notes, note))

    def with_values(self, role: str, column: Column) -> "Sheet":
        """Give a role these values, under its own header if it has one."""
        at = self.roles.get(role, len(self.columns))
        column = replace(column, header=self.by_role.get(role, column).header)
        columns = [*self.columns[:at], column, *self.columns[at + 1 :]]
        return replace(self, columns=columns, roles={**self.roles, role: at})

    def without(self, rows: np.ndarray, reason: str, ids: Column | None = None) -> "Sheet":
        """Leave out the rows of a mask, and keep an account of them."""
        if not (rows.any() and (rows := rows & self.filled).any()):
            return self
        ids = ids or self.by_role.get("participant")
        account = LeftOut(reason, int(rows.sum()), ids.take(rows).values if ids else [])
        return replace(self.take(~rows), left_out=(*self.left_out, account))

    def place(self, row: int) -> str:
        if not self.is_json:
            return f"{self.unit} {self.positions[row]}"
        line, number = self.positions[row]
        return f"line {line}" + (f", object {number}" if number > 1 else "")

    def cite(self, row: int) -> str:
        return f"{self.name}, {self.place(row)}" if self.unit else self.name

    def take(self, rows: np.ndarray) -> "Sheet":
        """`rows` is a mask, or lists rows in any order and any number of times."""
        if rows.dtype == bool and rows.all():
            return self
        columns = [column.take(rows) for column in self.columns]
        return replace(self, positions=self.positions[rows], columns=columns)

    def refusal(self, column: Column, faulty: np.ndarray, problem: str) -> InputError:
        """Return an error that gives the place and value of the first row in the mask `faulty`."""
        row = int(faulty.argmax())
        place = f"{self.cite(row)}, column {quoted(column.header)}"
        return InputError(f"{place}: {quoted(column.at(row))} {problem}.")

    def check_storable(self) -> None:
        """This is for the rows that are kept, since the others may hold anything."""
        for column in self.columns:
            if UNSTORABLE.search(column.header):
                raise InputError(f"{self.name}: the column name {quoted(column.header)} {_CANNOT_BE_STORED}.")
            if UNSTORABLE.search("".join(column.values)):
                faulty = column.where(lambda text: bool(UNSTORABLE.search(text)))
                raise self.refusal(column, faulty, _CANNOT_BE_STORED)
            if self.unit != "index" and max(map(len, column.values), default=0) > MAX_FIELD_LENGTH:
                long = column.where(lambda text: len(text) > MAX_FIELD_LENGTH)
                raise self.refusal(column, long, f"has more than {MAX_FIELD_LENGTH:,} characters, the limit")

    def parse_distinct(self, column: Column, parse: Callable[[str], T]) -> list[T]:
        """Parse each of `column.values`, and turn a ValueError into an error that gives the place.

        The ValueError's message must complete a sentence that starts with the value: "is not a yes or a no".
        """
        parsed = []
        for code, value in enumerate(column.values):
            try:
                parsed.append(parse(value))
            except ValueError as error:
                raise self.refusal(column, column.codes == code, str(error)) from None
        return parsed

    def parse(self, column: Column, parse: Callable[[str], Any], dtype: type) -> np.ndarray:
        return np.array(self.parse_distinct(column, parse), dtype=dtype)[column.codes]


class ColumnBuilder:
    def __init__(self, header: str) -> None:
        self._header = header
        self._codes: defaultdict[str, int] = defaultdict(count().__next__)
        self._batches = [np.empty(0, np.int32)]

    def add(self, cells: Sequence[str]) -> None:
        self._batches.append(np.fromiter(map(self._codes.__getitem__, cells), np.int32, len(cells)))

    def build(self) -> Column:
        values = [Space() if text == " " else text.strip() for text in self._codes]
        return Column(self._header.strip(), values, np.concatenate(self._batches))


def trimmed(text: str) -> str:
    """macOS may write an accent as a character of its own, which would make one value two."""
    return unicodedata.normalize("NFC", text.strip())


def repeated_rows(columns: Sequence[Column]) -> np.ndarray:
    """Mark the rows that are like an earlier one in all these columns."""
    return pd.DataFrame(dict(enumerate(column.keys for column in columns))).duplicated().to_numpy()


def positions_of(wanted: str, headers: Sequence[str]) -> list[int]:
    """Return the positions of the headers equal to `wanted`, ignoring case unless one matches exactly."""
    alike = [at for at, text in enumerate(headers) if wanted and text.strip().casefold() == wanted.casefold()]
    return [at for at in alike if headers[at].strip() == wanted] or alike
