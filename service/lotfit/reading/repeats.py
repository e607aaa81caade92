"""Trials that were saved twice, and ids that have several sessions."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from lotfit.errors import InputError
from lotfit.reading.options import Options
from lotfit.reading.sheet import Column, Sheet, repeated_rows
from lotfit.reading.values import comparable, is_missing
from lotfit.text import as_number, listed, quoted


class _Session(NamedTuple):
    """`numbers` are those of its answered trials, with "" for any that has none."""

    sheet: Sheet
    rows: np.ndarray
    numbers: set[str]


def without_copies(sheet: Sheet, options: Options) -> Sheet:
    """Leave out rows that repeat another in every column, trial number included, where that is no chance."""
    by_role = sheet.by_role
    counter = sheet.jspsych("trial_index")
    number = counter or (None if "trial" in options.columns else _own_trials(sheet, options))
    may_show_twins = (
        options.features
        and not options.series
        and "position" not in by_role
        and not (counter and sheet.is_json)
    )
    if number is None or may_show_twins:
        return sheet
    # psiTurk numbers and times each save, whatever jsPsych put in it.
    own = [one for one in sheet.columns if not (counter and one.outer and one.header != "participant")]
    is_numbered = ~number.where(is_missing)
    copies = repeated_rows(own) & is_numbered
    trial = [number, *(by_role[role] for role in ("participant", "sequence", "position") if role in by_role)]
    numbers_are_unique = not (repeated_rows(trial) & is_numbered & ~copies).any()
    # Trial numbers may start again in each block, and people may answer alike, so one sign is not enough.
    is_timed = "rt" in by_role and any(by_role["rt"].values)
    signs = ["participant" in by_role, is_timed, "time_elapsed" in sheet.headers, numbers_are_unique]
    return sheet.without(copies & (sum(signs) > 1), "saved more than once under one trial number")


def _own_trials(sheet: Sheet, options: Options) -> Column | None:
    """Return the file's own trial numbers. Those that have the role in a series count its symbols."""
    return sheet.named("trial") if options.series else sheet.by_role.get("trial")


def check_sessions(sheets: Sequence[Sheet], options: Options) -> None:
    """Refuse an id with several sessions, unless the trial numbers of one go on in the next."""
    several = {} if options.sessions or options.verbatim else _several_sessions(sheets, options)
    for name, sessions in several.items():
        for first, second in combinations(sessions, 2):
            if "" in first.numbers | second.numbers or first.numbers & second.numbers:
                starts = " and from ".join(session.sheet.cite(session.rows[0]) for session in (first, second))
                raise InputError(
                    f"{quoted(name)} has two sessions, from {starts}. Ids with several are "
                    f"{listed(several, 5)}. Give --sessions first or --sessions last to keep one session of "
                    "each id, --sessions separate if they are different people, or --sessions merge if they "
                    "are one person and every response counts."
                )


def with_chosen_sessions(sheets: list[Sheet], options: Options) -> list[Sheet]:
    if options.sessions in (None, "merge") or not all("participant" in sheet.roles for sheet in sheets):
        return sheets
    ids = {sheet: sheet.by_role["participant"].texts for sheet in sheets}
    unwanted = {sheet: np.zeros(len(sheet), bool) for sheet in sheets}
    for name, sessions in _several_sessions(sheets, options).items():
        kept = 1 if options.sessions == "first" else len(sessions)
        for number, (sheet, rows, _) in enumerate(sessions, 1):
            ids[sheet][rows] = f"{name}#{number}"
            unwanted[sheet][rows] = number != kept
    if options.sessions == "separate":
        return [sheet.with_values("participant", Column.of("", ids[sheet].tolist())) for sheet in sheets]
    reason = f"in sessions other than the {options.sessions} of {{}}"
    return [sheet.without(unwanted[sheet], reason) for sheet in sheets]


def _several_sessions(sheets: Sequence[Sheet], options: Options) -> dict[str, list[_Session]]:
    """A session is an id's rows under one header, until jsPsych counts anew. In a wide file it is a row."""
    runs = defaultdict(list)
    for sheet in sheets:
        if (ids := sheet.by_role.get("participant")) and len(sheet):
            order = np.argsort(ids.keys, kind="stable")
            is_new = (np.diff(ids.keys[order]) != 0) | (options.items is not None)
            if counter := sheet.jspsych("trial_index"):
                steps = np.diff(sheet.parse(counter, as_number, float)[order])
                target = sheet.by_role.get("target")
                is_new |= (steps < 0) | (steps == 0) & (np.diff(target.keys[order]) == 0 if target else False)
            for rows in np.split(order, np.flatnonzero(is_new) + 1):
                runs[ids.at(rows[0])].append((sheet, rows))
    several = {}
    for name in (name for name in runs if name and runs[name][1:]):
        sessions = [_Session(sheet, rows, _trial_numbers(sheet, rows, options)) for sheet, rows in runs[name]]
        several[name] = [session for session in sessions if session.numbers]
    return {name: sessions for name, sessions in several.items() if sessions[1:]}


def _trial_numbers(sheet: Sheet, rows: np.ndarray, options: Options) -> set[str]:
    by_role = sheet.by_role
    responses = [column for role, column in by_role.items() if role == "response" or role.isdigit()]
    is_absent = options.answers.is_absent
    answered = [row for row in rows if not responses or not all(is_absent(one.at(row)) for one in responses)]
    number = sheet.jspsych("trial_index") or _own_trials(sheet, options)
    texts = {number.at(row) if number else "" for row in answered}
    return {"" if is_missing(text) else comparable(text) for text in texts}
