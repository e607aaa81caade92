"""Find a grammar by name or path, with all that it extends."""

import os
import re
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

from lotfit.errors import GrammarError
from lotfit.model.grammar.building import build_grammar
from lotfit.model.grammar.rules import Grammar
from lotfit.model.grammar.statements import Line, read_statements

SUFFIX = ".grammar"
MAX_FILE_BYTES = 200_000
MAX_EXTENDS = 10
PAPER_GRAMMARS = ("mixture", "independent", "compositional")

_EXTENDS = re.compile(r"^[ \t]*extends[ \t]+((?:(?!->)[^#\n])+?)[ \t]*(?:#.*)?$", re.MULTILINE)
# In a stored text, this line parts the extended grammar from the one that extends it.
_SEAM = "--- extended by ---"

_File = tuple[str, str]


def built_in_names() -> list[str]:
    names = (entry.name for entry in files("lotfit.grammars").iterdir())
    return sorted(name.removesuffix(SUFFIX) for name in names if name.endswith(SUFFIX))


def load_grammar(source: str | os.PathLike[str]) -> Grammar:
    """Read a built-in grammar by its name, or a grammar file by its path."""
    return _build(Path(source).stem, tuple(_read_chain(source, Path(), "", 0)))


def grammar_from_text(name: str, text: str) -> Grammar:
    """Read a grammar's stored text, which needs no other file."""
    return _build(name, ((name, text),))


def _read_chain(source: str | os.PathLike[str], folder: Path, place: str, depth: int) -> list[_File]:
    built_in = isinstance(source, str) and source in built_in_names()
    path = Path(str(files("lotfit.grammars"))) / f"{source}{SUFFIX}" if built_in else folder / Path(source)
    text = _read_text(path.expanduser(), source, place)
    parents = list(_EXTENDS.finditer(text))
    if not parents:
        return [(path.name, text)]
    place = f"{path.name}, line {len(text[: parents[-1].end()].splitlines())}: "
    if len(parents) > 1 or depth >= MAX_EXTENDS:
        raise GrammarError(
            f"{place}a grammar extends one other, at most {MAX_EXTENDS} deep and never itself."
        )
    own = _EXTENDS.sub(lambda match: f"# {match[0]}", text)
    return [*_read_chain(parents[0][1].strip("\"'"), path.parent, place, depth + 1), (path.name, own)]


def _read_text(path: Path, source: str | os.PathLike[str], place: str) -> str:
    try:
        if not path.is_file():
            raise GrammarError(
                f"{place}{os.fspath(source)!r} is neither a grammar file nor a built-in grammar "
                f"({', '.join(built_in_names())})."
            )
        if path.stat().st_size > MAX_FILE_BYTES:
            raise GrammarError(f"{place}{path.name} is larger than {MAX_FILE_BYTES:,} bytes.")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise GrammarError(f"{place}{path.name} cannot be read: {error.strerror}.") from None
    if "\0" in text:
        raise GrammarError(f"{place}{path.name} is not UTF-8 text. Save it as UTF-8.")
    return text


@lru_cache(maxsize=16)
def _build(name: str, chain: tuple[_File, ...]) -> Grammar:
    layers: list[list[Line]] = []
    for file_name, text in chain:
        layers.append([])
        for line_number, line in enumerate(text.split("\n"), start=1):
            if line == _SEAM:
                layers.append([])
            elif content := line.partition("#")[0].strip():
                layers[-1].append(Line(f"{file_name}, line {line_number}", content))
    whole = f"\n{_SEAM}\n".join(text for _, text in chain)
    return build_grammar(name, whole, read_statements(layers))
