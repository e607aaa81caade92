"""Numbers and names as figures, tables and the report write them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from lotfit.errors import InputError
from lotfit.messages import log
from lotfit.model.example_sets import Domain, named_set
from lotfit.model.parameters import Label
from lotfit.model.stimuli import ExampleSet
from lotfit.text import listed

UNDEFINED = "–"

_SPELLINGS = {"rating_sd": "rating SD"}


def number(value: Any, decimals: int = 3) -> str:
    return UNDEFINED if pd.isna(value) else f"{value:,.{decimals}f}".replace("-", "−")


def probability(value: Any) -> str:
    """Format a probability to four decimals, or as 4.2e-04 if it is positive and below 0.001."""
    return f"{value:.1e}" if pd.notna(value) and 0 < value < 0.001 else number(value, 4)


def braced(stimulus: ExampleSet, domain: Domain = 0) -> str:
    """Write an example set, as in '{16, 8} without {10}'."""
    stimulus = named_set(stimulus, domain)
    parts = filter(None, [stimulus.examples, stimulus.negatives])
    return " without ".join("{" + ", ".join(map(str, part)) + "}" for part in parts)


def braced_sets(rows: pd.DataFrame) -> list[str]:
    """Write the example set of each row of a table, which has `examples` and may have `negatives`."""
    negatives = rows.get("negatives", [()] * len(rows))
    return list(map(braced, map(ExampleSet, rows["examples"], negatives)))


def job_noun(kind: str) -> str:
    return "power analysis" if kind == "power" else kind


def slug(name: str) -> str:
    """Reduce a name to at most 60 lower-case letters, digits and hyphens, for use in a file name."""
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()[:200]))[:60].strip("-")


def numbered(place: int, name: str) -> str:
    return "-".join(filter(None, [str(place), slug(name)]))


def shortened(text: str, length: int = 36) -> str:
    """Shorten text by cutting out its middle, since names often differ only at the end."""
    half = length // 2
    return text if len(text) <= length else f"{text[: half - 1]}…{text[-half:]}"


class Labels:
    """The words that figures and tables show for stored names, with any that the user has `given` instead.

    Names that `are_raw` stay as commands take them.
    """

    def __init__(self, given: Mapping[str, str] | None = None, *, are_raw: bool = False) -> None:
        if not isinstance(given, Mapping | None):
            raise InputError('labels maps names to your own words, as in {"multiples_of_11": "elevens"}.')
        self._given = {str(name): str(words) for name, words in (given or {}).items()}
        self._are_raw = are_raw
        self._used: set[str] = set()

    def name(self, name: str, nonterminal: Any = None) -> str:
        """Write a rule, parameter or nonterminal as words: multiples_of_11 is "multiples of 11"."""
        words = (
            _SPELLINGS.get(name, name.replace("_", " "))
            if name.isidentifier() and not self._are_raw
            else name
        )
        return self._chosen([f"{nonterminal}.{name}", name, words], words)

    def parameter(self, parameter: str) -> str:
        """Write an estimate that stands alone, as in "Start: math" for Start.math."""
        nonterminal, dot, name = parameter.rpartition(".")
        words = f"{self.name(nonterminal)}: {self.name(name)}" if dot else self.name(name)
        return self._chosen([parameter], words)

    def estimate(self, label: Label) -> str:
        return label._replace(name=self.parameter(label.parameter)).title

    def group(self, setting: Any, value: Any) -> str:
        """Write the value of an attribute or a setting, as in "condition A"."""
        return self.text(f"{self.name(str(setting))} {self.text(str(value))}")

    def text(self, words: str) -> str:
        """Return any other words, such as a fit's name or an axis's, unless the user has replaced them."""
        return self._chosen([words], words)

    def is_users(self, words: str) -> bool:
        return words.removesuffix(" †") in self._given.values()

    def warn_of_unused(self) -> None:
        if unused := [name for name in self._given if name not in self._used]:
            log.warning("Warning: These labels replace nothing that is shown: %s.", listed(unused))

    def _chosen(self, keys: Sequence[str], default: str) -> str:
        key = next((known for known in keys if known in self._given), None)
        if key is None:
            return default
        self._used.add(key)
        return self._given[key]
