"""Build a grammar from its statements."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.grammar import checks, syntax
from lotfit.model.grammar.families import MAX_RULES, Member, expand, stand_in
from lotfit.model.grammar.lowering import Lowering, number
from lotfit.model.grammar.object_families import expand_over_features, stand_in_features
from lotfit.model.grammar.object_lowering import ObjectLowering
from lotfit.model.grammar.operations import CHILD, CONSTANT
from lotfit.model.grammar.primitives import NUMBER, SET
from lotfit.model.grammar.rules import Grammar, Nonterminal, Rule
from lotfit.model.grammar.statements import Family, Layer, Line, Section, Statements, located
from lotfit.model.grammar.truths import looks_at_scene
from lotfit.model.sequences import Feature
from lotfit.model.universe.objects import Objects
from lotfit.model.universe.rule_learning import made_up_sequences

MAX_FITTED_RULES = 500
MAX_TOTAL_EXPANSION = 3_000_000
_TOO_MANY_RULES = f"the grammar has more than {MAX_RULES:,} rules"


@dataclass
class _Draft:
    """A nonterminal's rules so far, by name. `layer` numbers the last file that has a heading for it."""

    section: Section
    layer: int
    members: dict[str, Member] = field(default_factory=dict)

    def families(self) -> list[list[Member]]:
        """Group the rules by the line that gave them."""
        groups: dict[int, list[Member]] = {}
        for member in self.members.values():
            groups.setdefault(id(member.family), []).append(member)
        return list(groups.values())


def build_grammar(
    name: str, text: str, statements: Statements, features: tuple[Feature, ...] = ()
) -> Grammar:
    """A grammar of objects is built for these `features`, or else for ones that stand in for a dataset's."""
    domain = int(statements.settings["domain"])
    lowering = Lowering(domain, int(statements.settings.get("ceiling", domain)), statements.definitions)
    if statements.is_of_objects:
        features = features or stand_in_features(statements)
        lowering = ObjectLowering(domain, domain, statements.definitions, features=features)
    drafts: dict[str, _Draft] = {}
    for depth, layer in enumerate(statements.layers):
        _apply_layer(layer, depth, len(statements.layers), drafts, lowering)
    if not drafts:
        raise GrammarError(f"{name} has no rules.")
    named = _reachable(drafts)
    if statements.is_of_objects:
        _drop_dead_ends(drafts)
    reachable = _reachable(drafts)
    in_use = {symbol: draft for symbol, draft in drafts.items() if symbol in reachable}
    _refuse_stand_ins(in_use.values())
    _check_sizes(in_use)
    kinds = _infer_kinds(in_use, lowering)
    # Undefined names are reported before unreachable nonterminals, since a misspelling causes both.
    lowering.nonterminal_kinds = {**dict.fromkeys(drafts, SET), **kinds}
    _try_families(in_use, lowering)
    for symbol, draft in drafts.items():
        with located(draft.section.place):
            # An inherited nonterminal that the extending grammar makes unreachable is dropped silently.
            if symbol not in named and draft.layer == len(statements.layers) - 1:
                raise GrammarError(f"{symbol} is unreachable from the start, {next(iter(drafts))}")
    _refuse_empty_lines(in_use, statements.layers[-1], lowering)
    nonterminals, rules = _lower_all(in_use, lowering, statements.settings["prior"])
    max_nodes = int(statements.settings["max_nodes"])
    grammar = Grammar(
        name, text, domain, lowering.ceiling, max_nodes, nonterminals, rules, lowering.definitions
    )
    if statements.is_of_objects:
        in_company = any(looks_at_scene(each) for rule in rules for each in rule.operation.walk())
        objects = Objects(made_up_sequences(features), in_company)
        grammar = replace(grammar, objects=objects, is_limit_firm=statements.is_limit_firm)
    checks.check_grammar(grammar)
    return grammar


def _drop_dead_ends(drafts: dict[str, _Draft]) -> None:
    """Drop the rules that lead to a nonterminal for which these features give no rule."""
    while doomed := [
        (draft, name)
        for draft in drafts.values()
        for name, member in draft.members.items()
        if any(
            each in drafts and drafts[each].section.families and not drafts[each].members
            for each in _names(member)
        )
    ]:
        for draft, name in doomed:
            del draft.members[name]


def _apply_layer(
    layer: Layer, depth: int, layers: int, drafts: dict[str, _Draft], lowering: Lowering
) -> None:
    for drop in layer.drops:
        _drop(drop, drafts)
    for section in layer.sections.values():
        draft = drafts.setdefault(section.name, _Draft(section, depth))
        draft.section, draft.layer = replace(section, shape=section.shape or draft.section.shape), depth
        named_here: set[str] = set()
        for family in section.families:
            hint = "; a family's name needs its indices, as in name_{n}" if family.indices else ""
            with located(family.place):
                for member in _members(family, lowering, is_inherited=depth < layers - 1):
                    if member.name in named_here:
                        raise GrammarError(f"{section.name} has two rules named {member.name}{hint}")
                    named_here.add(member.name)
                    draft.members[member.name] = member
                # This only stops a hopeless grammar early. Inherited rules may yet fall out of use.
                if sum(len(each.members) for each in drafts.values()) > MAX_RULES * layers:
                    raise GrammarError(_TOO_MANY_RULES)


def _members(family: Family, lowering: Lowering, is_inherited: bool) -> list[Member]:
    """A new domain may make an inherited family too large or empty. That matters only if it stays in use."""
    try:
        if isinstance(lowering, ObjectLowering):
            return expand_over_features(family, lowering.features, lowering)
        return expand(family, lowering)
    except GrammarError as problem:
        if not is_inherited:
            raise
        return [stand_in(family, problem)]


def _refuse_stand_ins(drafts: Iterable[_Draft]) -> None:
    for draft in drafts:
        for member in draft.members.values():
            if member.problem:
                with located(member.family.place):
                    raise member.problem


def _drop(drop: Line, drafts: dict[str, _Draft]) -> None:
    doomed = [
        (draft, name)
        for symbol, draft in drafts.items()
        for name in draft.members
        if fnmatchcase(name, drop.text) or fnmatchcase(f"{symbol}.{name}", drop.text)
    ]
    if not doomed:
        # The pattern may be meant for single rules of a family that could not be expanded.
        _refuse_stand_ins(drafts.values())
        raise GrammarError(f"{drop.place}: the extended grammar has no rule {drop.text} to drop.")
    for draft, name in doomed:
        del draft.members[name]


def _names(member: Member) -> set[str]:
    return set(syntax.names(member.family.body)) - member.indices.keys()


def _reachable(drafts: dict[str, _Draft]) -> list[str]:
    found = [next(iter(drafts))]
    for symbol in found:
        for members in drafts[symbol].families():
            names = _names(members[0])
            found += [name for name in drafts if name in names and name not in found]
    return found


def _check_sizes(drafts: dict[str, _Draft]) -> None:
    fitted = rules = 0
    for symbol, draft in drafts.items():
        fitted += len(draft.members) * draft.section.fitted
        rules += len(draft.members)
        with located(draft.section.place):
            if not draft.members:
                raise GrammarError(f"{symbol} is in use but has no rules")
            if rules > MAX_RULES:
                raise GrammarError(_TOO_MANY_RULES)
            if fitted > MAX_FITTED_RULES:
                raise GrammarError(f"{fitted:,} rules are fitted, but the limit is {MAX_FITTED_RULES}")


def _infer_kinds(drafts: dict[str, _Draft], lowering: Lowering) -> dict[str, str]:
    """Work out whether each nonterminal stands for a number or a set.

    A nonterminal takes the kind of its first rule in which every nonterminal's kind is already known.
    """
    samples = {
        symbol: [(members[0], _names(members[0])) for members in draft.families()]
        for symbol, draft in drafts.items()
    }
    kinds: dict[str, str] = {}
    while unknown := [symbol for symbol in drafts if symbol not in kinds]:
        ready = [
            (symbol, member)
            for symbol in unknown
            for member, names in samples[symbol]
            if names.isdisjoint(unknown)
        ]
        if not ready:
            # Name a nonterminal that is in the cycle, not one that merely leads to it.
            path = [unknown[0]]
            while path[-1] not in path[:-1]:
                needed = set().union(*(names for _, names in samples[path[-1]])).intersection(unknown)
                path.append(min(needed - {path[-1]} or needed, key=unknown.index))
            raise GrammarError(
                f"{drafts[path[-1]].section.place}: the recursion of {path[-1]} never ends; "
                "it needs a rule that does not lead back."
            )
        symbol, member = ready[0]
        known = replace(lowering, nonterminal_kinds={**dict.fromkeys(drafts, SET), **kinds})
        with located(member.family.place):
            kinds[symbol] = _lower_rule(symbol, member, known).operation.kind
    return kinds


def _try_families(drafts: dict[str, _Draft], lowering: Lowering) -> None:
    """Lower only the first rule of each line, to check its kind and estimate the grammar's size.

    This finds most mistakes quickly, before the slow work of lowering every rule.
    """
    expansion = 0
    for symbol, draft in drafts.items():
        kind = lowering.nonterminal_kinds[symbol]
        for members in draft.families():
            with located(members[0].family.place):
                if _lower_rule(symbol, members[0], lowering).operation.kind != kind:
                    raise GrammarError(
                        f"{symbol} stands for a {kind}, but {members[0].name} does not give one"
                    )
                expansion += lowering.expansion * len(members)
                if expansion > MAX_TOTAL_EXPANSION:
                    raise GrammarError(f"the rules have more than {MAX_TOTAL_EXPANSION:,} operations in all")


def _refuse_empty_lines(drafts: dict[str, _Draft], layer: Layer, lowering: Lowering) -> None:
    """Raise an error for a line of the last file whose rules all give the empty set.

    Inherited lines are exempt, because an extending grammar with a smaller domain may have emptied them.
    """
    own = {id(family) for section in layer.sections.values() for family in section.families}
    for symbol, draft in drafts.items():
        for members in (members for members in draft.families() if id(members[0].family) in own):
            with located(members[0].family.place):
                steps = (_lower_rule(symbol, member, lowering).operation for member in members)
                if all(step.name == CONSTANT and step.kind == SET and not step.value for step in steps):
                    raise GrammarError(f"{members[0].name} has no member from 1 to {lowering.domain}")


def _lower_all(
    drafts: dict[str, _Draft], lowering: Lowering, default_shape: float
) -> tuple[dict[str, Nonterminal], tuple[Rule, ...]]:
    nonterminals: dict[str, Nonterminal] = {}
    rules: list[Rule] = []
    for symbol, draft in drafts.items():
        kind, first = lowering.nonterminal_kinds[symbol], len(rules)
        for member in draft.members.values():
            with located(member.family.place):
                rules.append(_lower_rule(symbol, member, lowering))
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
