"""Convert the typed cells of workbooks and DataFrames to text, so that all sources share the same checks."""

from typing import Any

import numpy as np
import pandas as pd


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, set | frozenset):
        value = sorted(map(cell_text, value), key=lambda text: (len(text), text))
    if isinstance(value, np.ndarray):
        return cell_text(value.tolist())
    if isinstance(value, list | tuple):
        return f"[{', '.join(cell_text(member) or 'NA' for member in value)}]"
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 2**53:
        return str(int(value))
    return str(value)
