"""Read a DataFrame into a sheet of text."""

import pandas as pd

from lotfit.reading.limits import check_shape
from lotfit.reading.sheet import Column, Sheet
from lotfit.reading.values import cell_text


def read_frame(frame: pd.DataFrame, name: str, items: int) -> Sheet:
    check_shape(name, len(frame), len(frame.columns), items)
    levels = [
        (header, frame.index.get_level_values(level))
        for level, header in enumerate(frame.index.names)
        if header is not None and header not in frame.columns
    ]
    columns = [_column(str(header), values) for header, values in [*frame.items(), *levels]]
    sheet = Sheet(name, "index", frame.index.to_numpy(), columns)
    sheet.check_storable()
    return sheet


def _column(header: str, values: pd.Series | pd.Index) -> Column:
    # Factorize only numbers, booleans and times. On objects, it confuses True with 1 and fails on lists.
    if values.dtype.kind in "biufmM":
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        return Column(header.strip(), list(map(cell_text, distinct)), codes)
    return Column.of(header, list(map(cell_text, values.tolist())))
