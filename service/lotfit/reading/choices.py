"""Responses and labels that are any of some choices."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import islice, pairwise
from typing import Any

from lotfit.errors import InputError
from lotfit.model.choices import NO_AND_YES, Choices
from lotfit.model.limits import MAX_CHOICES
from lotfit.model.values import Value, value_key, written
from lotfit.reading.answers import Answers
from lotfit.reading.limits import check_limit
from lotfit.reading.sheet import UNSTORABLE, Sheet, trimmed
from lotfit.reading.typed import as_whole, is_whole, members, spelt, typed_values
from lotfit.reading.values import cell_text, is_missing, letters
from lotfit.text import listed

_RANGE = re.compile(r"\s*(-?[0-9]{1,18})\s*\.\.\s*(-?[0-9]{1,18})\s*")
_YES_AND_NO = {"yes", "no", "true", "false"}


def judgements(yes: Sequence[str] = (), no: Sequence[str] = ()) -> Answers:
    """Yes and no as the choices of a function, which unlike a rule about objects may be undefined."""
    return Answers(yes, no, choices=Choices(NO_AND_YES))


class ChosenAnswers(Answers):
    """An answer is a position among the `options`. Without any, `settled` takes those that occur."""

    are_values = True

    def __init__(
        self, options: Sequence[Value] = (), are_named: bool = False, known: Sequence[Value] = ()
    ) -> None:
        """The `known` choices count as having occurred."""
        super().__init__(choices=Choices(tuple(options)))
        self._known = known
        self.are_named = are_named
        self._are_numbers = all(isinstance(option, int) for option in options)

    @classmethod
    def of(cls, given: str | Iterable[Any] | None) -> Answers:
        """Read --choices, as in 0..16 or red,green,blue."""
        if given is None:
            return cls()
        if isinstance(given, str) and (ends := _RANGE.fullmatch(given)):
            given = range(int(ends[1]), int(ends[2]) + 1)
        try:
            named = members(given) if isinstance(given, str) else given
            texts = [trimmed(cell_text(value)) for value in islice(named, MAX_CHOICES + 1)]
            options = list(map(typed_values(texts).__getitem__, texts))
        except (ValueError, TypeError):
            options = []
        check_limit("--choices", len(options), MAX_CHOICES, "choices")
        if not 2 <= len(options) == len(set(options)) or "" in texts or UNSTORABLE.search("".join(texts)):
            raise InputError(
                f"--choices takes two or more distinct values, as in 0..16 or red,green,blue, not {given!r}."
            )
        return judgements() if set(options) == set(NO_AND_YES) else cls(options, are_named=True)

    def settled(self, sheets: Sequence[Sheet]) -> Answers:
        if self.choices.options:
            return self
        found: set[str] = set()
        for sheet in sheets:
            for role, column in sheet.by_role.items():
                if role in ("response", "label") or role.isdigit():
                    found.update(text for text in sheet.parse_distinct(column, spelt) if not is_missing(text))
        check_limit("The dataset", len(found), MAX_CHOICES, "distinct labels and responses")
        words = set(map(str.casefold, found))
        if words <= {*_YES_AND_NO, "0", "1"} and words & _YES_AND_NO and "series" not in sheets[0].roles:
            return judgements()
        values = set(typed_values({*found, *map(written, self._known)}).values())
        if not values:
            raise InputError(f"{sheets[0].name} has no label or response to take the --choices from.")
        if len(values) < 2:
            raise InputError(f"All the labels and responses are {listed(found)}. Name all the --choices.")
        return ChosenAnswers(sorted(values, key=value_key))

    def is_absent(self, text: str) -> bool:
        return is_missing(text) and self.meaning(text) is None

    is_unlabelled = is_absent

    def meaning(self, text: str) -> int | None:
        """Case is ignored, unless it tells choices apart."""
        name = str(as_whole(text)) if self._are_numbers and is_whole(text) else spelt(text)
        return self._positions.get(name, self._positions.get(name.casefold()))

    def parse(self, text: str) -> int:
        if (position := self.meaning(text)) is None:
            raise ValueError(f"is not among the choices, which are {self.described()}")
        return position

    def of_labels(self, given: Collection[str]) -> Answers:
        return self

    def parse_label(self, text: str, given: Collection[str]) -> int:
        return self.parse(text)

    def spelt_out(self, sheet: Sheet) -> Sheet:
        return sheet

    def record(self) -> dict[str, Any]:
        return {"choices": list(self.choices.names)} if self.are_named else {}

    def described(self) -> str:
        names = self.choices.names
        is_range = self._are_numbers and all(int(high) - int(low) == 1 for low, high in pairwise(names))
        return f"{names[0]}..{names[-1]}" if is_range else listed(names, 12)

    def _checked(self, text: str, found: set[str]) -> float:
        return self.parse(text)

    @cached_property
    def _positions(self) -> dict[str, int]:
        exact = {name: at for at, name in enumerate(self.choices.names)}
        folded = {name.casefold(): at for name, at in exact.items()}
        return folded | exact if len(folded) == len(exact) else exact


def nearly_alike(name: str, texts: Collection[str]) -> list[str]:
    """Warn of values that may be one value, typed in several ways."""
    folded = Counter(map(letters, texts))
    alike = [text for text in texts if folded[letters(text)] > 1]
    return [f"Warning: {name} has values that are nearly alike: {listed(alike)}."] if alike else []


def stray_text(name: str, texts: Collection[str]) -> list[str]:
    """Warn of a column that a few values keep from being whole numbers."""
    strays = [text for text in texts if not is_whole(text)]
    if not 0 < len(strays) < len(texts) - len(strays):
        return []
    return [f"Warning: {name} are text, and not whole numbers, because of {listed(strays, 5)}."]
