"""Read datasets back, and delete them."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from lotfit.messages import log, not_found
from lotfit.model.choices import YES_OR_NO, Choices
from lotfit.model.responses import ResponseTable
from lotfit.model.values import from_json
from lotfit.specs.details import AttributeKind, DatasetDetail
from lotfit.store import names
from lotfit.store.data.sequences import load_sequences
from lotfit.store.database import Database
from lotfit.store.deletion import unless_deleted
from lotfit.store.tuning import contended_transaction
from lotfit.universes import UNIVERSES

_INTEGERS = ("position", "participant", "stimulus", "target", "yes", "total")
_ROW = np.dtype(
    [(name, ">i4") for name in _INTEGERS]
    + [("no_trial", "?"), ("trial", ">i8"), ("rt_ms", ">f8"), ("rating", ">f8")]
)

_DETAIL = """
SELECT id, name, owner, created_at, digest, domain, participants, responses,
    (SELECT count(*) FROM lotfit_private.example_set_detail WHERE dataset_id = id) AS stimuli,
    attributes, provenance, features, universe, choices, things
FROM lotfit_private.dataset_detail WHERE name = %s
"""

_ROWS = """
SELECT string_agg(
    int4send(position) || int4send(coalesce(participant, -1)) || int4send(example_set) || int4send(target)
    || int4send(coalesce(yes, choice, 0)) || int4send(total) || boolsend(trial IS NULL)
    || int8send(coalesce(trial, 0)) || float8send(coalesce(rt_ms, 'NaN'))
    || float8send(coalesce(rating, 'NaN')), '') AS packed
FROM lotfit_private.response_detail WHERE dataset_id = %s
"""


def look_up(database: Database, name: str) -> DatasetDetail | None:
    if not (found := names.is_valid(name) and database.row(_DETAIL, [name])):
        return None
    sequences = found.features and load_sequences(database, found.id, found.features)
    choices = Choices(tuple(map(from_json, found.choices))) if found.choices else YES_OR_NO
    universe = UNIVERSES[found.universe].of_dataset(found.domain, choices, sequences or found.things)
    return DatasetDetail(*found[:-4])._replace(universe=universe)


def find_dataset(database: Database, name: str) -> DatasetDetail:
    if found := look_up(database, name):
        return found
    known = [row.name for row in database.rows("SELECT name FROM lotfit_private.dataset_detail")]
    raise not_found("dataset", name, known, "lotfit datasets")


def load_dataset(
    database: Database, dataset: DatasetDetail, attributes: Collection[str | None] = ()
) -> ResponseTable:
    """Load a dataset's responses, with the values of only the named `attributes`.

    The table has columns for the other attributes too, but they hold NaN.
    """
    with unless_deleted(database, "dataset", dataset.id):
        return _load(database, dataset, attributes)


def _load(database: Database, dataset: DatasetDetail, attributes: Collection[str | None]) -> ResponseTable:
    listing = "SELECT * FROM lotfit_private.{}_detail WHERE dataset_id = %s ORDER BY position"
    sets = database.rows(listing.format("example_set"), [dataset.id])
    people = database.rows(listing.format("participant"), [dataset.id])
    packed = np.frombuffer(database.row(_ROWS, [dataset.id]).packed, _ROW)
    packed = packed[np.argsort(packed["position"], kind="stable")]
    rows = pd.DataFrame({name: packed[name].astype(np.int32) for name in _INTEGERS[1:]})
    if not np.isnan(packed["rating"][0]):
        rows["yes"] = packed["rating"].astype(float)
    rows["trial"] = pd.arrays.IntegerArray(packed["trial"].astype(np.int64), packed["no_trial"].copy())
    rows["rt_ms"] = packed["rt_ms"].astype(float)
    columns = {
        kind["name"]: _attribute(database, dataset.id, kind, people, rows)
        if kind["name"] in attributes
        else np.nan
        for kind in dataset.attributes
    }
    stimuli = tuple(dataset.universe.evidence.stimulus.of_code(row.examples) for row in sets)
    participants = tuple(row.name for row in people)
    return ResponseTable(
        dataset.universe, stimuli, participants, rows, pd.DataFrame(columns, index=rows.index)
    )


def _attribute(
    database: Database, dataset_id: int, kind: AttributeKind, people: list, rows: pd.DataFrame
) -> pd.Series:
    dtype = float if kind["numeric"] else "str"
    if kind["personal"]:
        values = pd.Series([person.attributes.get(kind["name"]) for person in people], dtype=dtype)
        return values.take(rows["participant"]).reset_index(drop=True)
    query = """
        SELECT json_agg(attributes -> %s ORDER BY position) AS all_values
        FROM lotfit_private.response_detail WHERE dataset_id = %s
    """
    return pd.Series(database.row(query, [kind["name"], dataset_id]).all_values, dtype=dtype)


def delete_dataset(database: Database, name: str) -> None:
    database.rows("SELECT lotfit_private.delete_dataset(%s)", [find_dataset(database, name).id])


def make_way(database: Database, outdated: DatasetDetail, version: int) -> None:
    """Rename a dataset so that a fresh one can have its name, unless it is somebody else's."""
    if outdated.owner != database.login_and_version()[0]:
        return
    with contended_transaction(database, idle_seconds=30) as connection:
        retired = names.retire(connection, "dataset", outdated.id, outdated.name, version)
    log.warning(
        "%r is made afresh, since today's lotfit makes it differently. The earlier dataset is now named %r, "
        "and keeps its fits.",
        *(outdated.name, retired),
    )
