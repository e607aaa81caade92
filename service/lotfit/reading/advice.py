"""Say what a refused file looks like, and which options to try. Nothing here changes how a file is read."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from lotfit.errors import InputError
from lotfit.reading.choosing import chosen_rows
from lotfit.reading.options import Options
from lotfit.reading.rivals import KEYS
from lotfit.reading.roles import Roles, feature_roles
from lotfit.reading.sheet import Column, Sheet
from lotfit.reading.values import is_missing

_ITEMS = "Try --items KEY.csv, with the headers column, examples and target, and a row for each question."
_MOST_TASKS = 20


@contextmanager
def advising(sheet: Sheet, options: Options, roles: Roles) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        with suppress(InputError):
            sheet = chosen_rows(sheet, options.where)
        raise type(error)(f"{error}{_advice(sheet, options, roles, str(error))}") from None


def _advice(sheet: Sheet, options: Options, roles: Roles, refusal: str) -> str:
    by_role = {role: sheet.columns[at[0]] for role, at in roles.candidates(sheet.headers).items()}
    signs = {
        "psiTurk": any(column.outer for column in sheet.columns),
        "jsPsych": sheet.jspsych("trial_index"),
        "PsychoPy": any(header.endswith((".keys", ".thisN", "psychopyVersion")) for header in sheet.headers),
        "Qualtrics": sheet.named("ResponseId") or sheet.named("StartDate"),
    }
    program = next((program for program, sign in signs.items() if sign), None)
    if not sheet.is_json and any(header.startswith(('{"', '[{"')) for header in sheet.headers[:1]):
        return " It looks like JSON with other text above it. Delete that text."
    if options.items is not None:
        return ""
    if not options.features and "target" not in by_role and sheet.named("label"):
        return (
            " If its rows are objects, name the columns that describe them, as in --features shape,color. "
            "If they are the inputs of a function, name its --inputs."
        )
    if not (options.features or by_role.keys() & {"examples", "target"}):
        if sheet.named("Participant id") and sheet.named("Status"):
            return " It looks like Prolific's table of participants. Give it as --attributes."
        if program in ("Qualtrics", None):
            kind = "looks like an export from Qualtrics" if program else "may be a wide file"
            return f" It {kind}, with one row for each participant. {_ITEMS}"
    tries = " ".join(text for text in _to_try(sheet, options, by_role, program) if text not in refusal)
    return (f" It looks like an export from {program}." if program else "") + (tries and f" Try {tries}.")


def _to_try(sheet: Sheet, options: Options, by_role: dict[str, Column], program: str | None) -> Iterator[str]:
    shown = feature_roles(options.features) or ("examples", "target")
    asks = [~by_role[role].where(is_missing) for role in shown if role in by_role]
    judged = np.logical_and.reduce([sheet.filled, *asks])
    named = by_role.get("response")
    keys = [column for column in sheet.columns if column is named or KEYS.fullmatch(column.header)]
    if not (asks and keys and judged.any()):
        return
    response = max(keys, key=lambda column: (judged & ~column.where(is_missing)).sum())
    if named is None or not any(named.take(judged).values):
        yield _option("--column", f"response={response.header}")
    elif any(text.startswith('{"') for text in named.take(judged).values):
        yield _option("--column", f"response={named.header}.QUESTION")
    if "rt" not in by_role and (times := sheet.named(response.header.removesuffix(".keys") + ".rt")):
        yield f"{_option('--column', f'rt={times.header}')} --rt-unit s"
    others = sheet.filled & ~judged
    if not options.where and (others & (~response.where(is_missing) | sheet.is_json)).any():
        labels = [column for column in sheet.columns if column not in (response, *by_role.values())]
        yield _option("--where", _condition(labels, judged, others))
    if options.answers.are_values:
        return
    strange = response.where(lambda text: not is_missing(text) and options.answers.meaning(text) is None)
    if program and (strange & judged).any() and not (options.answers.are_named or options.scale):
        yield "--yes VALUE --no VALUE"


def _condition(columns: list[Column], judged: np.ndarray, others: np.ndarray) -> str:
    """Find a label that most judgements have, and no other row. The remaining ones may be practice."""
    # A column that the experimenter added is likelier to mean "judgement" than jsPsych's kind of trial.
    for column in sorted(columns, key=lambda column: column.header == "trial_type"):
        counts = np.bincount(column.codes[judged])
        value = column.values[counts.argmax()]
        is_label = value and 2 * counts.max() > judged.sum() and len(column.values) <= _MOST_TASKS
        if is_label and value not in column.take(others).values:
            return f"{column.header}={value}"
    return "COLUMN=VALUE"


def _option(flag: str, value: str) -> str:
    return f"{flag} {shlex.quote(value if value.isprintable() else repr(value))}"
