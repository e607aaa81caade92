"""Build a grammar from its text, or from the texts of several files that extend one another."""

from functools import lru_cache

from lotfit.model.grammar.building import build_grammar
from lotfit.model.grammar.rules import Grammar
from lotfit.model.grammar.statements import Line, read_statements

# In a stored text, this line separates a base grammar from the grammar that extends it.
_SEAM = "--- extended by ---"

# A file's name and its text.
GrammarFile = tuple[str, str]


def grammar_from_text(name: str, text: str) -> Grammar:
    """Read a grammar's stored text, which needs no other file."""
    return grammar_from_files(
        name, ((name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")),)
    )


def without_comment(line: str) -> str:
    return line.partition("#")[0].strip()


@lru_cache(maxsize=16)
def grammar_from_files(name: str, chain: tuple[GrammarFile, ...]) -> Grammar:
    layers: list[list[Line]] = []
    for file_name, text in chain:
        layers.append([])
        for line_number, line in enumerate(text.split("\n"), start=1):
            if line.strip() == _SEAM:
                layers.append([])
            elif content := without_comment(line):
                layers[-1].append(Line(f"{file_name}, line {line_number}", content))
    whole = f"\n{_SEAM}\n".join(text for _, text in chain)
    return build_grammar(name, whole, read_statements(layers))
