"""What a grammar of functions can say: its input columns, and the primitives for lists and text."""

from dataclasses import dataclass
from typing import Any

from lotfit.errors import GrammarError
from lotfit.model.language.arithmetic import built_in, by_name
from lotfit.model.language.lowering import Lowering, constant, variable
from lotfit.model.language.operations import CONSTANT, Operation
from lotfit.model.sequences import Feature
from lotfit.model.values import Value, written
from lotfit.text import listed

MAX_LENGTH = 1000


def _range(first: Any, last: Any) -> Value:
    return tuple(range(first, last + 1)) if last - first < MAX_LENGTH else None


def _element(items: Any, place: Any) -> Value:
    return items[place - 1] if 1 <= place <= len(items) else None


def _like(items: Any, elements: list) -> Value:
    """Return text for text, and a list for a list."""
    return "".join(elements) if isinstance(items, str) else tuple(elements)


LISTS = by_name(
    built_in("range", _range),
    built_in("length", len),
    built_in("element", _element),
    built_in("first", lambda items: _element(items, 1)),
    built_in("last", lambda items: _element(items, len(items))),
    built_in("take", lambda items, count: items[:count] if count >= 0 else None),
    built_in("drop", lambda items, count: items[count:] if count >= 0 else None),
    built_in("reverse", lambda items: items[::-1]),
    built_in("sort", lambda items: _like(items, sorted(items))),
    built_in("sum", sum, 1),
    built_in("count", lambda items, item: items.count(item)),
)


@dataclass
class FunctionLowering(Lowering):
    features: tuple[Feature, ...] = ()
    choices: tuple[Value, ...] = ()

    def words(self) -> dict[str, Operation]:
        columns = {name: variable(name) for name, _, _ in self.features}
        return {"choices": constant(self.choices), "inputs": constant(tuple(columns)), **columns}

    def call(self, name: str, arguments: list[Operation]) -> Operation:
        """input("arm length") reads a column by its name, which may be an index."""
        if name != "input" or len(arguments) != 1 or name in self.definitions or name in self.own:
            return super().call(name, arguments)
        names = tuple(feature.name for feature in self.features)
        if arguments[0].form == CONSTANT and arguments[0].value not in names:
            raise self.not_defined(str(arguments[0].value))
        return self.use(_INPUT, *arguments, constant(names), *map(variable, names))

    def listed(self, items: list[Operation]) -> Operation:
        return self.use(_LIST, *items)

    def not_defined(self, name: str) -> GrammarError:
        inputs = listed(feature.name for feature in self.features)
        return GrammarError(f"the inputs are {inputs}, and {super().not_defined(name)}")


def _input(name: Value, names: tuple, *values: Value) -> Value:
    if name not in names:
        raise GrammarError(f"the inputs are {listed(names)}, and there is none named {written(name)[:60]}")
    return values[names.index(name)]


_INPUT = built_in("input", _input, None)
# Unlike the list after 'for' or 'in', this one is undefined if any of its items is.
_LIST = built_in("list", lambda *items: items, None)
