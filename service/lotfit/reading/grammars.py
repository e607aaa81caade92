"""Read a grammar by its name or path, with all the files that it extends."""

import os
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

from lotfit.errors import GrammarError
from lotfit.model.grammar import Grammar
from lotfit.model.grammar.texts import GrammarFile, grammar_from_files, without_comment
from lotfit.reading.primitives import PrimitiveSource, load_primitives
from lotfit.universes import UNIVERSES

SUFFIX = ".grammar"
MAX_FILE_BYTES = 200_000
MAX_EXTENDS = 10


def built_in_names() -> list[str]:
    names = (entry.name for entry in files("lotfit.grammars").iterdir())
    return sorted(name.removesuffix(SUFFIX) for name in names if name.endswith(SUFFIX))


def load_grammar(source: str | os.PathLike[str], primitives: PrimitiveSource | None = None) -> Grammar:
    """Read a built-in grammar by its name, or a grammar file by its path."""
    chain = tuple(_read_chain(source, Path(), "", 0))
    if primitives is None:
        return _without_primitives(Path(source).stem, chain)
    return grammar_from_files(Path(source).stem, chain, UNIVERSES, load_primitives(primitives))


@lru_cache(maxsize=16)
def _without_primitives(name: str, chain: tuple[GrammarFile, ...]) -> Grammar:
    return grammar_from_files(name, chain, UNIVERSES)


def _extended(line: str) -> str | None:
    words = without_comment(line).split(maxsplit=1)
    return words[1].strip("\"'") if words[1:] and words[0] == "extends" and "->" not in words[1] else None


def _read_chain(source: str | os.PathLike[str], folder: Path, place: str, depth: int) -> list[GrammarFile]:
    built_in = isinstance(source, str) and source in built_in_names()
    # Path.expanduser raises for an unknown ~user. os.path's leaves the path alone, to be reported missing.
    given = folder / os.path.expanduser(source)  # noqa: PTH111
    path = Path(str(files("lotfit.grammars"))) / f"{source}{SUFFIX}" if built_in else given
    text = _read_text(path, source, place)
    lines = text.split("\n")
    parents = [(row, parent) for row, line in enumerate(lines) if (parent := _extended(line))]
    if not parents:
        return [(path.name, text)]
    row, parent = parents[-1]
    place = f"{path.name}, line {row + 1}: "
    if len(parents) > 1 or depth >= MAX_EXTENDS:
        raise GrammarError(
            f"{place}a grammar extends one other, at most {MAX_EXTENDS} deep and never itself."
        )
    lines[row] = f"# {lines[row]}"
    return [*_read_chain(parent, path.parent, place, depth + 1), (path.name, "\n".join(lines))]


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
