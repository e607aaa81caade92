"""Choose the rows of a sheet that the user asked for, and that are participants'."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from lotfit.errors import InputError
from lotfit.reading.options import Options
from lotfit.reading.sheet import Sheet, positions_of
from lotfit.reading.values import comparable, letters
from lotfit.specs.platforms import DEBUG_PREFIX, NOT_PARTICIPANTS, QUALTRICS_HEADERS, REVOKED
from lotfit.text import listed, natural_key, quoted


class NoRowChosenError(InputError):
    """Among several files this is no mistake: a participant may have left before the first judgement."""


def chosen_rows(sheet: Sheet, where: Mapping[str, Sequence[str]]) -> Sheet:
    """Keep the rows that have one of the wanted values in every one of the columns."""
    chosen = np.ones(len(sheet), bool)
    for header, wanted in where.items():
        if not (found := positions_of(header, sheet.headers)):
            present = f"Its columns are {listed(sheet.headers)}."
            raise NoRowChosenError(f"{sheet.name} has no column {quoted(header)} (--where). {present}")
        if found[1:]:
            raise InputError(f"{sheet.name} has two columns named {quoted(header)} (--where). Rename one.")
        column = sheet.columns[found[0]]
        keys = set(map(comparable, wanted))
        matching = column.where(lambda text: comparable(text) in keys)  # noqa: B023
        if not (chosen & matching).any():
            among = "" if chosen.all() else " among the rows that the other conditions choose"
            values = listed(sorted(set(column.take(chosen).values), key=natural_key)) or "none"
            raise NoRowChosenError(
                f"{sheet.name} has no row in which {quoted(header)} is {listed(wanted)} (--where). "
                f"Its values{among} are {values}."
            )
        chosen &= matching
        alike = set(map(letters, wanted)) - {""}
        if nearly := {text for text in column.take(~matching).values if letters(text) in alike}:
            sheet = sheet.noting(
                f"Warning: {sheet.name} has rows in which {quoted(header)} is {listed(sorted(nearly))}, "
                "and they are left out. If they belong, repeat --where for each spelling."
            )
    return sheet.without(~chosen, "that --where did not choose")


def without_tests(sheet: Sheet, options: Options) -> Sheet:
    """Leave out Qualtrics' previews, tests and spam, and psiTurk's debugging, unless --where wants them."""
    is_qualtrics = any(map(sheet.named, ["ResponseId"] if options.items is None else QUALTRICS_HEADERS))
    asked = {header.casefold(): set(texts) for header, texts in options.where.items()}
    are_wanted = any(asked.get(name.casefold(), set()) & marks for name, marks in NOT_PARTICIPANTS.items())
    for header, marks in NOT_PARTICIPANTS.items():
        if is_qualtrics and not are_wanted and (column := sheet.named(header)):
            tests = column.where(lambda text: letters(comparable(text)) in map(letters, marks))  # noqa: B023
            sheet = sheet.without(tests, "that Qualtrics marks as a preview, a test or spam")
    if (ids := sheet.named("participant")) and ids.outer and "participant" not in asked:
        debugging = ids.where(lambda text: text.startswith(DEBUG_PREFIX))
        sheet = sheet.without(debugging, "of {} that psiTurk marks as debugging", ids)
    return sheet


def revoked_ids(sheet: Sheet) -> set[str]:
    """The participants in whose rows Prolific has written that they revoked their consent."""
    ids = sheet.by_role.get("participant")
    return set(ids.take(sheet.count(REVOKED.__eq__) > 0).values) - {""} if ids else set()


def without_revoked(sheet: Sheet, revoked: Collection[str]) -> Sheet:
    ids = sheet.by_role.get("participant")
    return sheet.without(ids.where(revoked.__contains__), "of {} who revoked consent") if ids else sheet
