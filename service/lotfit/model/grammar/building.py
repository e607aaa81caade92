"""Build a grammar from its statements."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.grammar import checks
from lotfit.model.grammar.families import MAX_RULES, Member, expand
from lotfit.model.grammar.lowering import Lowering, number
from lotfit.model.grammar.operations import CHILD, CONSTANT
from lotfit.model.grammar.primitives import NUMBER, SET
from lotfit.model.grammar.rules import Grammar, Nonterminal, Rule
from lotfit.model.grammar.statements import Family, Layer, Line, Section, Statements, located
from lotfit.model.grammar.syntax import Expression

MAX_FITTED_RULES = 500
MAX_TOTAL_EXPANSION = 3_000_000


@dataclass
class _Draft:
    section: Section
    layer: int
    members: dict[str, Member] = field(default_factory=dict)

    def families(self) -> list[Family]:
        return list({id(member.family): member.family for member in self.members.values()}.values())


def build_grammar(name: str, text: str, statements: Statements) -> Grammar:
    domain = int(statements.settings["domain"])
    lowering = Lowering(domain, int(statements.settings.get("ceiling", domain)), statements.definitions)
    drafts: dict[str, _Draft] = {}
    for depth, layer in enumerate(statements.layers):
        _apply_layer(layer, depth, drafts, lowering)
    if not drafts:
        raise GrammarError(f"{name} has no rules.")
    reachable = _reachable(drafts)
    in_use = {symbol: draft for symbol, draft in drafts.items() if symbol in reachable}
    _check_sizes(in_use)
    kinds = _infer_kinds(in_use, lowering)
    # An undefined name is reported first, since a misspelling also leaves something unreachable.
    lowering.nonterminal_kinds = {**dict.fromkeys(drafts, SET), **kinds}
    nonterminals, rules = _lower_all(in_use, lowering, statements.settings["prior"])
    for symbol, draft in drafts.items():
        with located(draft.section.place):
            if symbol in statements.definitions:
                raise GrammarError(f"{symbol} is both a nonterminal and a definition")
            # What a derived grammar cuts off from its base is dropped without complaint.
            if symbol not in reachable and draft.layer == len(statements.layers) - 1:
                raise GrammarError(f"{symbol} is unreachable from the start, {next(iter(drafts))}")
    max_nodes = int(statements.settings["max_nodes"])
    grammar = Grammar(
        name, text, domain, lowering.ceiling, max_nodes, nonterminals, rules, lowering.definitions
    )
    checks.check_grammar(grammar)
    return grammar


def _apply_layer(layer: Layer, depth: int, drafts: dict[str, _Draft], lowering: Lowering) -> None:
    for drop in layer.drops:
        _drop(drop, drafts)
    for section in layer.sections.values():
        draft = drafts.setdefault(section.name, _Draft(section, depth))
        draft.section, draft.layer = replace(section, shape=section.shape or draft.section.shape), depth
        named_here: set[str] = set()
        for family in section.families:
            with located(family.place):
                for member in expand(family, lowering):
                    if member.name in named_here:
                        raise GrammarError(f"{section.name} has two rules named {member.name}")
                    named_here.add(member.name)
                    draft.members[member.name] = member
                if sum(len(each.members) for each in drafts.values()) > MAX_RULES:
                    raise GrammarError(f"the grammar has more than {MAX_RULES:,} rules")


def _drop(drop: Line, drafts: dict[str, _Draft]) -> None:
    doomed = [
        (draft, name)
        for symbol, draft in drafts.items()
        for name in draft.members
        if fnmatchcase(name, drop.text) or fnmatchcase(f"{symbol}.{name}", drop.text)
    ]
    if not doomed:
        raise GrammarError(f"{drop.place}: the extended grammar has no rule {drop.text} to drop.")
    for draft, name in doomed:
        del draft.members[name]


def _names(expression: Expression) -> Iterator[str]:
    if expression.form == "name":
        yield expression.word
    for part in expression.parts:
        yield from _names(part)


def _reachable(drafts: dict[str, _Draft]) -> list[str]:
    found = [next(iter(drafts))]
    for symbol in found:
        for family in drafts[symbol].families():
            names = dict.fromkeys(_names(family.body)).keys() - dict(family.indices).keys()
            found += [name for name in drafts if name in names and name not in found]
    return found


def _check_sizes(drafts: dict[str, _Draft]) -> None:
    fitted = 0
    for symbol, draft in drafts.items():
        fitted += len(draft.members) * draft.section.fitted
        with located(draft.section.place):
            if not draft.members:
                raise GrammarError(f"{symbol} is in use but has no rules")
            if fitted > MAX_FITTED_RULES:
                raise GrammarError(f"{fitted:,} rules are fitted, but the limit is {MAX_FITTED_RULES}")


def _infer_kinds(drafts: dict[str, _Draft], lowering: Lowering) -> dict[str, str]:
    """A nonterminal has the kind of its first rule whose nonterminals all have known kinds."""
    samples = {
        symbol: list({id(member.family): member for member in draft.members.values()}.values())
        for symbol, draft in drafts.items()
    }
    kinds: dict[str, str] = {}
    while unknown := [symbol for symbol in drafts if symbol not in kinds]:
        ready = [
            (symbol, member)
            for symbol in unknown
            for member in samples[symbol]
            if not (set(_names(member.family.body)) - member.indices.keys()).intersection(unknown)
        ]
        if not ready:
            raise GrammarError(
                f"{drafts[unknown[-1]].section.place}: the recursion of {unknown[-1]} never ends; "
                "it needs a rule that does not lead back."
            )
        symbol, member = ready[0]
        known = replace(lowering, nonterminal_kinds={**dict.fromkeys(drafts, SET), **kinds})
        with located(member.family.place):
            kinds[symbol] = _lower_rule(symbol, member, known).operation.kind
    return kinds


def _lower_all(
    drafts: dict[str, _Draft], lowering: Lowering, default_shape: float
) -> tuple[dict[str, Nonterminal], tuple[Rule, ...]]:
    nonterminals: dict[str, Nonterminal] = {}
    rules: list[Rule] = []
    expansion = 0
    for symbol, draft in drafts.items():
        kind, first = lowering.nonterminal_kinds[symbol], len(rules)
        for member in draft.members.values():
            with located(member.family.place):
                rules.append(_lower_rule(symbol, member, lowering))
                expansion += lowering.expansion
                if rules[-1].operation.kind != kind:
                    raise GrammarError(f"{symbol} stands for a {kind}, but {member.name} does not give one")
                if expansion > MAX_TOTAL_EXPANSION:
                    raise GrammarError(f"the rules have more than {MAX_TOTAL_EXPANSION:,} operations in all")
        shape = (draft.section.shape or default_shape) if draft.section.fitted else None
        nonterminals[symbol] = Nonterminal(symbol, kind, shape, range(first, len(rules)), draft.section.place)
    return nonterminals, tuple(rules)


def _lower_rule(symbol: str, member: Member, lowering: Lowering) -> Rule:
    lowering.children, lowering.expansion = [], 0
    family = member.family
    operation = lowering.lower(family.body, {name: number(float(n)) for name, n in member.indices.items()})
    if operation.kind == NUMBER and operation.name != CHILD:
        operation = lowering.apply("bound", operation)
        if operation.name == CONSTANT and np.isnan(operation.value).all():
            raise GrammarError(f"{member.name} never has a value from 0 to the ceiling, {lowering.ceiling}")
    children = tuple(lowering.children)
    return Rule(
        symbol, member.name, member.weight, children, operation, family.body, member.indices, family.place
    )
