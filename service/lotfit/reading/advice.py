"""Say what a refused file looks like, and which options to try. Nothing here changes how a file is read."""

import shlex
from collections.abc import Iterator

import numpy as np

from lotfit.reading.options import Options
from lotfit.reading.roles import Roles
from lotfit.reading.sheet import Column, Sheet
from lotfit.reading.values import is_missing
from lotfit.text import listed, natural_key

# Before version 6.3, jsPsych named the response after its device.
_OLD_JSPSYCH_RESPONSES = ("key_press", "button_pressed")
_KEY = (
    "--items KEY.csv, where KEY.csv has the headers column, examples and target, and a row for each question"
)
_MOST_TASKS = 20


def advice(sheet: Sheet, options: Options, roles: Roles) -> str:
    """Return sentences to follow the refusal, or nothing if there is nothing to suggest."""
    by_role = {role: sheet.columns[at[0]] for role, at in roles.candidates(sheet.headers).items()}
    program = _program(sheet)
    if not sheet.is_json and any(header.startswith(('{"', '[{"')) for header in sheet.headers[:1]):
        return " It looks like JSON with other text above it. Delete that text."
    if options.items is not None or options.features:
        return ""
    if "target" not in by_role and "label" in map(str.casefold, sheet.headers):
        return " If its rows are objects, name the columns that describe them, as in --features shape,color."
    if not by_role.keys() & {"examples", "target"}:
        if {"Participant id", "Status"} <= set(sheet.headers):
            return " It looks like Prolific's table of participants. Give it as --attributes."
        if program == "Qualtrics" or (program is None and _has_many_answer_columns(sheet, options)):
            kind = "an export from Qualtrics" if program else "a wide file"
            ids = " --column participant=ResponseId and" * ("ResponseId" in sheet.headers)
            return f" It looks like {kind}, with one row for each participant. Try{ids} {_KEY}."
    tries = list(_options_to_try(sheet, options, by_role, program))
    looks = f" It looks like an export from {program}." if program else ""
    return looks + (f" Try {' '.join(tries)}." if tries else "")


def records_buttons(sheet: Sheet) -> bool:
    """Whether jsPsych recorded these responses as the numbers of buttons, which count from 0."""
    kinds = [column for column in sheet.columns if column.header == "trial_type"]
    return any("button-response" in text for column in kinds for text in column.values)


def _program(sheet: Sheet) -> str | None:
    headers = set(sheet.headers)
    signs = {
        "psiTurk": any(column.outer for column in sheet.columns),
        "jsPsych": "trial_type" in headers and headers & {"trial_index", "time_elapsed"},
        "PsychoPy": any(each.endswith((".keys", ".thisN", "psychopyVersion")) for each in headers),
        "Qualtrics": headers & {"ResponseId", "StartDate"},
    }
    return next((program for program, sign in signs.items() if sign), None)


def _has_many_answer_columns(sheet: Sheet, options: Options) -> bool:
    answers = options.answers
    given = [[text for text in column.values if not answers.is_absent(text)] for column in sheet.columns]
    return (
        sum(bool(texts) and all(answers.meaning(text) is not None for text in texts) for texts in given) > 2
    )


def _options_to_try(
    sheet: Sheet, options: Options, by_role: dict[str, Column], program: str | None
) -> Iterator[str]:
    asks = [~by_role[role].where(is_missing) for role in ("examples", "target") if role in by_role]
    judged = np.logical_and.reduce(asks) if asks else np.zeros(len(sheet), bool)
    if not judged.any():
        return
    response = by_role.get("response")
    if response is None:
        keys = [each for each in sheet.columns if each.header.endswith((".keys", *_OLD_JSPSYCH_RESPONSES))]
        if not keys:
            return
        response = max(keys, key=lambda column: (judged & ~column.where(is_missing)).sum())
        yield _option("--column", f"response={response.header}")
    times = response.header.removesuffix(".keys") + ".rt"
    if times in sheet.headers and "rt" not in by_role:
        yield f"{_option('--column', f'rt={times}')} --rt-unit s"
    others = sheet.filled & ~judged
    has_strays = (others & ~response.where(is_missing)).any()
    if not options.where and (has_strays or (others.any() and program in ("jsPsych", "psiTurk"))):
        labels = [column for column in sheet.columns if column not in (response, *by_role.values())]
        yield _option("--where", _condition(labels, judged, others))
    if program and not (options.answers.are_named or options.scale):
        values = sorted(
            {text for text in response.take(judged).values if not is_missing(text)}, key=natural_key
        )
        if records_buttons(sheet.take(judged)) or any(
            options.answers.meaning(text) is None for text in values
        ):
            yield f"--yes VALUE --no VALUE, to say which of {listed(values, 6)} means yes and which no"


def _condition(columns: list[Column], judged: np.ndarray, others: np.ndarray) -> str:
    """Find a label that most judgements have, and no other row. The remaining ones may be practice."""
    # A column that the experimenter added is likelier to mean "judgement" than jsPsych's kind of trial.
    for column in sorted(columns, key=lambda each: each.header == "trial_type"):
        counts = np.bincount(column.codes[judged])
        value = column.values[counts.argmax()]
        is_label = value and 2 * counts.max() > judged.sum() and len(column.values) <= _MOST_TASKS
        if is_label and value not in column.take(others).values:
            return f"{column.header}={value}"
    return "COLUMN=VALUE"


def _option(flag: str, value: str) -> str:
    return f"{flag} {shlex.quote(value if value.isprintable() else repr(value))}"
