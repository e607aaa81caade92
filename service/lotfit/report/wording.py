"""Numbers and names as the report writes them."""

import re
from typing import Any

import pandas as pd

from lotfit.model.trials import Stimulus, negatives, positives

UNDEFINED = "–"


def number(value: Any, decimals: int = 3) -> str:
    return UNDEFINED if pd.isna(value) else f"{value:,.{decimals}f}".replace("-", "−")


def probability(value: Any) -> str:
    """Format a probability to four decimals, or as 4.2e-04 if it is positive and below 0.001."""
    return f"{value:.1e}" if pd.notna(value) and 0 < value < 0.001 else number(value, 4)


def braced(stimulus: Stimulus) -> str:
    """Write an example set, as in '{16, 8} without {10}'."""
    parts = filter(None, [positives(stimulus), negatives(stimulus)])
    return " without ".join("{" + ", ".join(map(str, part)) + "}" for part in parts)


def slug(name: str) -> str:
    """Reduce a name to at most 60 lower-case letters, digits and hyphens, for use in a file name."""
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()[:200]))[:60].strip("-")
