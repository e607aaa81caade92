"""Build a grammar from the texts of its files, each of which extends the one before."""

from collections.abc import Mapping
from dataclasses import replace

from lotfit.errors import GrammarError
from lotfit.model.grammar.building import build_grammar
from lotfit.model.grammar.grammar import EXTENDED_BY, Grammar
from lotfit.model.language.calls import Calls
from lotfit.model.language.statements import Line, Statements, read_statements
from lotfit.model.universe import Universe
from lotfit.text import joined

# A file's name and its text.
GrammarFile = tuple[str, str]


def grammar_from_files(
    name: str,
    files: tuple[GrammarFile, ...],
    universes: Mapping[str, type[Universe]],
    calls: Calls | None = None,
) -> Grammar:
    """Build it in a universe that stands in for a dataset's."""
    statements = _statements(files)
    places = statements.setting_places
    if (kind := universes.get(statements.universe)) is None:
        raise GrammarError(
            f"{places['universe']}: the universes are {joined(universes)}, not {statements.universe}."
        )
    for setting in sorted(places.keys() - {"universe", "max_nodes", "prior", *kind.settings}):
        raise GrammarError(f"{places[setting]}: a grammar of {kind.name} has no {setting}.")
    stand_in = kind.standing_in(statements, calls.primitives if calls else {})
    return replace(build_grammar(name, statements, stand_in, calls), files=files)


def applied_to(grammar: Grammar, universe: Universe, data: str = "The dataset") -> Grammar:
    """Return the grammar for data in this universe, or refuse it. `data` names them, for the message."""
    if universe.language != grammar.universe.language:
        how = f" with --{grammar.universe.option}" if grammar.universe.option else ""
        raise GrammarError(
            f"{data} is of {universe.name}, but the grammar {grammar.name!r} is of {grammar.universe.name}. "
            f"Use {universe.suitable_grammar}, or import {grammar.universe.name}{how}."
        )
    grammar.universe.check_match(universe, data, grammar.name)
    return rebuilt(grammar, universe=universe) if universe.shapes_rules else grammar


def rebuilt(grammar: Grammar, universe: Universe | None = None, calls: Calls | None = None) -> Grammar:
    """Return the grammar with another universe, or with other calls of its primitives."""
    given = universe or grammar.universe, calls or grammar.calls
    return replace(build_grammar(grammar.name, _statements(grammar.files), *given), files=grammar.files)


def without_comment(line: str) -> str:
    return line.partition("#")[0].strip()


def _statements(files: tuple[GrammarFile, ...]) -> Statements:
    layers: list[list[Line]] = []
    for file_name, text in files:
        layers.append([])
        for line_number, line in enumerate(text.split("\n"), start=1):
            if line.strip() == EXTENDED_BY:
                layers.append([])
            elif content := without_comment(line):
                layers[-1].append(Line(f"{file_name}, line {line_number}", content))
    return read_statements(layers)
