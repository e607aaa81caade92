"""Collect the statements of a grammar's text, and of the texts that it extends."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lotfit.errors import GrammarError
from lotfit.model.grammar import syntax
from lotfit.model.grammar.lowering import Definition, not_defined
from lotfit.model.grammar.primitives import FUNCTIONS
from lotfit.model.grammar.syntax import Expression
from lotfit.model.limits import DEFAULT_DOMAIN, MAX_DOMAIN, MIN_DOMAIN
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
    settings: dict[str, float] = field(
        default_factory=lambda: {"domain": DEFAULT_DOMAIN, "max_nodes": 25, "prior": 2.0}
    )
    is_of_objects: bool = False
    is_limit_firm: bool = False
    definitions: dict[str, Definition] = field(default_factory=dict)
    definition_places: dict[str, str] = field(default_factory=dict)
    setting_places: list[tuple[str, str]] = field(default_factory=list)
    nonterminals: set[str] = field(default_factory=set)
    layers: list[Layer] = field(default_factory=list)


@contextmanager
def located(place: str) -> Iterator[None]:
    """Prefix the message of any GrammarError raised in the block with `place`, such as a file and line."""
    try:
        yield
    except GrammarError as error:
        message = str(error)
        raise GrammarError(f"{place}: {message}{'' if message.endswith('?)') else '.'}") from None


def read_statements(files: list[list[Line]]) -> Statements:
    """Read a chain of files, the base grammar first. Later settings and definitions override earlier ones."""
    statements = Statements()
    for lines in files:
        statements.layers.append(Layer())
        stated: set[str] = set()
        for line in lines:
            with located(line.place):
                _read_line(line, statements, stated)
    _check_universe(statements)
    _check_definitions(statements)
    _check_ceiling(statements)
    return statements


def _check_definitions(statements: Statements) -> None:
    """Check the names in every definition, used or not, so that a mistake is reported on its own line."""
    for name, (parameters, body) in statements.definitions.items():
        with located(statements.definition_places[name]):
            if name in statements.nonterminals:
                raise GrammarError(f"{name} is both a nonterminal and a definition")
            for word in syntax.names(body, ("name", "call")):
                if word in ("x", "domain", *parameters):
                    continue
                if word in statements.nonterminals:
                    raise GrammarError(f"the definition of {name} uses {word}; pass it as an argument")
                # Among objects, any other word may be a feature or a value.
                if not (word in statements.definitions or word in FUNCTIONS or statements.is_of_objects):
                    raise not_defined(word, [*parameters, *statements.definitions])


def _check_universe(statements: Statements) -> None:
    for name, place in statements.setting_places if statements.is_of_objects else ():
        if name in ("domain", "ceiling"):
            raise GrammarError(f"{place}: a grammar of objects has no {name}.")


def _check_ceiling(statements: Statements) -> None:
    domain = statements.settings["domain"]
    if (ceiling := statements.settings.get("ceiling", domain)) < domain:
        places = [place for name, place in statements.setting_places if name in ("domain", "ceiling")]
        raise GrammarError(f"{places[-1]}: the ceiling, {ceiling}, must be at least the domain, {domain}.")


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
    (name, text), proviso = map(str, parts[:2]), parts[2]
    if proviso and (name, proviso) != ("max_nodes", "needed"):
        raise GrammarError("the only setting with a condition is written as 'max_nodes 14 if needed'")
    if name == "max_nodes":
        statements.is_limit_firm = not proviso
    if name == "universe":
        if text not in ("numbers", "objects"):
            raise GrammarError(f"the universe is numbers or objects, not {text}")
        statements.is_of_objects = text == "objects"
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
    statements.setting_places.append((name, place))


def _read_definition(parts: list, place: str, statements: Statements) -> None:
    name, parameters, body = parts
    names = tuple(map(str, parameters.children)) if parameters else ()
    if name in ("x", "domain") or {"x", "domain"} & set(names) or len(set(names)) < len(names):
        raise GrammarError("a definition and its arguments need distinct names, other than x and domain")
    if name in FUNCTIONS:
        raise GrammarError(f"{name} is a primitive; give the definition another name")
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
