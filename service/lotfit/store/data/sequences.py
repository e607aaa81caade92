"""Store and load what the sequences of a dataset show."""

import json
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from lotfit.model.choices import UNLABELLED
from lotfit.model.sequences import Feature, Sequences
from lotfit.model.values import from_json
from lotfit.store.copying import NULL, copy_text, escaped
from lotfit.store.database import Connection, Database

_SHOWN = f"""
SELECT array_agg(sequence ORDER BY scene) FILTER (WHERE target = 1) AS names,
    string_agg(
        int4send(scene) || int4send(trial) || int4send(place) || int4send(kind)
        || int4send(coalesce(label, {UNLABELLED})), '' ORDER BY scene, target) AS packed
FROM lotfit_private.shown_input_detail WHERE dataset_id = %s
"""
_KINDS = """
SELECT DISTINCT ON (kind) kind, features FROM lotfit_private.shown_input_detail
WHERE dataset_id = %s ORDER BY kind
"""


def store_sequences(connection: Connection, dataset_id: int, sequences: Sequences) -> None:
    shown = sequences.shown
    numbers = {
        "scene": sequences.scene + 1,
        "target": sequences.target,
        "trial": shown.trial,
        "place": shown.position,
        "kind": shown.kind,
    }
    kinds = [escaped(json.dumps(values)) for values in sequences.described(sequences.kinds)]
    columns = {
        "dataset_id": repeat(str(dataset_id)),
        "sequence": np.array(list(map(escaped, sequences.names)), object)[shown.sequence],
        "label": (NULL if label == UNLABELLED else str(label) for label in shown.label.tolist()),
        "features": np.array(kinds, object)[shown.kind],
        **{name: map(str, column.tolist()) for name, column in numbers.items()},
    }
    copy_text(connection, "shown_input", [columns])


def load_sequences(database: Database, dataset_id: int, stored: Sequence[dict[str, Any]]) -> Sequences:
    """They are empty if the dataset has just been deleted."""
    kinds = database.rows(_KINDS, [dataset_id])
    found = database.row(_SHOWN, [dataset_id])
    table = np.frombuffer(found.packed or b"", ">i4").reshape(-1, 5).copy()
    names = found.names or []
    number = {name: at for at, name in enumerate(dict.fromkeys(names))}
    table[:, 0] = np.array([number[name] for name in names], int)[table[:, 0] - 1]
    features = [Feature(feature["name"], tuple(feature["values"]), feature["ordered"]) for feature in stored]
    codes = np.empty((len(kinds), len(features)), np.int32)
    for column, feature in zip(codes.T, features, strict=True):
        position = {
            value: at for values in (feature.values, feature.typed_values) for at, value in enumerate(values)
        }
        column[:] = [position[from_json(row.features[feature.name])] for row in kinds]
    return Sequences.of(
        features, list(number), table, codes[np.searchsorted([row.kind for row in kinds], table[:, 3])]
    )
