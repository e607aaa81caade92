"""The inputs of computations, each stored once under its hash: grammar texts, and packed observations."""

import hashlib

from lotfit.errors import NotFoundError
from lotfit.model.grammar import Grammar, applied_to, grammar_from_text
from lotfit.model.observations import Observations
from lotfit.specs.base import Digest
from lotfit.specs.observations import unpack_observations, unpack_universe
from lotfit.store.database import Connection


def store_content(connection: Connection, content: bytes) -> Digest:
    digest = Digest(hashlib.sha256(content).hexdigest())
    if not connection.execute(
        "SELECT FROM lotfit_private.content_detail WHERE digest = %s", [digest]
    ).rowcount:
        connection.execute("INSERT INTO lotfit_private.content VALUES (%s, %b)", [digest, content])
    return digest


def load_grammar_text(
    connection: Connection, digest: Digest, name: str | None = None, data: Digest | None = None
) -> Grammar:
    """A grammar of objects is applied to those of the `data`."""
    grammar = grammar_from_text(name or "the grammar", load_content(connection, digest).decode())
    if data and grammar.objects:
        return applied_to(grammar, unpack_universe(load_content(connection, data)))
    return grammar


def load_observations(connection: Connection, digest: Digest) -> Observations:
    return unpack_observations(load_content(connection, digest))


def load_content(connection: Connection, digest: Digest) -> bytes:
    query = "SELECT bytes FROM lotfit_private.content_detail WHERE digest = %s"
    if (found := connection.execute(query, [digest], binary=True).fetchone()) is None:
        raise NotFoundError("That job has been deleted.")
    return found.bytes
