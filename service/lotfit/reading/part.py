"""The checked responses of one file or DataFrame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lotfit.errors import InputError
from lotfit.model.stimuli import Stimulus
from lotfit.reading.answers import Answers
from lotfit.reading.attributes import name_attributes
from lotfit.reading.items import Items
from lotfit.reading.mentions import Mentions, shows_an_input
from lotfit.reading.nested import SEVERAL
from lotfit.reading.options import Options
from lotfit.reading.reshaping import Long, from_lists, from_wide
from lotfit.reading.roles import COUNTS, LISTS, names_a_mean
from lotfit.reading.series import MADE_UP, check_responses, earlier_trials
from lotfit.reading.sheet import Column, Sheet
from lotfit.reading.stimuli import read_cells
from lotfit.reading.times import read_times
from lotfit.reading.values import is_missing, parse_count, parse_participant, parse_trial
from lotfit.text import as_number, counted, quoted

# These plugins of jsPsych record the position of an answer, and not the answer.
_BY_POSITION = ("button-response", "survey-likert")


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of a `sheet` that were `answered`, parsed. `skipped` lists its others that are not blank.

    `numbers` has an array for each of stimulus (an index into `example_sets`), target, yes, total, trial and
    rt_ms. `answers` maps each spelling of a yes to 1 and of a no to 0. `headers` says where each of the
    user's roles was found.

    The inputs of sequences have no stimulus or target until the parts are joined. Their first `mentions` are
    the rows with a response, and the others only show inputs.
    """

    sheet: Sheet
    answered: Sheet
    headers: dict[str, str]
    example_sets: list[Stimulus]
    numbers: dict[str, np.ndarray]
    answers: dict[str, int]
    attributes: dict[str, Column]
    skipped: np.ndarray
    mentions: Sequence[Mentions]

    def __len__(self) -> int:
        return len(self.answered)


def holds_trials(sheet: Sheet) -> bool:
    """Counts are no trials, and nor are ratings whose header calls them means."""
    response = sheet.by_role.get("response")
    return (
        not (names_a_mean(response.header) or "count" in sheet.roles)
        if response
        else sheet.roles.keys().isdisjoint(COUNTS)
    )


def read_part(chosen: Sheet, options: Options, items: Items | None) -> Part:
    _check_options(chosen, options, items)
    headers = {
        role: column.header
        for role, column in chosen.by_role.items()
        if not (role.isdigit() or options.series and column.header == MADE_UP)
    }
    answers = options.answers
    are_lists = LISTS[0] in chosen.roles
    if items:
        sheet, answered = from_wide(chosen, items, answers)
        headers |= {role: f"given by {items.sheet.name}" for role in items.sheet.roles if role != "column"}
        headers["response"] = f"{counted(sum(map(str.isdigit, chosen.roles)), 'column')} of items"
    else:
        # Rows that have no response are often instructions, and are not checked.
        sheet, answered = from_lists(chosen, options.domain) if are_lists else _answered(chosen, answers)
    sheet.check_storable()
    if participants := sheet.by_role.get("participant"):
        sheet.parse_distinct(participants, parse_participant)
    example_sets, numbers = ([], {}) if options.features else read_cells(sheet, options.domain)
    if response := sheet.by_role.get("response"):
        if "response" in chosen.roles:
            _check_is_an_answer(sheet, response, options)
        if options.series and not answers.are_named:
            check_responses(sheet)
        answers.check(sheet, [response])
    are_yes_or_no = not (options.scale or are_lists or answers.are_values)
    spellings = response.values if response and are_yes_or_no else []
    # In a raw export, most columns belong to other kinds of row.
    is_raw = sheet.is_json or bool(options.where)
    others = {at: column for at, column in sheet.spare.items() if any(column.values) or not is_raw}
    return Part(
        sheet=chosen,
        answered=sheet,
        headers=headers,
        example_sets=example_sets,
        numbers=numbers | _numbers(sheet, options),
        answers={text: int(answers.parse(text)) for text in spellings},
        attributes=name_attributes(sheet.name, others),
        skipped=np.flatnonzero(chosen.filled & ~answered),
        mentions=_mentions(sheet, chosen.take(~answered), options, items) if options.features else (),
    )


def _mentions(answered: Sheet, others: Sheet, options: Options, items: Items | None) -> list[Mentions]:
    if items or options.series:
        # The key or the series says what was shown, whoever answered.
        shown = {role: at for role, at in answered.roles.items() if role != "participant"}
        if options.series and (lacking := ~answered.by_role["series"].where(bool)).any():
            raise answered.refusal(
                answered.by_role["series"],
                lacking,
                "is empty, but has a response. A series of no symbols is []",
            )
        key = items.sheet if items else earlier_trials(answered)
        return [Mentions(replace(answered, roles=shown), options), Mentions(key, options)]
    others = others.take(shows_an_input(others, options, by_label=options.universe.takes_choices))
    replace(others, columns=list(others.by_role.values())).check_storable()
    return [Mentions(answered, options), Mentions(others, options)]


def _check_options(sheet: Sheet, options: Options, items: Items | None) -> None:
    if options.answers.are_named and not (items or "response" in sheet.roles):
        raise InputError(f"--yes and --no name the values of a response column, and {sheet.name} has none.")
    if options.rt_unit and "rt" not in sheet.roles:
        remedy = "A wide file has none." if items else "Name it with --column rt=HEADER."
        raise InputError(f"--rt-unit is given, but {sheet.name} has no column of response times. {remedy}")


def _check_is_an_answer(sheet: Sheet, response: Column, options: Options) -> None:
    """Refuse several keys, and a position that the user has not explained."""
    timed = {role: sheet.by_role[role] for role in ("response", "rt") if role in sheet.roles}
    for column in () if options.answers.are_values else timed.values():
        if (several := column.where(lambda text: bool(SEVERAL.fullmatch(text)))).any():
            first = " ".join(f"--column {role}={source.header}.first" for role, source in timed.items())
            raise sheet.refusal(column, several, f"is of several keys. Choose with {first}, or with .last")
    kinds = sheet.named("trial_type")
    header = response.header.casefold().partition(".")[0]
    by_position = kinds and any(kind.endswith(_BY_POSITION) for kind in kinds.values)
    if not (header == "button_pressed" or header in ("response", "responses") and by_position):
        return
    choices = options.answers.choices
    last = options.scale.high - options.scale.low if options.scale else len(choices) - 1
    are_positions = all(0 <= as_number(text) <= last and as_number(text) % 1 == 0 for text in response.values)
    is_explained = options.scale.low == 0 if options.scale else options.answers.are_named
    if options.answers.are_values:
        is_explained = is_explained and choices.options == tuple(range(len(choices)))
    if len(sheet) and are_positions and not is_explained:
        rated = f"Give --scale 0..{last:g}, or rename the column if you have recoded it"
        remedy = rated if options.scale else "Say which is which with --yes VALUE --no VALUE, or give --scale"
        if options.answers.are_values:
            remedy = "If those are the values, give --choices 0..N. If not, give --column response=HEADER"
            remedy += ", or --yes and --no"
        place = f"In {sheet.name}, the column {quoted(response.header)}"
        raise InputError(f"{place} holds the numbers of buttons, which count from 0. {remedy}.")


def _answered(sheet: Sheet, answers: Answers) -> Long:
    if response := sheet.by_role.get("response"):
        answered = ~response.where(answers.is_absent)
    else:
        counts = [sheet.by_role[role] for role in COUNTS if role in sheet.roles]
        answered = ~np.logical_and.reduce([column.where(is_missing) for column in counts])
        _, total = _counts(sheet.take(answered))
        answered[np.flatnonzero(answered)[total == 0]] = False
    if count := sheet.by_role.get("count"):
        return sheet.take(np.arange(len(sheet)).repeat(answered * sheet.parse(count, int, int))), answered
    return sheet.take(answered), answered


def _numbers(sheet: Sheet, options: Options) -> dict[str, np.ndarray]:
    by_role = sheet.by_role
    total = np.ones(len(sheet), np.int32)
    if response := by_role.get("response"):
        yes = sheet.parse(response, options.answers.parse, np.float64 if options.scale else np.int32)
    else:
        yes, total = _counts(sheet)
    absent = np.full(len(sheet), np.nan)
    return {
        "yes": yes,
        "total": total,
        "trial": sheet.parse(by_role["trial"], parse_trial, np.float64) if "trial" in by_role else absent,
        "rt_ms": read_times(sheet, by_role["rt"], options.rt_unit) if "rt" in by_role else absent,
    }


def _counts(sheet: Sheet) -> tuple[np.ndarray, np.ndarray]:
    """Yes and total, from any two of yes, no and total."""
    by_role = sheet.by_role
    given = {role: sheet.parse(by_role[role], parse_count, np.int64) for role in COUNTS if role in by_role}
    total = given["total"] if "total" in given else given["yes"] + given["no"]
    for role in ("yes", "no"):
        if role in given and (excess := given[role] > total).any():
            raise sheet.refusal(by_role[role], excess, "is more than the total")
    yes = given["yes"] if "yes" in given else total - given["no"]
    if "no" in given and (unequal := yes + given["no"] != total).any():
        raise sheet.refusal(by_role["total"], unequal, "is not the sum of yes and no")
    return yes, total
