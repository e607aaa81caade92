"""Numbers and names as the report writes them."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

UNDEFINED = "–"


def number(value: Any, decimals: int = 3) -> str:
    return UNDEFINED if pd.isna(value) else f"{value:,.{decimals}f}".replace("-", "−")


def probability(value: Any) -> str:
    """Four decimals, unless they would leave a single digit."""
    return f"{value:.1e}" if pd.notna(value) and 0 < value < 0.001 else number(value, 4)


def braced(examples: Iterable[int]) -> str:
    return "{" + ", ".join(map(str, examples)) + "}"


def slug(name: str) -> str:
    """What is safe of a name, for a file on any system."""
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()[:200]))[:60].strip("-")
