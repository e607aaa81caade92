"""The values that inputs, labels, responses and expressions have."""

import json
from functools import cached_property
from typing import Any

from lotfit.text import natural_key


class Record(dict):
    """An object within a value, with its features by name. Like every value, it never changes."""

    __setitem__ = __delitem__ = pop = popitem = clear = update = setdefault = None  # type: ignore[assignment]

    def __hash__(self) -> int:  # type: ignore[override]
        return self._hash

    def __reduce__(self) -> tuple:
        return Record, (dict(self),)

    @cached_property
    def _hash(self) -> int:
        return hash(frozenset(self.items()))


# None is undefined, and a tuple is a list. Only weights and the features of objects may be fractions.
Value = int | float | str | tuple | Record | None


def written(value: Value) -> str:
    """Write text as it is, and anything else as JSON, such as [3, 1, 2]."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def spaced_values(values: dict[str, Value]) -> str:
    """Write an input briefly, as in 'blue circle 3'."""
    return " ".join(map(_briefly, values.values()))


def _briefly(value: Value) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_briefly, value))}]"
    return spaced_values(value) if isinstance(value, dict) else written(value)


def from_json(value: Any) -> Value:
    if isinstance(value, dict):
        return Record({name: from_json(value[name]) for name in sorted(value)})
    return tuple(map(from_json, value)) if isinstance(value, list) else value


def whole_if_possible(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number


def written_call(name: str, arguments: tuple[Value, ...]) -> str:
    """Write a call for a message, as in back([0, 1], 3)."""
    call = f"{name}({json.dumps(arguments, ensure_ascii=False)[1:-1]})"
    return call if len(call) <= 200 else f"{call[:196]}...)"


def value_key(value: Value) -> tuple:
    """A sort key that puts whole numbers first, and all else in the natural order of its text."""
    return (0, value) if isinstance(value, int) else (1, natural_key(written(value)))
