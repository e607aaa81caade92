"""What a grammar of functions can say: its input columns, what they hold, and variables over lists."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from lotfit.errors import GrammarError
from lotfit.model.language.arithmetic import built_in
from lotfit.model.language.lowering import Lowering, Scope, constant, variable
from lotfit.model.language.operations import CONSTANT, EACH, Operation, Primitive
from lotfit.model.language.statements import Statements
from lotfit.model.language.syntax import Expression, within
from lotfit.model.sequences import Feature
from lotfit.model.values import Record, Value, value_key, written
from lotfit.text import listed
from lotfit.universes.functions.lists import LISTS, VISITS, visiting

# The words that every grammar has, besides its columns.
WORDS = ("choices", "inputs", "list_inputs", "number_inputs", "features", "ordered_features", "true", "false")


def _variable_of(call: Expression) -> str | None:
    """map(x + 1, items) binds x, and map(n, n + 1, items) binds n."""
    if call.form != "call" or call.word not in VISITS:
        return None
    is_named = len(call.parts) == 3 and call.parts[0].form == "name"
    return call.parts[0].word if is_named else "x"


def bound_names(statements: Statements) -> frozenset[str]:
    calls = (part for family in statements.families() for part in within(family.body))
    return frozenset(filter(None, map(_variable_of, calls)))


def _records(value: Value) -> Iterator[Record]:
    if isinstance(value, Record):
        yield value
    for item in value if isinstance(value, tuple) else ():
        yield from _records(item)


def features_within(columns: tuple[Feature, ...]) -> dict[str, tuple[Value, ...]]:
    """Return the values of each feature of the objects that the columns hold."""
    found: dict[str, set[Value]] = {}
    for column in columns:
        for record in _records(tuple(column.typed_values)):
            for name, value in record.items():
                found.setdefault(name, set()).add(value)
    return {name: tuple(sorted(found[name], key=value_key)) for name in sorted(found)}


@dataclass
class FunctionLowering(Lowering):
    """`features` are those of the objects within the `columns`. A name that is `bound` hides a column."""

    columns: tuple[Feature, ...] = ()
    choices: tuple[Value, ...] = ()
    features: Mapping[str, tuple[Value, ...]] = field(default_factory=dict)
    bound: frozenset[str] = frozenset()

    def for_grammar(self, statements: Statements, own: Mapping[str, Primitive]) -> Self:
        bound = bound_names(statements) if VISITS.keys() - own.keys() else frozenset()
        return replace(super().for_grammar(statements, own), bound=bound)

    def words(self) -> dict[str, Operation]:
        names = [column.name for column in self.columns]
        listing = {
            "choices": self.choices,
            "inputs": names,
            "list_inputs": [
                name for name, values, _ in self.columns if all(text[0] == "[" for text in values)
            ],
            "number_inputs": [name for name, _, ordered in self.columns if ordered],
            "features": self.features,
            "ordered_features": [
                name
                for name, values in self.features.items()
                if all(isinstance(value, int) for value in values)
            ],
        }
        return {
            **{
                value: constant(value)
                for values in self.features.values()
                for value in values
                if isinstance(value, str)
            },
            **{word: constant(tuple(items)) for word, items in listing.items()},
            "true": self.apply("holds", constant(1)),
            "false": self.apply("holds", constant(0)),
            **{name: variable(name) for name in names},
            **{name: variable(EACH + name) for name in self.bound},
        }

    def knows(self, name: str) -> bool:
        return super().knows(name) or name in {*VISITS, *self.features, "input", "values"}

    def lower(self, expression: Expression, scope: Scope) -> Operation:
        form, word, parts, _ = expression
        if form != "call" or word in self.definitions or word in self.own:
            return super().lower(expression, scope)
        if name := _variable_of(expression):
            if len(parts) not in (2, 3) or parts[2:] and parts[0].form != "name":
                raise GrammarError(
                    f"{word} is written {word}(... x ..., LIST), or {word}(y, ... y ..., LIST)"
                )
            inner = {key: value for key, value in scope.items() if key != name}
            return self.use(visiting(word, name), self.lower(parts[-2], inner), self.lower(parts[-1], scope))
        if len(parts) == 1 and (word in scope or word in self.features and word not in self._functions()):
            return self.use(LISTS["feature"], self.lower(parts[0], scope), scope.get(word) or constant(word))
        if word == "values" and len(parts) == 1:
            named = constant(parts[0].word) if parts[0].word in self.features.keys() - scope.keys() else None
            return self.use(_VALUES, named or self.lower(parts[0], scope), constant(Record(self.features)))
        return super().lower(expression, scope)

    def call(self, name: str, arguments: list[Operation]) -> Operation:
        """input("arm length") reads a column by its name, which may be an index."""
        if name != "input" or len(arguments) != 1 or name in self.definitions or name in self.own:
            return super().call(name, arguments)
        names = tuple(column.name for column in self.columns)
        if arguments[0].form == CONSTANT and arguments[0].value not in names:
            raise self.not_defined(str(arguments[0].value))
        return self.use(_INPUT, *arguments, constant(names), *map(variable, names))

    def listed(self, items: list[Operation]) -> Operation:
        return self.use(_LIST, *items)

    def not_defined(self, name: str) -> GrammarError:
        inputs = listed(column.name for column in self.columns)
        return GrammarError(f"the inputs are {inputs}, and {super().not_defined(name)}")


def _input(name: Value, names: tuple, *values: Value) -> Value:
    if name not in names:
        raise GrammarError(f"the inputs are {listed(names)}, and there is none named {written(name)[:60]}")
    return values[names.index(name)]


_INPUT = built_in("input", _input, None)
_VALUES = built_in("values", lambda name, features: features.get(name))
# Unlike the list after 'for' or 'in', this one is undefined if any of its items is.
_LIST = built_in("list", lambda *items: items, None)
