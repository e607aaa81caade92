"""Read a short file of labelled inputs to learn from, and to predict."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from lotfit.errors import InputError
from lotfit.model.universe import Universe
from lotfit.reading.choices import ChosenAnswers
from lotfit.reading.files import read_table
from lotfit.reading.mentions import Mentions, shows_an_input
from lotfit.reading.options import Options, Table
from lotfit.reading.responses import with_roles
from lotfit.reading.roles import Roles, feature_roles
from lotfit.reading.scenes import Scenes
from lotfit.reading.sheet import Sheet
from lotfit.text import listed

_OPTIONAL = ("sequence", "trial", "position", "participant")


def read_labelled(source: Table, universe: Universe, is_made_up: bool = False, **reading: Any) -> Universe:
    """Read it as an import would, except that it needs no responses. Without trials, each row is one.

    The `universe` is a fit's, whose columns and choices the file has. Or else it `is_made_up` for a grammar.
    """
    if not isinstance(source, Table):
        raise InputError(
            f"A grammar of {universe.name} learns from a file or a DataFrame of labelled inputs."
        )
    assert universe.sequences, "example sets are no file"
    known = universe.input_names
    if not is_made_up:
        reading[universe.option] = known
    options = Options.of(universe=type(universe), **reading)
    if isinstance(options.answers, ChosenAnswers) and not is_made_up:
        options = replace(options, answers=ChosenAnswers(universe.choices.options, are_named=True))
    features = options.features
    # In a file without responses, an `id` is likelier to be an object's than a participant's.
    roles = replace(Roles.of(options, attributes=["id"]), has_responses=False, optional=_OPTIONAL)
    roles = replace(roles, needed=["label", *feature_roles(features)])
    sheet = with_roles(read_table(source, "The DataFrame", roles), options, roles)
    if not features:
        reading[universe.option] = _evident_features(sheet, roles, known, universe.option)
        return read_labelled(source, universe, is_made_up, **reading)
    sheet = sheet.take(shows_an_input(sheet, options, by_label=True))
    if not len(sheet):
        raise InputError(
            f"{sheet.name} needs a row for each input, with its label and its {universe.option}."
        )
    sheet.check_storable()
    options = options.settled([sheet])
    mentions = Mentions(sheet, options)
    if "position" not in (rows := mentions.rows):
        scenes = rows.groupby(list(rows.filter(["participant", "trial"])))
        rows["position"] = (scenes.cumcount() + 1).astype(str)
    sequences, _ = Scenes([mentions], options).join()
    if sequences.names[1:]:
        raise InputError(f"{sheet.name} has {len(sequences.names):,} sequences. Choose one with --where.")
    return options.universe.of_dataset(0, options.answers.choices, sequences)


def _evident_features(sheet: Sheet, roles: Roles, known: Collection[str], option: str) -> list[str]:
    """Unless they are named, a file may hold nothing but roles and what cannot be other than features."""
    taken = set().union(*replace(roles, attributes=()).candidates(sheet.headers).values())
    names = [header for at, header in enumerate(sheet.headers) if header and at not in taken]
    if not names or len(names) > 1 and not set(names) <= set(known):
        raise InputError(
            f"Say which columns of {sheet.name} describe what was shown, as in --{option} shape,color. "
            f"Those without a role are {listed(names) or 'none'}."
        )
    return names
