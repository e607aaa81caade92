"""Build a grammar from its statements."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial

from lotfit.errors import GrammarError
from lotfit.model.grammar import checks
from lotfit.model.grammar.families import MAX_RULES, Member, expand, stand_in
from lotfit.model.grammar.grammar import Grammar, Nonterminal
from lotfit.model.language import syntax
from lotfit.model.language.calls import Calls
from lotfit.model.language.evaluation import Evaluator
from lotfit.model.language.lowering import Lowering, noun_for
from lotfit.model.language.operations import CHILD, INDEX, SET, TRUTH, VALUE, Operation, Rule
from lotfit.model.language.statements import Family, Layer, Line, Section, Statements, located
from lotfit.model.universe import Universe

MAX_FITTED_RULES = 500
MAX_TOTAL_EXPANSION = 3_000_000
_TOO_MANY_RULES = f"the grammar has more than {MAX_RULES:,} rules"

_Expansion = Callable[[Family], list[Member]]
# The operation and the children of each line of rules, by the id of its family.
_Lowered = dict[int, tuple[Operation, tuple[str, ...]]]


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


def build_grammar(name: str, statements: Statements, universe: Universe, calls: Calls | None) -> Grammar:
    lowering = universe.lowering().for_grammar(statements, calls.primitives if calls else {})
    _check_definitions(statements, lowering)
    members_of = partial(
        expand, lowering=lowering, evaluator=Evaluator(universe), may_be_empty=universe.shapes_rules
    )
    drafts: dict[str, _Draft] = {}
    for depth, layer in enumerate(statements.layers):
        _apply_layer(layer, depth, len(statements.layers), drafts, members_of)
    if not drafts:
        raise GrammarError(f"{name} has no rules.")
    named = _reachable(drafts)
    if universe.shapes_rules:
        _drop_dead_ends(drafts)
    reachable = _reachable(drafts)
    in_use = {symbol: draft for symbol, draft in drafts.items() if symbol in reachable}
    _refuse_stand_ins(in_use.values())
    _check_sizes(in_use)
    lowering.nonterminal_kinds = dict.fromkeys(drafts, universe.start_kind)
    lowering.nonterminal_kinds = {**lowering.nonterminal_kinds, **_infer_kinds(in_use, lowering)}
    # Undefined names are reported before unreachable nonterminals, since a misspelling causes both.
    lowered = _lower_families(in_use, lowering)
    for symbol, draft in drafts.items():
        with located(draft.section.place):
            # An inherited nonterminal that the extending grammar makes unreachable is dropped silently.
            if symbol not in named and draft.layer == len(statements.layers) - 1:
                raise GrammarError(f"{symbol} is unreachable from the start, {next(iter(drafts))}")
    nonterminals, rules = _assemble(in_use, lowered, statements.settings["prior"])
    limit = int(statements.settings["max_nodes"]), statements.is_limit_firm
    grammar = Grammar(
        name, universe.seen_by(rules), nonterminals, rules, statements.definitions, *limit, calls
    )
    checks.check_grammar(grammar)
    own_places = {
        family.place for section in statements.layers[-1].sections.values() for family in section.families
    }
    grammar.universe.check_rules(rules, own_places)
    return grammar


def _check_definitions(statements: Statements, lowering: Lowering) -> None:
    """Check the names in every definition, used or not, so that a mistake is reported on its own line."""
    for name, (parameters, body) in statements.definitions.items():
        with located(statements.definition_places[name]):
            if name in statements.nonterminals:
                raise GrammarError(f"{name} is both a nonterminal and a definition")
            for word in syntax.names(body, ("name", "call")):
                if word in statements.nonterminals and word not in parameters:
                    raise GrammarError(f"the definition of {name} uses {word}; pass it as an argument")
                if word not in parameters and not lowering.knows(word):
                    raise lowering.not_defined(word)


def _drop_dead_ends(drafts: dict[str, _Draft]) -> None:
    """Drop the rules that lead to a nonterminal for which the data give no rule."""
    while doomed := [
        (draft, name)
        for draft in drafts.values()
        for name, member in draft.members.items()
        if any(
            symbol in drafts and drafts[symbol].section.families and not drafts[symbol].members
            for symbol in _names(member)
        )
    ]:
        for draft, name in doomed:
            del draft.members[name]


def _apply_layer(
    layer: Layer, depth: int, layers: int, drafts: dict[str, _Draft], members_of: _Expansion
) -> None:
    for drop in layer.drops:
        _drop(drop, drafts)
    for section in layer.sections.values():
        draft = drafts.setdefault(section.name, _Draft(section, depth))
        draft.section = replace(section, shape=section.shape or draft.section.shape)
        draft.layer = depth
        named_here: set[str] = set()
        for family in section.families:
            hint = "; a family's name needs its indices, as in name_{n}" if family.indices else ""
            with located(family.place):
                for member in _members(family, members_of, is_inherited=depth < layers - 1):
                    if member.name in named_here:
                        raise GrammarError(f"{section.name} has two rules named {member.name}{hint}")
                    named_here.add(member.name)
                    draft.members[member.name] = member
                # This only stops a hopeless grammar early. Inherited rules may yet fall out of use.
                if sum(len(other.members) for other in drafts.values()) > MAX_RULES * layers:
                    raise GrammarError(_TOO_MANY_RULES)


def _members(family: Family, members_of: _Expansion, is_inherited: bool) -> list[Member]:
    """A new domain may make an inherited family too large or empty. That matters only if it stays in use."""
    try:
        return members_of(family)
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
    fitted = 0
    rules = 0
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
        known = replace(lowering, nonterminal_kinds={**lowering.nonterminal_kinds, **kinds})
        with located(member.family.place):
            kinds[symbol] = _lower_body(member, known)[0].kind
    return kinds


def _lower_families(drafts: dict[str, _Draft], lowering: Lowering) -> _Lowered:
    lowered: _Lowered = {}
    expansion = 0
    for symbol, draft in drafts.items():
        noun = noun_for(lowering.nonterminal_kinds[symbol])
        for first, *others in draft.families():
            with located(first.family.place):
                operation, children = _lower_body(first, lowering)
                lowered[id(first.family)] = operation, children
                if noun_for(operation.kind) != noun:
                    raise GrammarError(f"{symbol} stands for a {noun}, but {first.name} does not give one")
                expansion += lowering.expansion * (1 + len(others))
                if expansion > MAX_TOTAL_EXPANSION:
                    raise GrammarError(f"the rules have more than {MAX_TOTAL_EXPANSION:,} operations in all")
    return lowered


def _lower_body(member: Member, lowering: Lowering) -> tuple[Operation, tuple[str, ...]]:
    lowering.children = []
    lowering.expansion = 0
    body = lowering.lower(member.family.body, {name: Operation(INDEX, name) for name in member.indices})
    return lowering.finished(body), tuple(lowering.children)


def _assemble(
    drafts: dict[str, _Draft], lowered: _Lowered, default_shape: float
) -> tuple[dict[str, Nonterminal], tuple[Rule, ...]]:
    nonterminals: dict[str, Nonterminal] = {}
    rules: list[Rule] = []
    truths = _always_truths(drafts, lowered)
    for symbol, draft in drafts.items():
        first = len(rules)
        for name, weight, indices, family, _ in draft.members.values():
            operation, children = lowered[id(family)]
            rules.append(Rule(symbol, name, weight, children, operation, family.body, indices, family.place))
        kind = SET if rules[first].operation.kind == SET else TRUTH if symbol in truths else VALUE
        shape = (draft.section.shape or default_shape) if draft.section.fitted else None
        nonterminals[symbol] = Nonterminal(symbol, kind, shape, range(first, len(rules)), draft.section.place)
    return nonterminals, tuple(rules)


def _always_truths(drafts: dict[str, _Draft], lowered: _Lowered) -> set[str]:
    """Return the nonterminals of which every rule gives a truth, or passes on one of these."""
    bodies = {
        name: [lowered[id(family[0].family)] for family in draft.families()] for name, draft in drafts.items()
    }
    truths = set(drafts)
    for _ in drafts:
        truths = {
            name
            for name in truths
            if all(
                children[body.value] in truths if body.form == CHILD else body.kind == TRUTH
                for body, children in bodies[name]
            )
        }
    return truths
