"""The inputs of computations, each stored once under its hash: grammars, and packed observations."""

import hashlib

from lotfit.errors import NotFoundError
from lotfit.model.grammar import Grammar
from lotfit.model.observations import Observations
from lotfit.specs.base import Digest
from lotfit.store.database import Connection
from lotfit.universes import unpack_grammar, unpack_observations


def store_content(connection: Connection, content: bytes) -> Digest:
    digest = Digest(hashlib.sha256(content).hexdigest())
    query = "SELECT FROM lotfit_private.content_detail WHERE digest = %s"
    if not connection.execute(query, [digest]).rowcount:
        connection.execute("INSERT INTO lotfit_private.content VALUES (%s, %b)", [digest, content])
    return digest


def load_grammar(
    connection: Connection, digest: Digest, name: str | None = None, data: Digest | None = None
) -> Grammar:
    """Apply it to the universe of any `data`."""
    packed_data = load_content(connection, data) if data else None
    return unpack_grammar(name or "the grammar", load_content(connection, digest), packed_data)


def load_observations(connection: Connection, digest: Digest) -> Observations:
    return unpack_observations(load_content(connection, digest))


def load_content(connection: Connection, digest: Digest) -> bytes:
    query = "SELECT bytes FROM lotfit_private.content_detail WHERE digest = %s"
    if (found := connection.execute(query, [digest], binary=True).fetchone()) is None:
        raise NotFoundError("That job has been deleted.")
    return found.bytes
