"""Read a short file of objects to learn from, and to predict."""

from collections.abc import Sequence

from lotfit.errors import InputError
from lotfit.model.sequences import Sequences
from lotfit.reading.answers import Answers
from lotfit.reading.files import read_table
from lotfit.reading.objects import Mentions
from lotfit.reading.options import Options, Table
from lotfit.reading.roles import ObjectRoles
from lotfit.reading.scenes import join_mentions


def read_labelled(source: Table, features: Sequence[str] | None) -> Sequences:
    """Without `features`, they are all the columns that have no role. Without trials, each row is one."""
    if not isinstance(source, Table):
        raise InputError("A grammar of objects learns from a file or a DataFrame of labelled objects.")
    roles = ObjectRoles(features or (), {}, needed=["label"])
    whole = read_table(source, "The DataFrame", roles)
    if features is None:
        taken = {at for positions in roles.candidates(whole.headers).values() for at in positions}
        features = [each.header for at, each in enumerate(whole.columns) if at not in taken and each.header]
        roles = ObjectRoles(Options.of(features=features).features if features else (), {}, needed=["label"])
    positions = roles.assign(whole)
    sheet = whole.take(whole.filled)
    if not (features and len(sheet)):
        raise InputError(
            f"{whole.name} needs a row for each object, with its label and a column for each feature."
        )
    sheet.check_storable()
    mentions = Mentions(sheet, positions, features, Answers())
    if "position" not in mentions.rows:
        mentions.rows["position"] = (mentions.rows.groupby("trial").cumcount() + 1).astype(str)
    sequences = join_mentions([mentions], features).sequences
    if sequences.names[1:]:
        raise InputError(f"{whole.name} has {len(sequences.names):,} sequences, and predict takes one.")
    return sequences
