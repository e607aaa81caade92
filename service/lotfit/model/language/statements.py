"""Collect the statements of a grammar's text, and of the texts that it extends."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lotfit.errors import GrammarError
from lotfit.model.language import syntax
from lotfit.model.language.operations import Definition
from lotfit.model.language.syntax import Expression
from lotfit.model.limits import MAX_DOMAIN, MIN_DOMAIN
from lotfit.text import as_number

_WHOLE_SETTINGS = {"domain": (MIN_DOMAIN, MAX_DOMAIN), "ceiling": (1, 1_000_000), "max_nodes": (1, 100)}
_RULE_NAME = re.compile(r"(?:[A-Za-z0-9_]|\{[A-Za-z_][A-Za-z0-9_]*\})+")
_STATEMENT = re.compile(r"(define|universe|domain|ceiling|max_nodes|prior|fitted|fixed)\s+[\w.]")
_SETTING_WITH_SIGN = re.compile(r"(domain|ceiling|max_nodes|prior)\s*(?::|=(?!=))")
MAX_SHAPE = 1_000_000
MAX_NONTERMINALS = 100


class Line(NamedTuple):
    place: str
    text: str


class Family(NamedTuple):
    """One line of rules: a single rule when it has no indices."""

    place: str
    name: str | None
    body: Expression
    weight: Expression | None
    indices: tuple[tuple[str, Expression], ...]
    condition: Expression | None


@dataclass
class Section:
    place: str
    name: str
    fitted: bool
    shape: float | None
    families: list[Family] = field(default_factory=list)


@dataclass
class Layer:
    """The `drop` lines and the nonterminals' sections of one file in a chain of `extends`."""

    drops: list[Line] = field(default_factory=list)
    sections: dict[str, Section] = field(default_factory=dict)


@dataclass
class Statements:
    settings: dict[str, float] = field(default_factory=lambda: {"max_nodes": 25, "prior": 2.0})
    universe: str = "numbers"
    is_limit_firm: bool = False
    definitions: dict[str, Definition] = field(default_factory=dict)
    definition_places: dict[str, str] = field(default_factory=dict)
    # Where each setting was last given, in that order.
    setting_places: dict[str, str] = field(default_factory=dict)
    nonterminals: set[str] = field(default_factory=set)
    layers: list[Layer] = field(default_factory=list)

    def families(self) -> list[Family]:
        """Return every line of rules, and each definition as if it were a rule."""
        sections = [section for layer in self.layers for section in layer.sections.values()]
        defined = [Family("", None, body, None, (), None) for _, body in self.definitions.values()]
        return [*(family for section in sections for family in section.families), *defined]


@contextmanager
def located(place: str) -> Iterator[None]:
    """Prefix the message of any GrammarError raised in the block with `place`, such as a file and line."""
    try:
        yield
    except GrammarError as error:
        message = str(error)
        raise type(error)(f"{place}: {message}{'' if message.endswith(('?)', '.')) else '.'}") from None


def read_statements(files: list[list[Line]]) -> Statements:
    """Read a chain of files, the base grammar first. Later settings and definitions override earlier ones."""
    statements = Statements()
    for lines in files:
        statements.layers.append(Layer())
        stated: set[str] = set()
        for line in lines:
            with located(line.place):
                _read_line(line, statements, stated)
    return statements


def _read_line(line: Line, statements: Statements, stated: set[str]) -> None:
    layer = statements.layers[-1]
    if "->" not in line.text and line.text.split()[0] == "drop":
        patterns = line.text.removeprefix("drop").replace(",", " ").split()
        if not patterns:
            raise GrammarError("drop must be followed by the names of rules")
        layer.drops += [Line(line.place, pattern) for pattern in patterns]
    elif "->" not in line.text and _STATEMENT.match(line.text) and not _is_rule_about_universe(line.text):
        tree = syntax.parse_statement(line.text)
        name = str(tree.children[1 if tree.data == "section" else 0])
        if name in stated:
            raise GrammarError(f"{name} is given twice in this file")
        stated.add(name)
        _READERS[str(tree.data)](tree.children, line.place, statements)
    elif "->" not in line.text and line.text.split()[0] == "extends":
        raise GrammarError("extends needs a built-in's name or a path, and works only in a file")
    elif setting := _SETTING_WITH_SIGN.match(line.text):
        raise GrammarError(f"a setting is written without = or :, as in '{setting[1]} 50'")
    elif ":" in line.text or not layer.sections:
        raise GrammarError(
            "rules are written 'name -> body', each on its own line under a heading "
            "such as 'fitted Start:' or 'fixed Start:'"
        )
    else:
        next(reversed(layer.sections.values())).families.append(_family(line))


def _is_rule_about_universe(text: str) -> bool:
    """A grammar may have a definition or a nonterminal of that name, and begin a rule with it."""
    return text.split()[0] == "universe" and len(text.split()) > 2


def _shape(text: str) -> float:
    if not 1 <= as_number(text) <= MAX_SHAPE:
        raise GrammarError(f"the prior's shape must be from 1 to {MAX_SHAPE:,}, not {text}")
    return float(text)


def _read_setting(parts: list, place: str, statements: Statements) -> None:
    name, text = map(str, parts[:2])
    proviso = parts[2]
    if proviso and (name, proviso) != ("max_nodes", "needed"):
        raise GrammarError("the only setting with a condition is written as 'max_nodes 14 if needed'")
    statements.setting_places.pop(name, None)
    statements.setting_places[name] = place
    if name == "max_nodes":
        statements.is_limit_firm = not proviso
    if name == "universe":
        statements.universe = text
        return
    if name == "prior":
        statements.settings[name] = _shape(text)
        return
    if name not in _WHOLE_SETTINGS:
        raise GrammarError(f"{name} must be followed by a name")
    low, high = _WHOLE_SETTINGS[name]
    if not (text.isdigit() and low <= float(text) <= high):
        raise GrammarError(f"{name} must be a whole number from {low} to {high:,}, not {text}")
    statements.settings[name] = int(float(text))


def _read_definition(parts: list, place: str, statements: Statements) -> None:
    name, parameters, body = parts
    names = tuple(map(str, parameters.children)) if parameters else ()
    if name in ("x", "domain") or {"x", "domain"} & set(names) or len(set(names)) < len(names):
        raise GrammarError("a definition and its arguments need distinct names, other than x and domain")
    statements.definitions[str(name)] = Definition(names, body)
    statements.definition_places[str(name)] = place


def _read_section(parts: list, place: str, statements: Statements) -> None:
    mode, name, shape = parts
    if mode not in ("fitted", "fixed") or name in ("x", "domain"):
        raise GrammarError(
            "a heading reads 'fitted Name:' or 'fixed Name:', with a name other than x and domain"
        )
    if shape and mode == "fixed":
        raise GrammarError("a fixed nonterminal has no prior")
    section = Section(place, str(name), mode == "fitted", _shape(shape) if shape else None)
    statements.layers[-1].sections[section.name] = section
    statements.nonterminals.add(section.name)
    if len(statements.nonterminals) > MAX_NONTERMINALS:
        raise GrammarError(f"the grammar has more than {MAX_NONTERMINALS} nonterminals")


_READERS = {"setting": _read_setting, "definition": _read_definition, "section": _read_section}


def _family(line: Line) -> Family:
    name, arrow, text = (part.strip() for part in line.text.rpartition("->"))
    if arrow and not _RULE_NAME.fullmatch(name):
        raise GrammarError(f"{name!r} cannot name a rule: use letters, digits, _ and {{index}}")
    parts: list[Any] = syntax.parse_rule(text).children
    body, early, family, late = parts
    if early and late:
        raise GrammarError("the rule has two weights")
    weight = early or late
    indices, condition = (family.children[0].children, family.children[1]) if family else ([], None)
    pairs = tuple((str(index.children[0]), index.children[1]) for index in indices)
    return Family(line.place, name or None, body, weight and weight.children[0], pairs, condition)
