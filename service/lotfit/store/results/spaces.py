"""Store and load hypothesis spaces."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np

from lotfit.errors import NotFoundError
from lotfit.model.extensions import members_from_words
from lotfit.model.grammar import Grammar
from lotfit.model.grammar.trees import Describer
from lotfit.model.space.hypotheses import Space, unique_rows
from lotfit.model.space.summed import SummedSpace
from lotfit.store.copying import copy_records, copy_text, escaped
from lotfit.store.database import Connection
from lotfit.store.packing import pack, unpack

_ROWS_AT_ONCE = 20_000
_BITS_AT_ONCE = 20_000_000


def load_space(connection: Connection, space_id: int | None, grammar: Grammar) -> Space:
    query = "SELECT arrays FROM lotfit_private.space_detail WHERE id = %s"
    if (found := connection.execute(query, [space_id], binary=True).fetchone()) is None:
        raise NotFoundError("The job that made this hypothesis space has been deleted.")
    arrays = unpack(found.arrays)
    return SummedSpace.of_arrays(grammar, arrays) if "entry" in arrays else Space(grammar, **arrays)


def store_space(connection: Connection, computation_id: int, space: Space) -> None:
    grammar = space.grammar
    query = """
        INSERT INTO lotfit_private.space
            (computation_id, domain, hypotheses, extensions, searched, summed, arrays)
        VALUES (%s, %s, %s, %s, %s, %s, %b) RETURNING id
    """
    sizes = grammar.universe.size, len(space), len(unique_rows(space.words)[0])
    values = [computation_id, *sizes, not space.is_complete, space.is_summed, pack(space.arrays())]
    space_id = connection.execute(query, values).fetchall()[0].id
    initial = grammar.initial_probabilities.tolist()
    rules = [
        {
            "position": position,
            "nonterminal": rule.nonterminal,
            "rule": rule.name,
            "fitted": grammar.nonterminals[rule.nonterminal].shape is not None,
            "initial": initial[position],
        }
        for position, rule in enumerate(grammar.rules)
    ]
    copy_records(connection, "space_rule", rules, space_id=space_id)
    bits = grammar.universe.described_bits().rename_axis("position").reset_index()
    copy_records(connection, "space_thing", bits.to_dict("records"), space_id=space_id)
    copy_text(connection, "hypothesis", _hypothesis_chunks(space_id, space))


def _hypothesis_chunks(space_id: int, space: Space) -> Iterator[dict[str, Any]]:
    size = space.grammar.universe.size
    describe = Describer(space.grammar)
    log_prior = space.log_prior(space.grammar.initial_theta)
    step = min(_ROWS_AT_ONCE, _BITS_AT_ONCE // size + 1)
    for start in range(0, len(space), step):
        chunk = range(start, min(start + step, len(space)))
        trees = list(space.trees(chunk))
        digits = members_from_words(space.words[chunk], size).view(np.uint8) + np.uint8(ord("0"))
        yield {
            "space_id": repeat(str(space_id)),
            "position": map(str, chunk),
            "domain": repeat(str(size)),
            "log_prior": map(repr, log_prior[chunk].tolist()),
            "extension": map(bytes.decode, digits.view(f"S{size}").ravel().tolist()),
            "tree": ("{" + str(tree)[1:-1] + "}" for tree in trees),
            "expression": (escaped(describe(tree)) for tree in trees),
        }
