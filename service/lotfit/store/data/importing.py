"""Store a dataset, whole or not at all."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from psycopg.types.json import Jsonb

from lotfit.errors import InputError
from lotfit.model.limits import MIN_DOMAIN
from lotfit.model.responses import ResponseTable
from lotfit.query.typicality import typicality
from lotfit.store.copying import NULL, copy_records, copy_text, escaped
from lotfit.store.data.sequences import store_sequences
from lotfit.store.database import Connection, Database
from lotfit.store.names import check_name
from lotfit.store.tuning import contended_transaction

_CHUNK_ROWS = 100_000

_INSERT = """
INSERT INTO lotfit_private.dataset
    (name, digest, domain, participants, responses, attributes, provenance, features, universe, choices,
    things)
VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s) ON CONFLICT (name) DO NOTHING RETURNING id
"""


def store_dataset(
    database: Database, name: str, table: ResponseTable, provenance: Mapping[str, Any], digest: str = ""
) -> bool:
    """Store a table as a dataset. Return True, or False if this name already holds data of this `digest`."""
    check_name(name)
    digest = digest or table_digest(table)
    personal = _personal_attributes(table)
    kinds = [
        {"name": key, "numeric": column.dtype == float, "personal": key in personal}
        for key, column in table.attributes.items()
    ]
    sequences = table.universe.sequences
    described = (
        Jsonb(kinds),
        Jsonb(provenance),
        sequences and Jsonb([feature._asdict() for feature in sequences.features]),
        table.universe.name,
        Jsonb(table.universe.choices.options) if _answer_column(table) == "choice" else None,
        table.universe.things and Jsonb(table.universe.things),
    )
    sizes = max(table.universe.targets, MIN_DOMAIN), len(table.participants), int(table.rows["total"].sum())
    with contended_transaction(database, idle_seconds=600) as connection:
        made = connection.execute(_INSERT, [name, digest, *sizes, *described]).fetchone()
        if made is None:
            query = "SELECT FROM lotfit_private.dataset_detail WHERE name = %s AND digest = %s"
            if connection.execute(query, [name, digest]).rowcount:
                return False
            raise InputError(f"A dataset named {name!r} exists, and holds other data. Choose another name.")
        sets = [
            {"position": at, "examples": list(stimulus.code)} for at, stimulus in enumerate(table.stimuli)
        ]
        copy_records(connection, "example_set", sets, dataset_id=made.id)
        if sequences:
            store_sequences(connection, made.id, sequences)
        _store_participants(connection, made.id, table, personal)
        copy_text(connection, "response", _response_chunks(made.id, table, personal))
    return True


def table_digest(table: ResponseTable) -> str:
    stimuli = [stimulus.code for stimulus in table.stimuli]
    header = json.dumps([table.universe.digest, stimuli, table.participants, list(table.attributes)])
    digest = hashlib.sha256(header.encode())
    for _, column in (*table.rows.items(), *table.attributes.items()):
        codes, values = pd.factorize(column)
        digest.update(codes.astype("<i4").tobytes() + json.dumps(values.tolist()).encode())
    return digest.hexdigest()


def _answer_column(table: ResponseTable) -> str:
    return "rating" if table.are_ratings else "yes" if table.universe.choices.bits == 1 else "choice"


def _first_rows(table: ResponseTable) -> np.ndarray:
    return np.unique(table.rows["participant"], return_index=True)[1]


def _personal_attributes(table: ResponseTable) -> list[str]:
    """Name the attributes that never vary within a participant, which are stored once for each."""
    if not table.participants:
        return []
    own_first_row = _first_rows(table)[table.rows["participant"]]
    coded = {str(key): pd.factorize(column)[0] for key, column in table.attributes.items()}
    return [key for key, codes in coded.items() if np.array_equal(codes, codes[own_first_row])]


def _plain(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def _store_participants(
    connection: Connection, dataset_id: int, table: ResponseTable, personal: list[str]
) -> None:
    if not table.participants:
        return
    own = table.attributes[personal].iloc[_first_rows(table)].to_numpy(object).tolist()
    counts = np.bincount(table.rows["participant"]).tolist()
    facts = zip(table.participants, counts, typicality(table), own, strict=True)
    records = [
        {
            "position": position,
            "name": name,
            "responses": responses,
            "typicality": float(score),
            "attributes": {
                key: _plain(value) for key, value in zip(personal, values, strict=True) if pd.notna(value)
            },
        }
        for position, (name, responses, score, values) in enumerate(facts)
    ]
    copy_records(connection, "participant", records, dataset_id=dataset_id)


def _texts(column: pd.Series, write: Callable[[Any], str] = str, missing: str = NULL) -> list[str]:
    """Format a column's values for COPY, calling `write` only once for each distinct value."""
    codes, values = pd.factorize(column)
    return np.array([*map(write, values.tolist()), missing], dtype=object)[codes].tolist()


def _attribute_texts(attributes: pd.DataFrame) -> Iterator[str]:
    def members(key: str) -> list[str]:
        return _texts(
            attributes[key], lambda value: escaped(f",{json.dumps(key)}:{json.dumps(_plain(value))}"), ""
        )

    if attributes.columns.empty:
        return repeat(NULL)
    return ("{" + "".join(parts)[1:] + "}" for parts in zip(*map(members, attributes.columns), strict=True))


def _response_chunks(dataset_id: int, table: ResponseTable, personal: list[str]) -> Iterator[dict[str, Any]]:
    varying = table.attributes.drop(columns=personal)
    for start in range(0, len(table.rows), _CHUNK_ROWS):
        rows = table.rows.iloc[start : start + _CHUNK_ROWS]
        yield {
            "dataset_id": repeat(str(dataset_id)),
            "position": map(str, range(start, start + len(rows))),
            "participant": _texts(rows["participant"]) if table.participants else repeat(NULL),
            "example_set": _texts(rows["stimulus"]),
            _answer_column(table): _texts(rows["yes"]),
            **{name: _texts(rows[name]) for name in ("target", "total", "trial", "rt_ms")},
            "attributes": _attribute_texts(varying.iloc[start : start + _CHUNK_ROWS]),
        }
