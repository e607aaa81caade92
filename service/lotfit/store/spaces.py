"""Store and load hypothesis spaces, and the other inputs of jobs."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np

from lotfit.model.extensions import members_from_words
from lotfit.model.grammar import Grammar, grammar_from_text, is_searched
from lotfit.model.grammar.trees import Describer
from lotfit.model.space import Space, unique_rows
from lotfit.store import models
from lotfit.store.copying import copy_records, copy_text, escaped
from lotfit.store.database import Connection
from lotfit.store.packing import pack, unpack

_CHUNK = 20_000


def load_content(connection: Connection, digest: str) -> bytes:
    query = "SELECT bytes FROM lotfit_private.content_detail WHERE digest = %s"
    return connection.execute(query, [digest], binary=True).fetchall()[0].bytes


def load_grammar_text(connection: Connection, digest: str, name: str = "the grammar") -> Grammar:
    return grammar_from_text(name, load_content(connection, digest).decode())


def space_arrays(space: Space) -> dict[str, np.ndarray]:
    return {"nodes": space.nodes, "offsets": space.offsets, "words": space.words}


def load_space(connection: Connection, space_id: int, grammar: Grammar) -> Space:
    query = "SELECT arrays FROM lotfit_private.space_detail WHERE id = %s"
    return Space(grammar, **unpack(connection.execute(query, [space_id], binary=True).fetchall()[0].arrays))


def store_space(connection: Connection, job_id: int, space: Space) -> None:
    grammar = space.grammar
    query = """
        INSERT INTO lotfit_private.space (job_id, domain, hypotheses, extensions, searched, arrays)
        VALUES (%s, %s, %s, %s, %s, %b) RETURNING id
    """
    sizes = grammar.domain, len(space), len(unique_rows(space.words)[0])
    space_id = (
        connection.execute(query, [job_id, *sizes, is_searched(grammar), pack(space_arrays(space))])
        .fetchall()[0]
        .id
    )
    rules = [
        {
            "position": position,
            "nonterminal": rule.nonterminal,
            "rule": rule.name,
            "fitted": grammar.nonterminals[rule.nonterminal].shape is not None,
            "initial": initial,
        }
        for position, (rule, initial) in enumerate(
            zip(grammar.rules, grammar.initial_probabilities.tolist(), strict=True)
        )
    ]
    copy_records(connection, models.space_rule, rules, space_id=space_id)
    copy_text(connection, models.hypothesis, _hypothesis_chunks(space_id, space))


def _hypothesis_chunks(space_id: int, space: Space) -> Iterator[dict[str, Any]]:
    domain, describe = space.grammar.domain, Describer(space.grammar)
    log_prior = space.log_prior(space.grammar.initial_theta)
    for start in range(0, len(space), _CHUNK):
        chunk = range(start, min(start + _CHUNK, len(space)))
        trees = list(space.trees(chunk))
        digits = members_from_words(space.words[chunk], domain).view(np.uint8) + np.uint8(ord("0"))
        yield {
            "space_id": repeat(str(space_id)),
            "position": map(str, chunk),
            "domain": repeat(str(domain)),
            "log_prior": map(repr, log_prior[chunk].tolist()),
            "extension": map(bytes.decode, digits.view(f"S{domain}").ravel().tolist()),
            "tree": ("{" + str(tree)[1:-1] + "}" for tree in trees),
            "expression": (escaped(describe(tree)) for tree in trees),
        }
