"""A dataset in memory."""

from dataclasses import dataclass

import pandas as pd

ExampleSet = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class ResponseTable:
    """Trials, or yes/no counts, in the order of their file.

    `rows` has a default index and these columns:

        participant  int32    index into `participants`; -1 throughout when there are none
        example_set  int32    index into `example_sets`
        target       int32    1..domain
        yes, total   int32    0 or 1, and 1, for a trial; counts otherwise, with total >= 1
        trial        Int64    missing where the file gives none
        rt_ms        float64  NaN where the file gives none

    `attributes` has one row for each of `rows`, and a column for each other column of the file:
    float64 with NaN, or text with missing values.

    `example_sets` is sorted by length and then by value, and `participants` in natural order
    (2 before 10), so that neither depends on the order of the file.
    """

    domain: int
    example_sets: tuple[ExampleSet, ...]
    participants: tuple[str, ...]
    rows: pd.DataFrame
    attributes: pd.DataFrame
