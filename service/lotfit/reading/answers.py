"""What the values of a response column mean: yes, no, a rating, or that there was no response."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from lotfit.errors import InputError
from lotfit.model.choices import YES_OR_NO, Choices
from lotfit.reading.scale import Scale
from lotfit.reading.sheet import Column, Sheet, Space
from lotfit.reading.values import comparable, is_missing, unlisted
from lotfit.text import as_number, listed, natural_key, quoted

_USUAL = {"yes": 1, "y": 1, "true": 1, "t": 1, "no": 0, "n": 0, "false": 0, "f": 0}
_MOST_LISTED = 12
SPACE_BAR = "space"


class Answers:
    """With no values named as `yes` and `no`, and no `scale`, only the usual words and 1 and 0 are read."""

    # Whether an answer is any value, rather than yes, no or a rating.
    are_values = False

    def __init__(
        self,
        yes: Sequence[str] = (),
        no: Sequence[str] = (),
        scale: Scale | None = None,
        choices: Choices = YES_OR_NO,
    ) -> None:
        self.choices = choices
        self.yes = yes
        self.no = no
        self.scale = scale
        self._named = {answer_key(text): answer for answer, texts in enumerate([no, yes]) for text in texts}
        self.are_named = bool(self._named)
        self.are_swapped = (self._named.get("0"), self._named.get("1")) == (1, 0)
        if bool(yes) != bool(no):
            raise InputError("Give both --yes and --no, so that a stray key is not taken for an answer.")
        if yes and scale:
            raise InputError("--yes and --no are for answers, --scale for ratings. Give one or the other.")
        if "" in self._named:
            raise InputError("--yes and --no cannot be empty, which is read as no response.")
        if both := [text for text in no if self._named[answer_key(text)]]:
            raise InputError(f"{quoted(both[0])} cannot mean both yes and no.")

    def settled(self, sheets: Sequence[Sheet]) -> "Answers":
        """Return the coding of these sheets."""
        return self

    def record(self) -> dict[str, Any]:
        return {"yes": list(self.yes), "no": list(self.no)}

    def of_labels(self, given: Collection[str]) -> "Answers":
        """All labels have one coding: that of the responses if it fits them, and else the usual words."""
        # Buttons 0 and 1 may mean yes and no, but nobody presses a label.
        codings = [Answers()] if self.are_swapped else [self, Answers()]
        return min(codings, key=lambda coding: sum(coding.meaning(text) is None for text in given))

    def parse_label(self, text: str, given: Collection[str]) -> int:
        if (label := self.meaning(text)) is None:
            raise ValueError(
                "is not a label, such as 1/0, yes/no, true/false or the values of --yes and --no. One coding "
                f"holds for all the labels, and those found are {listed(sorted(given, key=natural_key), 12)}"
            )
        return label

    def is_absent(self, text: str) -> bool:
        return answer_key(text) not in self._named and is_missing(answer_key(text))

    def is_unlabelled(self, text: str) -> bool:
        return is_missing(text)

    def meaning(self, text: str) -> int | None:
        """Return 1 for a yes, 0 for a no, and None for anything else."""
        if self._named:
            return self._named.get(answer_key(text))
        answer = _USUAL.get(text.lower(), as_number(text.replace(",", ".")))
        return int(answer) if answer in (0, 1) else None

    def spelt_out(self, sheet: Sheet) -> Sheet:
        """Write out the space bar and JSON's null, which look empty, if the user has named them."""
        space = SPACE_BAR if SPACE_BAR in self._named else Space()
        # Among objects, a trial without a response is one of training.
        null = "null" if "null" in self._named and sheet.is_json and "target" in sheet.roles else ""
        for role in sheet.roles.keys() & {"response", "label"}:
            column = sheet.by_role[role]
            values = [space if isinstance(text, Space) else text or null for text in column.values]
            sheet = sheet.with_values(role, replace(column, values=values))
        return sheet

    def check(self, sheet: Sheet, columns: Sequence[Column]) -> None:
        """Refuse the first value of these columns that is neither absent nor an answer."""
        found = {text for column in columns for text in column.values if not self.is_absent(text)}
        for column in columns:
            sheet.parse_distinct(column, lambda text: text in found and self._checked(text, found))

    def parse(self, text: str) -> float:
        """Return a checked value as 1 or 0, or as a rating on a scale of 0 to 1."""
        return self.scale.parse_rating(text) if self.scale else int(self.meaning(text) == 1)

    def _checked(self, text: str, found: set[str]) -> float:
        if self.scale or self.meaning(text) is not None:
            return self.parse(text)
        values = f"The responses found are {listed(sorted(found, key=natural_key), _MOST_LISTED)}"
        if self._named:
            raise ValueError(f"is neither --yes {listed(self.yes)} nor --no {listed(self.no)}. {values}")
        raise ValueError(
            f"is not a yes or a no, such as 1/0, yes/no or true/false. {values}. Say which mean yes and no "
            "with --yes VALUE --no VALUE, or for ratings give their scale, as in --scale 1..7"
        )


def answer_key(text: str) -> str:
    return comparable(unlisted(text)).casefold()
