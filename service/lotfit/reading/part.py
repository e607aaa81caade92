"""The checked responses of one file or DataFrame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lotfit.errors import InputError
from lotfit.model.trials import Stimulus
from lotfit.reading.advice import advice, records_buttons
from lotfit.reading.answers import Answers
from lotfit.reading.attributes import name_attributes
from lotfit.reading.choosing import chosen_rows
from lotfit.reading.items import Items
from lotfit.reading.objects import Mentions, names_an_object
from lotfit.reading.options import Options
from lotfit.reading.reshaping import Long, from_lists, from_wide
from lotfit.reading.roles import COUNTS, LISTS, Roles, names_a_mean
from lotfit.reading.sheet import Column, Sheet
from lotfit.reading.stimuli import read_cells
from lotfit.reading.times import read_times
from lotfit.reading.values import is_missing, parse_count, parse_participant, parse_trial
from lotfit.text import counted

_PLACES_KEPT = 10
_BUTTON_COLUMNS = ("response", "button_pressed")
_BUTTONS = "holds the numbers of buttons, and 0 may well be the Yes button"


@dataclass(frozen=True, eq=False)
class Part:
    """The parsed rows of one file or DataFrame that have a response.

    `numbers` has an array for each of stimulus (an index into `example_sets`), target, yes, total, trial and
    rt_ms. `answers` maps each spelling of a yes to 1 and of a no to 0. `holds_trials` is false for counts,
    and for ratings whose header calls them means. `headers` says where each of the user's roles was found.

    `skipped` counts the non-blank rows that had no response, and `left_out` those that were not chosen.

    Objects have no stimulus or target until the parts are joined. Their first `mentions` are the rows with a
    response, and the others only show objects.
    """

    name: str
    roles: frozenset[str]
    headers: dict[str, str]
    holds_trials: bool
    example_sets: list[Stimulus]
    participants: Column | None
    numbers: dict[str, np.ndarray]
    answers: dict[str, int]
    attributes: dict[str, Column]
    skipped: int
    skipped_at: list[str]
    left_out: int
    notes: tuple[str, ...]
    mentions: Sequence[Mentions] = ()

    def __len__(self) -> int:
        return len(self.numbers["total"])


def read_part(whole: Sheet, options: Options, roles: Roles, items: Items | None) -> Part:
    chosen = whole
    try:
        # Rows that are not chosen, or have no response, are often instructions, and are not checked.
        chosen = chosen_rows(whole, options.where)
        return _read_chosen(chosen, options, roles, items, int(whole.filled.sum() - chosen.filled.sum()))
    except InputError as error:
        raise type(error)(f"{error}{advice(chosen, options, roles)}") from None


def _read_chosen(chosen: Sheet, options: Options, roles: Roles, items: Items | None, left_out: int) -> Part:
    found = roles.assign(chosen)
    _check_options(chosen.name, found, options, items)
    headers = {role: chosen.columns[at].header for role, at in found.items()}
    answers, are_lists = options.answers, LISTS[0] in found
    if items:
        long = from_wide(chosen, found, items, answers)
        headers |= dict.fromkeys(sorted(items.positions.keys() - {"column"}), f"given by {items.sheet.name}")
        headers["response"] = f"{counted(len(items.found_in(chosen.headers)), 'column')} of items"
    else:
        long = from_lists(chosen, found, options.domain) if are_lists else _answered(chosen, found, answers)
    sheet, positions = long.sheet, long.positions
    if sheet.is_json:
        sheet.check_storable()
    by_role = {role: sheet.columns[position] for role, position in positions.items()}
    if "participant" in by_role:
        sheet.parse_distinct(by_role["participant"], parse_participant)
    example_sets, numbers = ([], {}) if options.features else read_cells(sheet, by_role, options.domain)
    response, skipped = by_role.get("response"), np.flatnonzero(chosen.filled & ~long.answered)
    if response:
        answers.check(sheet, [response])
    if "response" in found:
        sheet = _minding_buttons(sheet, by_role["response"], options)
    is_raw = sheet.is_json or bool(options.where)
    # In a raw export, most columns belong to other kinds of row.
    others = {
        at: column
        for at, column in enumerate(sheet.columns)
        if at not in positions.values() and (any(column.values) or not is_raw)
    }
    return Part(
        name=sheet.name,
        roles=frozenset(positions),
        headers=headers,
        holds_trials=response is not None and not (options.scale and names_a_mean(response.header)),
        example_sets=example_sets,
        participants=by_role.get("participant"),
        numbers=numbers | _numbers(sheet, by_role, options),
        answers={text: int(answers.parse(text)) for text in response.values}
        if response and not (options.scale or are_lists)
        else {},
        attributes=name_attributes(sheet.name, others),
        skipped=len(skipped),
        skipped_at=[f"{chosen.name}, {chosen.place(row)}" for row in skipped[:_PLACES_KEPT]],
        left_out=left_out,
        notes=sheet.notes,
        mentions=_mentions(long, chosen, found, options, items) if options.features else (),
    )


def _mentions(
    long: Long, chosen: Sheet, found: dict[str, int], options: Options, items: Items | None
) -> list[Mentions]:
    read = partial(Mentions, features=options.features, answers=options.answers)
    if items:
        # The key says what was shown, whoever answered.
        shown = {role: at for role, at in long.positions.items() if role != "participant"}
        return [read(long.sheet, shown), read(items.sheet, items.positions)]
    unanswered = chosen.take(~long.answered & names_an_object(chosen, found, options.features))
    unanswered.check_storable()
    return [read(long.sheet, long.positions), read(unanswered, found)]


def _check_options(name: str, found: dict[str, int], options: Options, items: Items | None) -> None:
    if options.answers.are_named and not (items or "response" in found):
        raise InputError(f"--yes and --no name the values of a response column, and {name} has none.")
    if options.rt_unit and "rt" not in found:
        remedy = "A wide file has none." if items else "Name it with --column rt=HEADER."
        raise InputError(f"--rt-unit is given, but {name} has no column of response times. {remedy}")


def _minding_buttons(sheet: Sheet, response: Column, options: Options) -> Sheet:
    """Refuse to take a button's number for an answer. A table that somebody tidied may have been recoded."""
    is_plain = not (options.answers.are_named or options.scale) and response.header in _BUTTON_COLUMNS
    if not (is_plain and len(sheet) and records_buttons(sheet) and all(map(str.isdigit, response.values))):
        return sheet
    column = f"In {sheet.name}, the column {response.header!r}"
    if sheet.is_json or options.where:
        raise InputError(f"{column} {_BUTTONS}.")
    note = f"Warning: {column} probably {_BUTTONS}. To be sure, give --yes VALUE --no VALUE."
    return replace(sheet, notes=(*sheet.notes, note))


def _answered(sheet: Sheet, positions: dict[str, int], answers: Answers) -> Long:
    if "response" in positions:
        answered = ~sheet.columns[positions["response"]].where(answers.is_absent)
    else:
        counts = {role: positions[role] for role in COUNTS if role in positions}
        answered = ~np.logical_and.reduce([sheet.columns[at].where(is_missing) for at in counts.values()])
        counting = sheet.take(answered)
        _, total = _counts(counting, {role: counting.columns[at] for role, at in counts.items()})
        answered[np.flatnonzero(answered)[total == 0]] = False
    return Long(sheet.take(answered), positions, answered)


def _numbers(sheet: Sheet, by_role: dict[str, Column], options: Options) -> dict[str, np.ndarray]:
    total = np.ones(len(sheet), np.int32)
    if "response" in by_role:
        yes = sheet.parse(
            by_role["response"], options.answers.parse, np.float64 if options.scale else np.int32
        )
    else:
        yes, total = _counts(sheet, by_role)
    absent = np.full(len(sheet), np.nan)
    return {
        "yes": yes,
        "total": total,
        "trial": sheet.parse(by_role["trial"], parse_trial, np.float64) if "trial" in by_role else absent,
        "rt_ms": read_times(sheet, by_role["rt"], options.rt_unit) if "rt" in by_role else absent,
    }


def _counts(sheet: Sheet, by_role: dict[str, Column]) -> tuple[np.ndarray, np.ndarray]:
    """Yes and total, from any two of yes, no and total."""
    given = {role: sheet.parse(by_role[role], parse_count, np.int64) for role in COUNTS if role in by_role}
    total = given["total"] if "total" in given else given["yes"] + given["no"]
    for role in ("yes", "no"):
        if role in given and (excess := given[role] > total).any():
            raise sheet.refusal(by_role[role], excess, "is more than the total")
    yes = given["yes"] if "yes" in given else total - given["no"]
    if "no" in given and (unequal := yes + given["no"] != total).any():
        raise sheet.refusal(by_role["total"], unequal, "is not the sum of yes and no")
    return yes, total
