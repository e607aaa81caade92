"""Store and load the objects of a dataset, and those that a space's bits stand for."""

import json
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from lotfit.model.sequences import NO_OBJECT, UNLABELLED, Feature, Sequences
from lotfit.model.universe.objects import Objects
from lotfit.store import tables
from lotfit.store.copying import NULL, copy_text, escaped
from lotfit.store.database import Connection, Database

_SHOWN = f"""
SELECT array_agg(sequence ORDER BY scene) FILTER (WHERE target = 1) AS names,
    string_agg(
        int4send(scene) || int4send(trial) || int4send(place) || int4send(kind)
        || int4send(coalesce(label::integer, {UNLABELLED})), '' ORDER BY scene, target) AS packed
FROM lotfit_private.shown_object_detail WHERE dataset_id = %s
"""


def store_objects(connection: Connection, dataset_id: int, sequences: Sequences) -> None:
    shown, numbers = sequences.shown, {"scene": sequences.scene + 1, "target": sequences.target}
    numbers |= {"trial": shown.trial, "place": shown.position, "kind": shown.kind}
    columns = {
        "dataset_id": repeat(str(dataset_id)),
        "sequence": np.array(list(map(escaped, sequences.names)), object)[shown.sequence],
        "label": np.array(["f", "t", NULL], object)[shown.label],
        "features": _as_json(sequences, shown.kind),
        **{name: map(str, column.tolist()) for name, column in numbers.items()},
    }
    copy_text(connection, tables.shown_object, [columns])


def load_objects(database: Database, dataset_id: int, features: Sequence[dict[str, Any]]) -> Objects:
    """The objects are none if the dataset has just been deleted."""
    found = database.row(_SHOWN, [dataset_id])
    table, names = np.frombuffer(found.packed or b"", ">i4").reshape(-1, 5).copy(), found.names or []
    number = {name: at for at, name in enumerate(dict.fromkeys(names))}
    table[:, 0] = np.array([number[name] for name in names], int)[table[:, 0] - 1]
    known = [Feature(each["name"], tuple(each["values"]), each["ordered"]) for each in features]
    return Objects(Sequences.of_table(known, list(number), table))


def store_things(connection: Connection, space_id: int, objects: Objects) -> None:
    things = objects.things
    texts = _as_json(objects.sequences, things.clip(min=0))
    others = (
        f"[{','.join(row[1:][kinds[1:] != NO_OBJECT])}]" for row, kinds in zip(texts, things, strict=True)
    )
    columns: dict[str, Any] = {
        "space_id": repeat(str(space_id)),
        "position": map(str, range(len(things))),
        "features": texts[:, 0],
        "others": others if objects.in_company else repeat(NULL),
    }
    copy_text(connection, tables.space_thing, [columns])


def _as_json(sequences: Sequences, kinds: np.ndarray) -> np.ndarray:
    distinct, kind = np.unique(kinds, return_inverse=True)
    return np.array([escaped(json.dumps(each)) for each in sequences.described(distinct)], object)[kind]
