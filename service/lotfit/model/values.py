"""The values that inputs, labels, responses and expressions have."""

import json
from typing import Any

# None is undefined, and a tuple is a list. Only weights and the features of objects may be fractions.
Value = int | float | str | tuple | None


def written(value: Value) -> str:
    """Write text as it is, and anything else as JSON, such as [3, 1, 2]."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def spaced_values(values: dict[str, Value]) -> str:
    """Write an input briefly, as in 'blue circle 3'."""
    return " ".join(map(written, values.values()))


def from_json(value: Any) -> Value:
    return tuple(map(from_json, value)) if isinstance(value, list) else value


def whole_if_possible(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number


def written_call(name: str, arguments: tuple[Value, ...]) -> str:
    """Write a call for a message, as in back([0, 1], 3)."""
    call = f"{name}({json.dumps(arguments, ensure_ascii=False)[1:-1]})"
    return call if len(call) <= 200 else f"{call[:196]}...)"
