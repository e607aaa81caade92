"""Keep the results of algorithm version 1 beside those of later ones, and repack their data."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from alembic import op

revision = "0008"
down_revision = "0007"

_COLUMNS = ("stimulus", "target", "participant", "yes", "total")
_RATINGS = 2
_OBJECTS = 3

_REPOINT = """
UPDATE computation SET data_digest = %(new)s, spec = spec || jsonb_build_object('data', %(new)s::text)
WHERE data_digest = %(old)s
"""


def upgrade() -> None:
    connection: Any = op.get_bind().connection.driver_connection
    connection.execute("SET LOCAL search_path = lotfit_private, public")
    connection.execute("ALTER TABLE computation DISABLE TRIGGER finished")
    for script in sorted(Path(__file__).parent.glob("0008_*.sql")):
        connection.execute(script.read_text(encoding="utf-8"))
    _repack_data(connection)
    connection.execute("ALTER TABLE computation ENABLE TRIGGER finished")
    connection.execute("RESET search_path")


def _repack_data(connection: Any) -> None:
    """A computation keeps its key, by which others refer to it."""
    digests = "SELECT DISTINCT data_digest FROM computation WHERE data_digest IS NOT NULL"
    for (old,) in connection.execute(digests).fetchall():
        found = connection.execute("SELECT bytes FROM content WHERE digest = %s", [old], binary=True)
        try:
            packed = _repacked(found.fetchone()[0])
        except (ValueError, IndexError, StopIteration):
            # Any member can store bytes. Those that no release could read must not stop an upgrade.
            continue
        new = hashlib.sha256(packed).hexdigest()
        connection.execute("INSERT INTO content VALUES (%s, %b) ON CONFLICT DO NOTHING", [new, packed])
        connection.execute(_REPOINT, {"old": old, "new": new})
        connection.execute("DELETE FROM content WHERE digest = %s", [old])


def _repacked(old: bytes) -> bytes:
    """The old bytes are 32-bit integers, of which the first says which of three formats follows.

    That of objects has the length of their sequences, those, and then any responses in one of the others.
    """
    header: dict[str, Any] = {"universe": "numbers"}
    arrays = {}
    version, length = np.frombuffer(old, "<i4", 2).tolist()
    if version == _OBJECTS:
        described, _, table = old[8 : 8 + length].partition(b"\n")
        features, sequences = json.loads(described)
        header = {"universe": "objects", "features": features, "sequences": sequences}
        arrays["objects"] = np.frombuffer(table, "<i4")
        old = old[8 + length :]
    if old:
        # The format, the lengths of seven parts, the domain, and then those parts.
        integers = np.frombuffer(old, "<i4")
        examples, names, *columns = np.split(integers[9:], np.cumsum(integers[1:7]))
        numbers = iter(examples.tolist())
        header["stimuli"] = [[next(numbers) for _ in range(size)] for size in numbers]
        header["participants"] = names.astype(np.uint8).tobytes().decode().split("\0") if len(names) else []
        if version != _OBJECTS:
            header["domain"] = int(integers[8])
        arrays |= dict(zip(_COLUMNS, columns, strict=True))
        if integers[0] == _RATINGS:
            arrays["yes"] = np.frombuffer(arrays["yes"].tobytes(), "<f8")
    header["arrays"] = [[name, array.dtype.str, len(array)] for name, array in arrays.items()]
    line = json.dumps(header, sort_keys=True).encode() + b"\n"
    return b"".join([line, *(array.tobytes() for array in arrays.values())])
