"""Read a short file of objects to learn from, and to predict."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from lotfit.errors import InputError
from lotfit.model.sequences import Sequences
from lotfit.reading.files import read_table
from lotfit.reading.objects import Mentions, names_an_object
from lotfit.reading.options import Options, Table
from lotfit.reading.responses import with_roles
from lotfit.reading.roles import Roles, feature_roles
from lotfit.reading.scenes import Scenes
from lotfit.reading.sheet import Sheet
from lotfit.reading.values import is_missing
from lotfit.text import listed

_OPTIONAL = ("sequence", "trial", "position", "participant")


def read_labelled(
    source: Table, features: str | Sequence[str] | None, known: Collection[str] = (), **reading: Any
) -> Sequences:
    """Read it as an import would, except that it needs no responses. Without trials, each row is one.

    `known` has the features that the grammar expects, for a file that comes without `features`.
    """
    if not isinstance(source, Table):
        raise InputError("A grammar of objects learns from a file or a DataFrame of labelled objects.")
    options = Options.of(features=features, **reading)
    features = options.features
    # In a file without responses, an `id` is likelier to be an object's than a participant's.
    roles = replace(Roles.of(options, attributes=["id"]), has_responses=False, optional=_OPTIONAL)
    roles = replace(roles, needed=["label", *feature_roles(features)])
    sheet = with_roles(read_table(source, "The DataFrame", roles), options, roles)
    if not features:
        return read_labelled(source, _evident_features(sheet, roles, known), **reading)
    sheet = sheet.take(names_an_object(sheet, features) | ~sheet.by_role["label"].where(is_missing))
    if not len(sheet):
        raise InputError(f"{sheet.name} needs a row for each object, with its label and its features.")
    sheet.check_storable()
    mentions = Mentions(sheet, features)
    if "position" not in (rows := mentions.rows):
        scenes = rows.groupby(list(rows.filter(["participant", "trial"])))
        rows["position"] = (scenes.cumcount() + 1).astype(str)
    sequences, _ = Scenes([mentions], features, options.answers).join()
    if sequences.names[1:]:
        raise InputError(f"{sheet.name} has {len(sequences.names):,} sequences. Choose one with --where.")
    return sequences


def _evident_features(sheet: Sheet, roles: Roles, known: Collection[str]) -> list[str]:
    """Without --features, a file may hold nothing but roles and what cannot be other than features."""
    taken = set().union(*replace(roles, attributes=()).candidates(sheet.headers).values())
    names = [header for at, header in enumerate(sheet.headers) if header and at not in taken]
    if not names or len(names) > 1 and not set(names) <= set(known):
        raise InputError(
            f"Say which columns of {sheet.name} describe its objects, as in --features shape,color. "
            f"Those without a role are {listed(names) or 'none'}."
        )
    return names
