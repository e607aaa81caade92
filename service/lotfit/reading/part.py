"""The checked responses of one file or DataFrame."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from lotfit.model.trials import Stimulus
from lotfit.reading.attributes import name_attributes
from lotfit.reading.roles import COUNTS, Roles, names_a_mean
from lotfit.reading.scale import Scale
from lotfit.reading.sheet import Column, Sheet
from lotfit.reading.stimuli import read_stimuli
from lotfit.reading.times import read_times
from lotfit.reading.values import (
    is_missing,
    parse_count,
    parse_participant,
    parse_response,
    parse_trial,
    parse_whole,
)


@dataclass(frozen=True, eq=False)
class Part:
    """The parsed rows of one file or DataFrame that have a response.

    `numbers` has an array for each of stimulus (an index into `example_sets`), target, yes, total, trial and
    rt_ms. `answers` maps each spelling of a yes to 1 and of a no to 0. `skipped` counts the non-blank rows
    that had no response. `holds_trials` is false for counts, and for ratings whose header calls them means.
    """

    name: str
    roles: frozenset[str]
    holds_trials: bool
    example_sets: list[Stimulus]
    participants: Column | None
    numbers: dict[str, np.ndarray]
    answers: dict[str, int]
    attributes: dict[str, Column]
    skipped: int
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.numbers["target"])


def read_part(whole: Sheet, roles: Roles, domain: int) -> Part:
    positions = roles.assign(whole.name, [column.header for column in whole.columns])
    answered = _answered(whole, positions)
    filled = np.logical_or.reduce([column.where(bool) for column in whole.columns])
    # Rows without a response are often instructions or breaks, so nothing else in them is checked.
    sheet = whole.take(answered)
    by_role = {role: sheet.columns[position] for role, position in positions.items()}
    others = {at: column for at, column in enumerate(sheet.columns) if at not in positions.values()}
    if "participant" in by_role:
        sheet.parse_distinct(by_role["participant"], parse_participant)
    example_sets, stimulus = read_stimuli(sheet, by_role["examples"], by_role.get("negatives"), domain)
    response = by_role.get("response")
    return Part(
        name=sheet.name,
        roles=frozenset(positions),
        holds_trials=response is not None and not (roles.scale and names_a_mean(response.header)),
        example_sets=example_sets,
        participants=by_role.get("participant"),
        numbers={"stimulus": stimulus, **_numbers(sheet, by_role, domain, roles.scale)},
        answers={text: parse_response(text) for text in response.values}
        if response and not roles.scale
        else {},
        attributes=name_attributes(sheet.name, others),
        skipped=int((filled & ~answered).sum()),
        notes=sheet.notes,
    )


def _answered(sheet: Sheet, positions: dict[str, int]) -> np.ndarray:
    answers = {role: sheet.columns[at] for role, at in positions.items() if role in ("response", *COUNTS)}
    answered = ~np.logical_and.reduce([column.where(is_missing) for column in answers.values()])
    if "response" not in answers:
        counted = sheet.take(answered)
        _, total = _counts(counted, {role: counted.columns[positions[role]] for role in answers})
        answered[np.flatnonzero(answered)[total == 0]] = False
    return answered


def _numbers(
    sheet: Sheet, by_role: dict[str, Column], domain: int, scale: Scale | None
) -> dict[str, np.ndarray]:
    target = sheet.parse(by_role["target"], partial(parse_whole, lowest=1, highest=domain), np.int32)
    total = np.ones(len(sheet), np.int32)
    if scale:
        yes = sheet.parse(by_role["response"], scale.parse_rating, np.float64)
    elif "response" in by_role:
        yes = sheet.parse(by_role["response"], parse_response, np.int32)
    else:
        yes, total = _counts(sheet, by_role)
    absent = np.full(len(sheet), np.nan)
    return {
        "target": target,
        "yes": yes,
        "total": total,
        "trial": sheet.parse(by_role["trial"], parse_trial, np.float64) if "trial" in by_role else absent,
        "rt_ms": read_times(sheet, by_role["rt"]) if "rt" in by_role else absent,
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
