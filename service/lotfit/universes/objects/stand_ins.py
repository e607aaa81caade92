"""The features with which to check and try a grammar of objects that has no dataset yet."""

from collections.abc import Iterator

from lotfit.errors import GrammarError
from lotfit.model.language.statements import Family, Statements
from lotfit.model.language.syntax import Expression, without_brackets
from lotfit.model.limits import MAX_FEATURES
from lotfit.model.sequences import Feature
from lotfit.text import as_number, natural_key
from lotfit.universes.objects.experiment import USUAL_FEATURES
from lotfit.universes.objects.language import feature_read


def stand_in_features(statements: Statements) -> tuple[Feature, ...]:
    """They are the usual three, unless the grammar names features or values beyond those."""
    named: dict[str, set[str]] = {}
    for family in statements.families():
        for feature, value in _mentions(family):
            named.setdefault(feature, set()).update(filter(None, [value]))
    usual = {feature.name: feature for feature in USUAL_FEATURES}
    if all(name in usual and values <= set(usual[name].values) for name, values in named.items()):
        return USUAL_FEATURES
    if len(named) > MAX_FEATURES:
        raise GrammarError(f"The grammar names more than {MAX_FEATURES} features, which is the limit.")
    return tuple(_stand_in(name, values) for name, values in named.items())


def _stand_in(name: str, named: set[str]) -> Feature:
    ordered = all(as_number(text) == as_number(text) for text in named)
    values = {f"{as_number(text):.15g}" for text in named} if ordered else named
    values |= set() if len(values) > 1 else {"1", "2"} if ordered else {"other"}
    return Feature(name, tuple(sorted(values, key=as_number if ordered else natural_key)), ordered)


def _plain_value(expression: Expression) -> str | None:
    if expression[:2] == ("prefix", "-") and expression.parts[0].form == "number":
        return f"-{expression.parts[0].word}"
    return expression.word if expression.form in ("name", "number", "text") else None


def _mentions(family: Family) -> Iterator[tuple[str, str | None]]:
    """Yield each feature that the line names, with any value that it is compared with."""
    lists = {
        name: list(map(_plain_value, given.parts)) * (given.form == "literal")
        for name, given in family.indices
    }
    for _, given in family.indices:
        if given[:2] == ("call", "values") and given.parts[0].word not in lists:
            yield given.parts[0].word, None
    pending = [family.body]
    for expression in pending:
        pending += expression.parts
        sides = list(map(without_brackets, expression.parts)) if expression.form == "chain" else [expression]
        words = filter(None, map(_plain_value, sides))
        values = [value for word in words for value in lists.get(word, [word])]
        for name, _ in filter(None, map(feature_read, sides)):
            for feature in lists.get(name, [name]):
                yield from ((str(feature), value) for value in [None, *values])
