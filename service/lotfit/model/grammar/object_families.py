"""Expand a family of rules over the features of objects and their values, by writing each into the rule."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from lotfit.errors import GrammarError
from lotfit.model.grammar import syntax
from lotfit.model.grammar.families import MAX_RULES, Member, expand
from lotfit.model.grammar.lowering import Lowering
from lotfit.model.grammar.object_lowering import feature_read, find_feature, plain_value, without_brackets
from lotfit.model.grammar.statements import Family, Statements
from lotfit.model.grammar.syntax import Expression
from lotfit.model.grammar.truths import COMPARISONS
from lotfit.model.limits import MAX_FEATURES, MAX_KINDS
from lotfit.model.sequences import Feature
from lotfit.model.universe.rule_learning import USUAL_FEATURES
from lotfit.text import as_number, natural_key

Bound = Mapping[str, str]


def expand_over_features(family: Family, features: tuple[Feature, ...], lowering: Lowering) -> list[Member]:
    """The family may have no rules, as one over `ordered_features` has if no feature is ordered."""
    names = [name for name, _ in family.indices]
    if len(set(names)) < len(names) or {"x", "y"} & set(names):
        raise GrammarError("the indices need distinct names, other than x and y")
    if strange := set(re.findall(r"\{(\w+)\}", family.name or "")) - set(names):
        raise GrammarError(f"the name {family.name} uses {min(strange)}, which is not one of its indices")
    if family.weight and set(names) & set(syntax.names(family.weight)):
        raise GrammarError("in a grammar of objects, a weight cannot depend on an index")
    single = family._replace(name="weighed", indices=(), condition=None)
    (weighed,) = expand(single, Lowering(lowering.domain, lowering.ceiling, {}))
    rows: list[Bound] = [{}]
    for name, values in family.indices:
        rows = [{**row, name: value} for row in rows for value in _values(values, row, features)]
        if len(rows) > MAX_RULES:
            raise GrammarError(f"the family has more than {MAX_RULES:,} rules")
    chosen = [row for row in rows if not family.condition or _holds(family.condition, row)]
    return [_member(family, row, weighed.weight) for row in chosen]


def _member(family: Family, row: Bound, weight: float) -> Member:
    body = _written_in(family.body, row)
    name = re.sub(r"\{(\w+)\}", lambda slot: row[slot[1]], family.name or "")
    return Member(name or syntax.write(body, lambda word, _: word), weight, {}, family._replace(body=body))


def _values(given: Expression, row: Bound, features: tuple[Feature, ...]) -> Sequence[str]:
    words = [
        row.get(each.word, each.word) if each.form == "name" else plain_value(each) for each in given.parts
    ]
    match given.form, given.word:
        case "name", "features" | "ordered_features":
            return [each.name for each in features if each.ordered or given.word == "features"]
        case "call", "values" if len(words) == 1 and words[0] is not None:
            return features[find_feature(features, words[0])].values
        case "literal", _ if None not in words:
            return list(map(str, words))
    raise GrammarError(
        "an index runs over features, ordered_features, values(f), or a list such as {red, blue}"
    )


def _holds(condition: Expression, row: Bound) -> bool:
    form, word, parts, _ = without_brackets(condition)
    if form == "infix" and word in ("and", "or"):
        return (all if word == "and" else any)(_holds(each, row) for each in parts)
    sides = [plain_value(_written_in(each, row)) for each in parts]
    if form != "chain" or len(sides) != 2 or None in sides:
        raise GrammarError("a family's condition compares indices and values, as in 'if f != color'")
    numbers = [as_number(str(each)) for each in sides]
    return COMPARISONS[word](*(numbers if sum(numbers) == sum(numbers) else sides))


def _written_in(expression: Expression, row: Bound) -> Expression:
    if expression.form in ("name", "call") and expression.word in row:
        form = "text" if expression.form == "name" else "feature"
        return expression._replace(form=form, word=row[expression.word])
    return expression._replace(parts=tuple(_written_in(each, row) for each in expression.parts))


def stand_in_features(statements: Statements) -> tuple[Feature, ...]:
    """Return features with which to check and try a grammar that has no dataset yet.

    They are the usual three, unless the grammar names features or values beyond those.
    """
    families = [
        each for layer in statements.layers for part in layer.sections.values() for each in part.families
    ]
    families += [Family("", None, body, None, (), None) for _, body in statements.definitions.values()]
    named: dict[str, set[str]] = {}
    for family in families:
        for feature, value in _mentions(family):
            named.setdefault(feature, set()).update(filter(None, [value]))
    usual = {each.name: each for each in USUAL_FEATURES}
    if all(name in usual and values <= set(usual[name].values) for name, values in named.items()):
        return USUAL_FEATURES
    if len(named) > MAX_FEATURES:
        raise GrammarError(f"The grammar names more than {MAX_FEATURES} features, which is the limit.")
    features = tuple(_stand_in(name, values) for name, values in named.items())
    if math.prod(len(each.values) for each in features) > MAX_KINDS:
        raise GrammarError(f"The grammar's features have more than {MAX_KINDS:,} combinations of values.")
    return features


def _stand_in(name: str, named: set[str]) -> Feature:
    ordered = all(as_number(each) == as_number(each) for each in named)
    values = {f"{as_number(each):.15g}" for each in named} if ordered else named
    values |= set() if len(values) > 1 else {"1", "2"} if ordered else {"other"}
    return Feature(name, tuple(sorted(values, key=as_number if ordered else natural_key)), ordered)


def _mentions(family: Family) -> Iterator[tuple[str, str | None]]:
    """Yield each feature that the line names, with any value that it is compared with."""
    lists = {
        name: [plain_value(each) for each in given.parts] if given.form == "literal" else []
        for name, given in family.indices
    }
    for _, given in family.indices:
        if given[:2] == ("call", "values") and given.parts[0].word not in lists:
            yield given.parts[0].word, None
    pending = [family.body]
    for expression in pending:
        pending += expression.parts
        sides = list(map(without_brackets, expression.parts)) if expression.form == "chain" else []
        words = [plain_value(each) for each in sides]
        values = [value for word in words if word is not None for value in lists.get(word, [word])]
        for name, _ in filter(None, map(feature_read, sides)):
            for feature in lists.get(name, [name]):
                yield from ((str(feature), value) for value in [None, *values])
