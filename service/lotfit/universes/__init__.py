"""All that is particular to one kind of experiment. Other code knows a universe only by its interface."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from lotfit.model.grammar import Grammar, applied_to
from lotfit.model.grammar.grammar import PRIMITIVES
from lotfit.model.grammar.texts import grammar_from_files
from lotfit.model.language.calls import Calls
from lotfit.model.observations import COLUMNS, Observations
from lotfit.model.universe import Universe
from lotfit.universes.functions.universe import Functions
from lotfit.universes.numbers.universe import Numbers
from lotfit.universes.objects.universe import Objects
from lotfit.universes.things.universe import Things

UNIVERSES: dict[str, type[Universe]] = {kind.name: kind for kind in (Numbers, Objects, Functions, Things)}


@lru_cache(maxsize=16)
def grammar_from_text(name: str, text: str) -> Grammar:
    """Read a grammar as it is stored, with any calls of its primitives. It opens no file and runs no code."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    text, _, calls = text.partition(f"\n{PRIMITIVES}\n")
    return grammar_from_files(name, ((name, text),), UNIVERSES, Calls.of_json(calls) if calls else None)


def unpack_grammar(name: str, stored: bytes, data: bytes | None) -> Grammar:
    """Apply the grammar to the packed `data`, if there are any."""
    grammar = grammar_from_text(name, stored.decode())
    return applied_to(grammar, unpack_universe(data)) if data else grammar


def unpack_universe(packed: bytes) -> Universe:
    return _universe(*_unpack(packed))


def unpack_observations(packed: bytes) -> Observations:
    """Undo `lotfit.specs.observations.pack_observations`."""
    header, arrays = _unpack(packed)
    universe = _universe(header, arrays)
    stimuli = tuple(map(universe.evidence.stimulus.of_code, header["stimuli"]))
    return Observations(universe, stimuli, tuple(header["participants"]), *(arrays[name] for name in COLUMNS))


def _unpack(packed: bytes) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    start = packed.index(b"\n") + 1
    header = json.loads(packed[:start])
    arrays = {}
    for name, kind, length in header["arrays"]:
        # A copy, since the numbers may not be aligned where they lie.
        arrays[name] = np.frombuffer(packed, kind, length, start).copy()
        start += arrays[name].nbytes
    return header, arrays


def _universe(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Universe:
    return UNIVERSES[header["universe"]].restored(header, arrays)
