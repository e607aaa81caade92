"""The primitives for lists and text, and for the objects that a list may hold."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import groupby
from typing import Any

from lotfit.model.language.arithmetic import built_in, by_name, holds
from lotfit.model.language.operations import EACH, TRUTH, VALUE, Primitive
from lotfit.model.values import Value

MAX_LENGTH = 1000


def _range(first: Any, last: Any) -> Value:
    return tuple(range(first, last + 1)) if last - first < MAX_LENGTH else None


def _element(items: Any, place: Any) -> Value:
    return items[place - 1] if 1 <= place <= len(items) else None


def _like(items: Any, elements: list) -> Value:
    """Return text for text, and a list for a list."""
    return "".join(elements) if isinstance(items, str) else tuple(elements)


def _commonest(items: Any) -> Value:
    """It is undefined on a tie."""
    ranked = [*Counter(items).most_common(2), (None, 0), (None, 0)]
    return ranked[0][0] if ranked[0][1] > ranked[1][1] else None


LISTS = by_name(
    built_in("range", _range),
    built_in("length", len),
    built_in("element", _element),
    built_in("back", lambda items, steps: _element(items, len(items) + 1 - steps)),
    built_in("first", lambda items: _element(items, 1)),
    built_in("last", lambda items: _element(items, len(items))),
    built_in("take", lambda items, count: items[:count] if count >= 0 else None),
    built_in("drop", lambda items, count: items[count:] if count >= 0 else None),
    built_in("reverse", lambda items: items[::-1]),
    built_in("sort", lambda items: _like(items, sorted(items))),
    built_in("unique", lambda items: _like(items, list(dict.fromkeys(items)))),
    built_in("repeat", lambda item, count: (item,) * count if 0 <= count <= MAX_LENGTH else None),
    built_in("runs", lambda items: tuple(_like(items, list(run)) for _, run in groupby(items))),
    built_in("sum", sum, 1),
    built_in("largest", lambda items: max(items, default=None)),
    built_in("smallest", lambda items: min(items, default=None)),
    built_in("commonest", _commonest),
    built_in("feature", lambda thing, name: thing.get(name)),
)

# Each takes what its body gave for each item of a list, and that list.
VISITS: dict[str, Callable[[tuple, Any], Any]] = {
    "map": lambda results, items: None if None in results else results,
    "filter": lambda results, items: _like(
        items, [item for item, result in zip(items, results, strict=True) if holds(result)]
    ),
    "count": lambda results, items: sum(map(holds, results)),
    "some": lambda results, items: any(map(holds, results)),
    "all": lambda results, items: all(map(holds, results)),
    "one": lambda results, items: sum(map(holds, results)) == 1,
}


@cache
def visiting(name: str, variable: str) -> Primitive:
    """Return one of `VISITS`, as it binds this variable."""

    def visit(results: tuple, items: Any) -> Value:
        return None if items is None else VISITS[name](results, items)

    gives = TRUTH if name in ("some", "all", "one") else VALUE
    return built_in(name, visit, gives=gives, binds=EACH + variable, visits=True, is_lenient=True)
