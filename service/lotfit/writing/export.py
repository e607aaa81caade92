"""A fit's results as CSV files."""

from pathlib import Path

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.query.results import FitResults
from lotfit.writing.spreadsheet import write_csv


def export(fit: FitResults, folder: Path) -> list[Path]:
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


def _hypotheses(fit: FitResults) -> pd.DataFrame:
    """Return the fit's hypotheses, with each extension written as a list of its members.

    The stored form is a string of bits, which a spreadsheet would read as a number and round.
    """
    frame, universe = fit.hypotheses(), fit.model.universe
    listed = {
        bits: universe.describe_members(np.frombuffer(bits.encode(), "S1") == b"1")
        for bits in frame["extension"].unique()
    }
    return frame.assign(extension=frame["extension"].map(listed))
