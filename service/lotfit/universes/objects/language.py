"""What a grammar of objects can say: the features of the object x, and quantifiers over its scene."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.language.arithmetic import built_in, by_name
from lotfit.model.language.evaluation import Evaluator
from lotfit.model.language.lowering import Lowering, Scope, constant, variable
from lotfit.model.language.operations import (
    CHILD,
    CONSTANT,
    INDEX,
    TRUTH,
    VALUE,
    VARIABLE,
    Operation,
    Primitive,
    Rule,
    families_of,
    nonterminals_using,
)
from lotfit.model.language.statements import located
from lotfit.model.language.syntax import Expression, without_brackets
from lotfit.model.sequences import Feature
from lotfit.model.values import Value, whole_if_possible, written
from lotfit.text import as_number, listed, quoted

# Variables that no grammar can name.
IS_PRESENT = "is present"
SCENE = "the scene"
_EXTREMES: dict[str, Callable] = {"max": max, "min": min}


def as_value(text: str) -> Value:
    """Text that is a number, as numbers are written, is that number."""
    number = whole_if_possible(as_number(text))
    return number if number == number and written(number) == text else text


def values_of(feature: Feature) -> list[Value]:
    return feature.typed_values if feature.ordered else list(map(as_value, feature.values))


def feature_read(expression: Expression) -> tuple[str, str] | None:
    """Return the feature and the source of a reading such as color(x) or max(size), or None if it is none."""
    form, word, parts, _ = expression
    if form != "call" or len(parts) != 1:
        return None
    if parts[0][:2] in (("name", "x"), ("name", "y")):
        return word, parts[0].word
    return (parts[0].word, word) if word in _EXTREMES and parts[0].form in ("name", "text") else None


def _quantify(demand: str, first: int, evaluator: Evaluator, condition: np.ndarray) -> np.ndarray:
    """Count the partners from the `first`, which is 1 to leave out the object itself."""
    present = evaluator.bits(evaluator.evaluate(variable(IS_PRESENT)))
    found = evaluator.bits(condition)
    found = (~found if demand == "all" else found) & present
    once, twice = np.zeros((2, *found[:, :1].shape), np.uint64)
    for partner in range(first, present.shape[1]):
        twice |= once & found[:, [partner]]
        once |= found[:, [partner]]
    return {"some": once, "all": ~once, "one": once & ~twice}[demand]


_QUANTIFIERS = by_name(
    *(
        Primitive(
            name,
            (VALUE,),
            TRUTH,
            on_arrays=partial(_quantify, name.partition("_")[0], "_" in name),
            binds="y",
        )
        for name in ("some", "all", "one", "some_other", "all_others", "one_other")
    )
)


class _Features:
    """The primitives that read features. They refuse a feature, a value or an order that the data lack."""

    def __init__(self, features: tuple[Feature, ...]) -> None:
        self.features = features
        self._position = {feature.name: at for at, feature in enumerate(features)}
        self.values = built_in("values", lambda name: tuple(values_of(features[self._find(name)])))
        self.read = built_in("read", lambda name, values: values[self._find(name)])
        self.extreme = built_in("extreme", self._extreme)
        self.ordered = built_in("ordered", self._ordered)
        self.known = built_in("known", self._known)

    def has(self, name: str, text: str) -> bool:
        return name in self._position and text in self.features[self._position[name]].values

    def _find(self, name: Value) -> int:
        if (at := self._position.get(written(name))) is None:
            raise GrammarError(
                f"the objects have no feature {quoted(written(name))}; they have {listed(self._position)}"
            )
        return at

    def _ordered(self, name: str) -> str:
        if not self.features[self._find(name)].ordered:
            raise GrammarError(f"the values of {quoted(name)} are not numbers, so they have no order")
        return name

    def _extreme(self, name: str, end: str, scene: tuple) -> Value:
        at = self._find(self._ordered(name))
        return _EXTREMES[end](values[at] for values in scene)

    def _known(self, name: str, value: Value) -> Value:
        feature = self.features[self._find(name)]
        if value not in values_of(feature):
            raise GrammarError(
                f"{quoted(name)} is never {quoted(written(value))}; its values are {listed(feature.values)}"
            )
        return value


@dataclass
class ObjectLowering(Lowering):
    """A word that names nothing else is text, as red is in `color(x) == red`."""

    features: _Features = _Features(())  # noqa: RUF009

    def words(self) -> dict[str, Operation]:
        if not self.is_real:
            return {"true": self.apply("holds", constant(1)), "false": self.apply("holds", constant(0))}
        features = self.features.features
        ordered = tuple(feature.name for feature in features if feature.ordered)
        return {
            "features": constant(tuple(feature.name for feature in features)),
            "ordered_features": constant(ordered),
        }

    def knows(self, name: str) -> bool:
        return True

    def lower(self, expression: Expression, scope: Scope) -> Operation:
        if not self.is_real and (read := feature_read(expression)):
            feature = scope.get(read[0]) or constant(read[0])
            if read[1] in _EXTREMES:
                return self.use(self.features.extreme, feature, constant(read[1]), variable(SCENE))
            return self.use(self.features.read, feature, variable(read[1]))
        if expression.form == "chain":
            expression = expression._replace(parts=tuple(self._sides(expression.parts, scope)))
        return (
            constant(as_value(expression.word))
            if expression.form == "text"
            else super().lower(expression, scope)
        )

    def name(self, name: str) -> Operation:
        meanings = self.nonterminal_kinds, self.definitions, self.own, self.words()
        return super().name(name) if any(name in known for known in meanings) else constant(name)

    def number(self, text: str) -> Operation:
        return constant(whole_if_possible(float(text)))

    def call(self, name: str, arguments: list[Operation]) -> Operation:
        if name == "values" and self.is_real:
            return self.use(self.features.values, *arguments)
        return super().call(name, arguments)

    def compare(self, sign: str, left: Operation, right: Operation) -> Operation:
        sides = [self._checked(sign, side, other) for side, other in ((left, right), (right, left))]
        return self.apply("holds", super().compare(sign, *sides))

    def use(self, primitive: Primitive, *arguments: Operation) -> Operation:
        if primitive.gives == TRUTH and primitive.name != "holds" and not self.is_real:
            for argument in arguments:
                self.require_condition(argument)
        return super().use(primitive, *arguments)

    def finished(self, body: Operation) -> Operation:
        if body.form == CONSTANT and isinstance(body.value, str) and not self._is_a_value(body.value):
            raise self.not_defined(body.value)
        return body

    def require_condition(self, operation: Operation) -> None:
        if operation.form == CONSTANT and isinstance(operation.value, str):
            raise self.not_defined(operation.value)
        if operation.name in ("read", "extreme", "plus", "minus", "times"):
            raise GrammarError("a feature or a sum is a value; compare it, as in color(x) == red")

    def _is_a_value(self, text: str) -> bool:
        return any(text in feature.values for feature in self.features.features)

    def _sides(self, parts: Sequence[Expression], scope: Scope) -> list[Expression]:
        """Beside a feature, a word that is one of its values means that, whatever else it names."""
        sides = list(map(without_brackets, parts))
        names = [read[0] for read in map(feature_read, sides) if read]
        if any(name in scope for name in names):
            names = [feature.name for feature in self.features.features]
        return [
            side._replace(form="text")
            if side.form in ("name", "number")
            and side.word not in scope
            and any(self.features.has(name, side.word) for name in names)
            else side
            for side in sides
        ]

    def _checked(self, sign: str, side: Operation, other: Operation) -> Operation:
        if sign in ("==", "!="):
            is_value = other.name == "read" and side.form in (CONSTANT, INDEX)
            return self.use(self.features.known, other.arguments[0], side) if is_value else side
        if side.name == "read":
            return self.use(side.value, self.use(self.features.ordered, side.arguments[0]), side.arguments[1])
        return side


def object_lowering(features: tuple[Feature, ...]) -> ObjectLowering:
    return ObjectLowering(_QUANTIFIERS, features=_Features(features))


def looks_at_scenes(rules: Sequence[Rule]) -> bool:
    steps = [step for family in families_of(rules) for step in family[0].operation.steps()]
    return any(step.name in _QUANTIFIERS or step.form == VARIABLE and step.value != "x" for step in steps)


def check_rules(universe: Any, rules: Sequence[Rule]) -> None:
    start = rules[0].nonterminal
    if start in nonterminals_using("y", rules):
        raise GrammarError(
            f"{rules[0].place}: a tree may speak of y outside a quantifier, such as some(...)."
        )
    evaluator = Evaluator(universe)
    for family in families_of(rules):
        rule = family[0]
        with located(rule.place):
            # The features' names and values are checked by reading them. A researcher's primitives wait.
            for step in rule.operation.steps():
                if step.name in ("read", "extreme", "known"):
                    for _ in evaluator.for_family(step, family):
                        pass
            if rule.nonterminal == start and rule.operation.form != CHILD:
                universe.lowering().require_condition(rule.operation)
