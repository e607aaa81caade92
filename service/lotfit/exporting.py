"""A fit's results as CSV files."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from lotfit.errors import InputError
from lotfit.model.extensions import describe_numbers
from lotfit.spreadsheet import write_csv

if TYPE_CHECKING:
    from lotfit.fit import Fit


def _hypotheses(fit: "Fit") -> pd.DataFrame:
    """A spreadsheet would round a bit string to a number, so the members are listed instead."""
    frame = fit.hypotheses()
    listed = {
        bits: "{" + describe_numbers([at + 1 for at, bit in enumerate(bits) if bit == "1"]) + "}"
        for bits in frame["extension"].unique()
    }
    return frame.assign(extension=frame["extension"].map(listed))


def export(fit: "Fit", folder: Path) -> list[Path]:
    tables = {"estimates": fit.summary, "draws": fit.draws, "predictions": fit.predictions}
    tables["hypotheses"] = lambda: _hypotheses(fit)
    paths = [folder / f"{name}.csv" for name in tables]
    try:
        for path, make in zip(paths, tables.values(), strict=True):
            frame = make()
            folder.mkdir(parents=True, exist_ok=True)
            write_csv(frame, path)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    return paths
