"""Lower the expressions of a grammar of objects. A nonterminal is a truth about x, and perhaps y."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

from lotfit.errors import GrammarError
from lotfit.model.grammar import syntax
from lotfit.model.grammar.lowering import MAX_OPERATIONS, Lowering, Scope
from lotfit.model.grammar.operations import CHILD, Operation
from lotfit.model.grammar.primitives import SET
from lotfit.model.grammar.syntax import Expression
from lotfit.model.grammar.truths import CONNECTIVES, EXTREMES, QUANTIFIERS, TEST, Reading, Test
from lotfit.model.sequences import Feature
from lotfit.text import as_number, listed, quoted

_CONSTANTS = {"true": "==", "false": "!="}
_ARGUMENTS = {"iff": 2, **dict.fromkeys(QUANTIFIERS, 1)}


def without_brackets(expression: Expression) -> Expression:
    return without_brackets(expression.parts[0]) if expression.form == "group" else expression


def feature_read(expression: Expression) -> tuple[str, str] | None:
    """Return the feature and the source of a reading such as color(x) or max(size), or None if it is none."""
    form, word, parts, _ = expression
    if form not in ("call", "feature") or len(parts) != 1:
        return None
    if parts[0][:2] in (("name", "x"), ("name", "y")):
        return word, parts[0].word
    return (parts[0].word, word) if word in EXTREMES and parts[0].form in ("name", "text") else None


def plain_value(expression: Expression) -> str | None:
    """Return a feature's value as it is written, or None if this is no value."""
    if expression[:2] == ("prefix", "-") and expression.parts[0].form == "number":
        return f"-{expression.parts[0].word}"
    return expression.word if expression.form in ("name", "number", "text") else None


def find_feature(features: tuple[Feature, ...], name: str) -> int:
    names = [each.name for each in features]
    if name not in names:
        raise GrammarError(f"the objects have no feature {quoted(name)}; they have {listed(names)}")
    return names.index(name)


@dataclass
class ObjectLowering(Lowering):
    features: tuple[Feature, ...] = ()

    def lower(self, expression: Expression, scope: Scope) -> Operation:
        self.count_expansion()
        word, parts = expression.word, expression.parts
        match expression.form:
            case "group":
                return self.lower(parts[0], scope)
            case "name" if word in scope:
                return scope[word]
            case "name" if word in self.nonterminal_kinds:
                self.children.append(word)
                return Operation(CHILD, SET, value=len(self.children) - 1)
            case "name" if word in _CONSTANTS:
                return Operation(TEST, SET, value=Test(_CONSTANTS[word], Reading((0,)), Reading((0,))))
            case "chain":
                tests = map(self._test, word.split(), parts, parts[1:])
                return reduce(lambda left, right: self.apply("and", left, right), tests)
            case "infix" | "prefix" if word in CONNECTIVES:
                return self.apply(word, *(self.lower(each, scope) for each in parts))
            case "call" | "feature" if feature_read(expression):
                raise GrammarError(f"{word}({parts[0].word}) is a value; compare it, as in color(x) == red")
            case "call" | "name":
                return self._call(word, [self.lower(each, scope) for each in parts])
        written = syntax.write(expression, lambda name, _: name)
        raise GrammarError(f"{quoted(written)} has no meaning for objects, whose rules are true or false")

    def apply(self, name: str, *arguments: Operation) -> Operation:
        operation = Operation(name, SET, arguments)
        if operation.size() > MAX_OPERATIONS:
            raise GrammarError(f"the rule has more than {MAX_OPERATIONS} operations")
        return operation

    def _call(self, name: str, arguments: list[Operation]) -> Operation:
        if name in self.definitions:
            return self._expand(name, arguments)
        if name not in _ARGUMENTS:
            known = [*self.nonterminal_kinds, *self.definitions, *_ARGUMENTS, *_CONSTANTS]
            close = difflib.get_close_matches(name, known, 1)
            raise GrammarError(f"{name} is not defined" + (f" (did you mean {close[0]}?)" if close else ""))
        if len(arguments) != _ARGUMENTS[name]:
            raise GrammarError(f"{name} takes {_ARGUMENTS[name]} argument(s), but is given {len(arguments)}")
        return self.apply(name, *arguments)

    def _test(self, sign: str, *given: Expression) -> Operation:
        sides = list(map(without_brackets, given))
        read = list(filter(None, map(feature_read, sides)))
        features = [self.features[find_feature(self.features, name)] for name, _ in read]
        if not features or not all(feature_read(each) or plain_value(each) is not None for each in sides):
            raise GrammarError(
                "a comparison is of a feature with a value or a feature, as in color(x) == red"
            )
        unordered = [each for each in features if not each.ordered]
        if unordered and (sign not in ("==", "!=") or any(source in EXTREMES for _, source in read)):
            raise GrammarError(
                f"the values of {quoted(unordered[0].name)} are not numbers, so they have no order"
            )
        texts = sorted({value for each in features for value in each.values})
        scale = {text: at if unordered else as_number(text) for at, text in enumerate(texts)}
        return Operation(
            TEST, SET, value=Test(sign, *(self._reading(each, features[0], scale, sign) for each in sides))
        )

    def _reading(self, side: Expression, compared: Feature, scale: Mapping[str, float], sign: str) -> Reading:
        if read := feature_read(side):
            at = find_feature(self.features, read[0])
            return Reading(tuple(scale[each] for each in self.features[at].values), at, read[1])
        text = str(plain_value(side))
        number = as_number(text) if compared.ordered else scale.get(text, math.nan)
        if math.isnan(number) or sign in ("==", "!=") and number not in scale.values():
            raise GrammarError(
                f"{quoted(compared.name)} is never {quoted(text)}; its values are {listed(compared.values)}"
            )
        return Reading((number,))
