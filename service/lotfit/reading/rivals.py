"""Find the other columns that could play a role, by their usual names or by those that software gives."""

import re
from collections.abc import Collection

from lotfit.reading.answers import answer_key
from lotfit.reading.sheet import Column, Sheet, repeated_rows
from lotfit.reading.values import is_missing, unlisted

KEYS = re.compile(r"(?i).+\.(keys|response|rating|clicked_name)|responses?\..+|key_press|button_pressed")
_IDS = re.compile(r"(?i)(prolific|m?turk|sona|worker|participant|subj(ect)?|user)[ _.]?(p?id|code|num(ber)?)")
_RECORDED_AS = {"response": KEYS, "participant": _IDS, "trial": re.compile(r"data\.trial")}


def rivals_of(sheet: Sheet, role: str, usual: Collection[int], ignored: Collection[str]) -> list[str]:
    """Name the columns that would give other data than the role's. Those at `usual` have its usual names."""
    column = sheet.by_role[role]
    if column.outer and role == "participant":
        return []
    rivals = []
    for at, other in sheet.spare.items():
        is_recorded = role in _RECORDED_AS and _RECORDED_AS[role].fullmatch(other.header)
        if at in usual and not column.outer:
            rivals += [other.header] * (any(other.values) and not column.is_like(other))
        elif (at in usual or is_recorded) and other.header not in ignored:
            rivals += [other.header] * (not _is_recoding(sheet, role, other))
    return rivals


def _is_recoding(sheet: Sheet, role: str, other: Column) -> bool:
    """Whether the other column says the same of each participant in other words, or else says nothing."""
    given = ~sheet.by_role[role].where(is_missing)
    both = given & ~other.where(lambda text: is_missing(unlisted(text)))
    if role == "response" and both.any():
        said, pressed = (list(map(answer_key, one.texts[given])) for one in (sheet.by_role[role], other))
        if set(said) & set(pressed):
            return said == pressed
        # A key that is pressed on every trial only moves the experiment on.
        both = given & (len(set(pressed)) > 1)
    people = [sheet.by_role[name].take(both) for name in sheet.roles.keys() & {"participant"} - {role}]
    sides = [sheet.by_role[role].take(both), other.take(both)]
    return all((repeated_rows([*people, side]) == repeated_rows([*people, *sides])).all() for side in sides)
