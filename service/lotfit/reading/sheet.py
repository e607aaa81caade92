"""A table of text from a file or a DataFrame, which keeps each row's position for error messages."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, TypeVar

import numpy as np

from lotfit.errors import InputError
from lotfit.reading.limits import MAX_FIELD_LENGTH, check_shape
from lotfit.text import counted, quoted

T = TypeVar("T")
# A batch is (line or row numbers, rows). Each row has as many cells as the header.
Batch = tuple[Sequence[int], Sequence[list[str]]]

# Larger batches are slower, because their many lists keep triggering the garbage collector.
BATCH_ROWS = 200

# PostgreSQL cannot store NULs or lone surrogates. Text files are checked for them when they are decoded.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CANNOT_BE_STORED = "holds a NUL or a lone surrogate, which cannot be stored"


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
    def stacked(header: str, pieces: Sequence["Column"]) -> "Column":
        """Return the rows of one piece after those of another. A value may then have several codes."""
        offsets = np.cumsum([0, *(len(piece.values) for piece in pieces[:-1])])
        codes = np.concatenate([piece.codes + offset for piece, offset in zip(pieces, offsets, strict=True)])
        return Column(header, [text for piece in pieces for text in piece.values], codes)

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
    """

    name: str
    unit: str
    positions: np.ndarray
    columns: list[Column]
    notes: tuple[str, ...] = ()
    is_json: bool = False

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def headers(self) -> list[str]:
        return [column.header for column in self.columns]

    @cached_property
    def filled(self) -> np.ndarray:
        """Mark the rows that are not blank."""
        return np.logical_or.reduce([np.zeros(len(self), bool), *(each.where(bool) for each in self.columns)])

    def place(self, row: int) -> str:
        if not self.is_json:
            return f"{self.unit} {self.positions[row]}"
        line, number = self.positions[row]
        return f"line {line}" + (f", object {number}" if number > 1 else "")

    def take(self, rows: np.ndarray) -> "Sheet":
        """`rows` is a mask, or lists rows in any order and any number of times."""
        if rows.dtype == bool and rows.all():
            return self
        columns = [column.take(rows) for column in self.columns]
        return replace(self, positions=self.positions[rows], columns=columns)

    def refusal(self, column: Column, faulty: np.ndarray, problem: str) -> InputError:
        """Return an error that gives the place and value of the first row in the mask `faulty`."""
        row = int(faulty.argmax())
        place = f"{self.name}, {self.place(row)}, column {quoted(column.header)}"
        return InputError(f"{place}: {quoted(column.at(row))} {problem}.")

    def check_storable(self) -> None:
        """Make the checks that a DataFrame or JSON has escaped, and that splitting a text file makes."""
        for column in self.columns:
            if UNSTORABLE.search(column.header):
                raise InputError(f"{self.name}: the column name {quoted(column.header)} {_CANNOT_BE_STORED}.")
            if UNSTORABLE.search("".join(column.values)):
                faulty = column.where(lambda text: bool(UNSTORABLE.search(text)))
                raise self.refusal(column, faulty, _CANNOT_BE_STORED)
            if self.is_json and (long := column.where(lambda text: len(text) > MAX_FIELD_LENGTH)).any():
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
        return Column(self._header.strip(), list(map(str.strip, self._codes)), np.concatenate(self._batches))


def collect_rows(
    name: str, unit: str, top: Sequence[list[str]], batches: Iterable[Batch], items: int
) -> Sheet:
    """Gather the rows under the header, which is the last row of `top`."""
    *title, headers = top
    builders = [ColumnBuilder(text) for text in headers]
    positions = [np.empty(0, np.int32)]
    size = 0
    for numbers, rows in batches:
        size += len(rows)
        check_shape(name, size, len(headers), items)
        positions.append(np.array(numbers, np.int32))
        for builder, cells in zip(builders, zip(*rows, strict=True), strict=bool(rows)):
            builder.add(cells)
    notes = (f"{name}: ignored {counted(len(title), unit)} above the header.",) if title else ()
    return Sheet(name, unit, np.concatenate(positions), [builder.build() for builder in builders], notes)
