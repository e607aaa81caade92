"""Read a DataFrame into a sheet of text."""

import re

import pandas as pd

from lotfit.errors import InputError
from lotfit.reading.cells import cell_text
from lotfit.reading.limits import check_shape
from lotfit.reading.sheet import Column, ColumnBuilder, Sheet
from lotfit.text import quoted

NAME = "The DataFrame"

# PostgreSQL cannot store NULs or lone surrogates. Files are checked for them when they are decoded.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
PROBLEM = "holds a NUL or a lone surrogate, which cannot be stored"


def read_frame(frame: pd.DataFrame) -> Sheet:
    check_shape(NAME, *frame.shape)
    levels = [
        (name, frame.index.get_level_values(level))
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    columns = [_column(str(header), values) for header, values in [*frame.items(), *levels]]
    sheet = Sheet(NAME, "index", frame.index.to_numpy(), columns)
    for column in columns:
        if UNSTORABLE.search(column.header):
            raise InputError(f"{NAME}: the column name {quoted(column.header)} {PROBLEM}.")
        if UNSTORABLE.search("".join(column.values)):
            raise sheet.refusal(column, column.where(lambda text: bool(UNSTORABLE.search(text))), PROBLEM)
    return sheet


def _column(header: str, values: pd.Series | pd.Index) -> Column:
    # Factorize only numbers, booleans and times. On objects, it confuses True with 1 and fails on lists.
    if values.dtype.kind in "biufmM":
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        return Column(header.strip(), list(map(cell_text, distinct)), codes)
    builder = ColumnBuilder(header)
    builder.add(list(map(cell_text, values.tolist())))
    return builder.build()
