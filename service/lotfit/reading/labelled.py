"""Read a file of sequences without responses: inputs to learn from, and to predict or to ask about."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lotfit.errors import InputError
from lotfit.model.sequences import SERIES_INPUTS
from lotfit.model.stimuli import Scene
from lotfit.model.universe import Universe
from lotfit.reading.answers import Answers
from lotfit.reading.choices import ChosenAnswers, judgements
from lotfit.reading.files import read_table
from lotfit.reading.mentions import Mentions, shows_an_input
from lotfit.reading.options import Options, Table
from lotfit.reading.other_columns import OtherColumns
from lotfit.reading.responses import with_roles
from lotfit.reading.roles import Roles, feature_roles
from lotfit.reading.scenes import Scenes
from lotfit.reading.series import earlier_trials
from lotfit.reading.sheet import Sheet
from lotfit.text import listed

_OPTIONAL = ("sequence", "trial", "position", "participant", "asked")


class Labelled(NamedTuple):
    """`is_asked` marks the inputs that people are to respond to. Choices that `are_open` may be widened."""

    universe: Universe
    is_asked: np.ndarray
    are_open: bool
    others: OtherColumns


def read_labelled(source: Table, universe: Universe, is_made_up: bool = False, **reading: Any) -> Labelled:
    """Read it as an import would, except that it needs no responses. Without trials, each row is one.

    The `universe` is a fit's, whose columns and choices the file has. Or else it `is_made_up` for a grammar.
    """
    if not isinstance(source, Table):
        raise InputError(
            f"A grammar of {universe.name} learns from a file or a DataFrame of labelled inputs."
        )
    if not (reading.get("series") or is_made_up and reading.get(universe.option) is not None):
        reading |= _evident_columns(source, universe, is_made_up, reading)
    options = Options.of(universe=type(universe), **reading)
    if not is_made_up and universe.takes_choices:
        options = replace(options, answers=_coding_of_a_fit(universe, options.answers))
    roles = _roles(options)
    sheet = with_roles(read_table(source, "The DataFrame", roles), options, roles)
    sheet = sheet.take(shows_an_input(sheet, options, by_label=True))
    if not len(sheet):
        raise InputError(
            f"{sheet.name} needs a row for each input, with its label and its {universe.option}."
        )
    sheet.check_storable()
    sheets = [sheet, earlier_trials(sheet)] if options.series else [sheet]
    options = options.settled(sheets)
    mentions = [Mentions(own, options) for own in sheets]
    rows = mentions[0].rows
    if "trial" not in sheet.roles and "sequence" in rows:
        rows["trial"] = rows.groupby(list(rows.filter(["participant", "sequence"]))).cumcount() + 1
    if "position" not in rows and not options.series:
        scenes = rows.groupby(list(rows.filter(["participant", "sequence", "trial"])))
        rows["position"] = (scenes.cumcount() + 1).astype(str)
    sequences, inputs = Scenes(mentions, options).join()
    is_asked = np.zeros(len(sequences.scene), bool)
    is_asked[inputs[: len(sheet)][_asked(sheet)]] = True
    answers = options.answers
    are_open = answers.are_values and not answers.are_named and not options.series
    # The row of a series stands for all its trials.
    key = sequences.shown.sequence if options.series else np.arange(len(sequences.scene))
    cells = zip(map(Scene, sequences.scene.tolist()), sequences.target.tolist(), strict=True)
    others = OtherColumns.of(sheet, key[inputs[: len(sheet)]], dict(zip(cells, key.tolist(), strict=True)))
    return Labelled(options.universe.of_dataset(0, answers.choices, sequences), is_asked, are_open, others)


def _roles(options: Options) -> Roles:
    """In a file without responses, an `id` is likelier to be an object's than a participant's."""
    roles = replace(Roles.of(options, attributes=["id"]), has_responses=False)
    if options.series:
        return roles
    return replace(roles, needed=["label", *feature_roles(options.features)], optional=_OPTIONAL)


def _coding_of_a_fit(universe: Universe, given: Answers) -> Answers:
    choices = universe.choices
    if choices == judgements().choices:
        return judgements(given.yes, given.no)
    return (
        ChosenAnswers(known=choices.options)
        if choices.are_typed
        else ChosenAnswers(choices.options, are_named=True)
    )


def _asked(sheet: Sheet) -> np.ndarray:
    if (column := sheet.by_role.get("asked")) is None:
        return np.ones(len(sheet), bool)
    if (unclear := column.where(lambda text: bool(text) and Answers().meaning(text) is None)).any():
        raise sheet.refusal(column, unclear, "is neither yes nor no")
    return column.where(lambda text: Answers().meaning(text) == 1)


def _evident_columns(
    source: Table, universe: Universe, is_made_up: bool, reading: dict[str, Any]
) -> dict[str, Any]:
    """Return the option that names the file's inputs, if a fit or the file itself leaves no doubt."""
    known: Collection[str] = universe.input_names
    is_of_series = "history" in known and set(known) <= set(SERIES_INPUTS)
    if not (is_made_up or is_of_series):
        return {universe.option: known}
    roles = _roles(Options.of(universe=type(universe), **reading))
    sheet = read_table(source, "The DataFrame", roles)
    if is_of_series and sheet.named("history"):
        return {universe.option: SERIES_INPUTS}
    taken = set().union(*replace(roles, attributes=()).candidates(sheet.headers).values())
    names = [header for at, header in enumerate(sheet.headers) if header and at not in taken]
    if is_of_series and (sheet.named("series") or len(sheet.headers) == 1):
        return {"series": "series" if sheet.headers[1:] else sheet.headers[0]}
    if is_of_series or not names or len(names) > 1 and not set(names) <= set(known):
        example = "--series COLUMN" if is_of_series else f"--{universe.option} shape,color"
        raise InputError(
            f"Say which columns of {sheet.name} describe what was shown, as in {example}. "
            f"Those without a role are {listed(names) or 'none'}."
        )
    return {universe.option: names}
