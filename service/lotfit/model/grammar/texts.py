"""Build a grammar from its text, or from the texts of several files that extend one another."""

from dataclasses import replace
from functools import lru_cache

from lotfit.errors import GrammarError
from lotfit.model.grammar.building import build_grammar
from lotfit.model.grammar.overflow import check_overflow
from lotfit.model.grammar.rules import Grammar
from lotfit.model.grammar.statements import Line, read_statements
from lotfit.model.sequences import Feature
from lotfit.model.universe.base import Universe
from lotfit.model.universe.objects import Objects

# In a stored text, this line separates a base grammar from the grammar that extends it.
_SEAM = "--- extended by ---"

# A file's name and its text.
GrammarFile = tuple[str, str]


def grammar_from_text(name: str, text: str) -> Grammar:
    """Read a grammar's stored text, which needs no other file.

    Its results must stay readable, so it is not refused for what its nonterminals' values might grow to.
    """
    chain = ((name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")),)
    return _build(name, chain, ())


def grammar_from_files(name: str, chain: tuple[GrammarFile, ...]) -> Grammar:
    grammar = _build(name, chain, ())
    check_overflow(grammar, [rule for rule in grammar.rules if rule.children])
    return grammar


def applied_to(grammar: Grammar, universe: Universe, data: str = "The dataset") -> Grammar:
    """Return the grammar for data in this universe, or refuse it. `data` names them, for the message."""
    if universe.name != grammar.universe.name:
        remedy = (
            "boolean" if isinstance(universe, Objects) else "independent, or import objects with --features"
        )
        raise GrammarError(
            f"{data} is of {universe.name}, but the grammar {grammar.name!r} is of {grammar.universe.name}. "
            f"Use a grammar such as {remedy}."
        )
    if isinstance(universe, Objects):
        built = _build(grammar.name, grammar.files, universe.sequences.features)
        assert built.objects, "it is the same grammar"
        return replace(built, objects=replace(universe, in_company=built.objects.in_company))
    if universe != grammar.universe:
        raise GrammarError(
            f"{data} has the domain {universe}, but the grammar {grammar.name!r} has {grammar.universe}. "
            "Import the data with another --domain, or derive a grammar that matches, in a file with "
            f"the lines 'extends {grammar.name}' and 'domain {universe.size}'."
        )
    return grammar


def without_comment(line: str) -> str:
    return line.partition("#")[0].strip()


@lru_cache(maxsize=16)
def _build(name: str, chain: tuple[GrammarFile, ...], features: tuple[Feature, ...]) -> Grammar:
    layers: list[list[Line]] = []
    for file_name, text in chain:
        layers.append([])
        for line_number, line in enumerate(text.split("\n"), start=1):
            if line.strip() == _SEAM:
                layers.append([])
            elif content := without_comment(line):
                layers[-1].append(Line(f"{file_name}, line {line_number}", content))
    whole = f"\n{_SEAM}\n".join(text for _, text in chain)
    return replace(build_grammar(name, whole, read_statements(layers), features), files=chain)
