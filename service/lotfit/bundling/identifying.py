"""Find the names and values that would tell a reader who a participant is."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from lotfit.model.responses import SOURCE_FILE, ResponseTable
from lotfit.reading.values import cell_text, is_missing

_WORD = re.compile(r"[^\W_]+")
_SHORTEST_DISTINCTIVE = 6
# Ages and scores are lower, and may well differ for everyone in a small study.
_LOWEST_SERIAL_NUMBER = 1000

# For each value, the one participant in whose rows it is, or else None.
Owners = dict[str, str | None]


class IdFinder:
    """Finds the ids that no text has by chance: long ones, which are neither a word nor a number."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._by_word = defaultdict(list)
        for name in ids:
            words = _WORD.findall(name.casefold())
            if len(name) >= _SHORTEST_DISTINCTIVE and words and not (name.isalpha() or name.isdigit()):
                self._by_word[max(words, key=len)].append((f" {' '.join(words)} ", name))

    def first_in(self, text: str) -> str | None:
        words = _WORD.findall(text.casefold())
        spaced = f" {' '.join(words)} "
        possible = (pair for word in self._by_word.keys() & set(words) for pair in self._by_word[word])
        return next((name for phrase, name in possible if phrase in spaced), None)


def sequence_owners(table: ResponseTable) -> Owners:
    """A sequence that nobody answered is left out."""
    if not table.universe.sequences:
        return {}
    return _owners(
        table, table.universe.stimulus_columns(table.stimuli)["sequence"].take(table.rows["stimulus"])
    )


def identifying_values(table: ResponseTable, name: str, finder: IdFinder, may_be_other_id: bool) -> Owners:
    """Return an attribute's values that hold ids. If it `may_be_other_id`, ids of any kind count."""
    column = table.attributes[name]
    owners = {text: owner for text, owner in _owners(table, column).items() if not is_missing(text)}
    people = set(owners.values())
    if None not in people and len(people) > max(2, len(table.participants) / 2):
        is_code = column.dtype != float or all(
            text.isdigit() and int(text) >= _LOWEST_SERIAL_NUMBER for text in owners
        )
        holds_ids = all(
            owner == text or column.dtype != float and str(owner) in text for text, owner in owners.items()
        )
        if holds_ids or may_be_other_id and is_code:
            return owners
    # A file that is one person's may be named after them in any way.
    is_file = name == SOURCE_FILE
    return {text: owner for text, owner in owners.items() if is_file and owner or finder.first_in(text)}


def _owners(table: ResponseTable, values: pd.Series) -> Owners:
    codes, distinct = pd.factorize(values)
    span = table.rows["participant"].groupby(codes).agg(["min", "max"]).loc[0:]
    owner = np.where(span["min"] == span["max"], span["min"], -1)
    return {
        cell_text(value): table.participants[at] if at >= 0 else None
        for value, at in zip(distinct.tolist(), owner, strict=True)
    }
