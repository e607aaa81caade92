"""Trials saved as JSON: an array, one object or array after another, or a field of psiTurk's table."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from lotfit.errors import InputError
from lotfit.reading.limits import MAX_JSON_DEPTH, check_shape
from lotfit.reading.sheet import BATCH_ROWS, Batch, ColumnBuilder, Sheet
from lotfit.text import quoted

# Where a trial stands, as its line and its number among the line's trials, and its values by column.
Record = tuple[tuple[int, int], dict[str, str]]

PSITURK_COLUMNS = ("participant", "trial", "time")

_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[\]{])')
# A script that appends each trial to a file often puts a comma after it.
_NEXT = re.compile(r"[^\s,]")
# Programs wrap the trials in an object under one of these keys, beside what holds for them all.
_WRAPPERS = ("trials", "data")


class _Number(str):
    """A number as it was written, so that a long id keeps all its digits."""


_DECODER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_Number)


def is_json(text: str) -> bool:
    return bool(_START.match(text))


def is_psiturk(cells: list[str]) -> bool:
    """A spreadsheet may have written its two numbers in another way, and added empty columns."""
    has_numbers = all(text[:1].isdigit() for text in cells[1:3])
    return len(cells) >= 4 and has_numbers and is_json(cells[3]) and "{" in cells[3] and not any(cells[4:])


def nested_value(text: str, path: str) -> str:
    """Return a value of the JSON object in a cell. A ValueError reads like those of `values`."""
    try:
        return _flat(_DECODER.decode(text), 1).get(path, "")
    except (ValueError, RecursionError):
        raise ValueError("is not valid JSON") from None


def read_json(name: str, text: str, items: int) -> Sheet:
    return _collect(name, _records(name, text, 1), items)


def read_psiturk(name: str, batches: Iterable[Batch], items: int) -> Sheet:
    """Each row has a participant, a trial number, a time, and whatever JSON the experiment recorded."""

    def records() -> Iterator[Record]:
        for line, cells in (row for batch in batches for row in zip(*batch, strict=True)):
            for place, values in list(_records(name, cells[3], line)) or [((line, 1), {})]:
                own = {f"data.{key}" if key in PSITURK_COLUMNS else key: text for key, text in values.items()}
                yield place, dict(zip(PSITURK_COLUMNS, cells[:3], strict=True)) | own

    sheet = _collect(name, records(), items)
    columns = [replace(column, outer=column.header in PSITURK_COLUMNS) for column in sheet.columns]
    return replace(sheet, columns=columns)


def _records(name: str, text: str, first_line: int) -> Iterator[Record]:
    line = first_line
    counted_to = 0
    number = 0
    try:
        for start, value in _values(text):
            if passed := text.count("\n", counted_to, start):
                line = line + passed
                number = 0
            counted_to = start
            for trial in _trials(value, 1):
                number += 1
                yield (line, number), trial
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {first_line + error.lineno - 1} is not valid JSON at character {error.colno} "
            f"({error.msg.removesuffix(' at')}). The file may have been edited or cut short."
        ) from None
    except RecursionError:
        raise InputError(f"{name} nests JSON more than {MAX_JSON_DEPTH} deep, which is the limit.") from None
    except ValueError as error:
        raise InputError(f"{name}, line {line}: {error}.") from None


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Yield each value with its position. An outermost array is opened, so that it is never held whole."""
    at = 0
    in_array = False
    while found := _NEXT.search(text, at):
        at = found.start()
        if text[at] == ("]" if in_array else "["):
            at = at + 1
            in_array = not in_array
        else:
            value, end = _DECODER.raw_decode(text, at)
            yield at, value
            at = end
    if in_array:
        raise json.JSONDecodeError("an array is not closed", text, len(text.rstrip()))


def _trials(value: Any, depth: int) -> Iterator[dict[str, str]]:
    """A value that is no object has no named column, and so is a row without a response."""
    _check_depth(depth)
    if isinstance(value, list):
        for member in value:
            yield from _trials(member, depth + 1)
    elif not isinstance(value, dict):
        yield {"value": _text(value, depth)}
    elif wrapper := next((key for key in _WRAPPERS if _holds_objects(value.get(key))), None):
        shared = _flat({key: member for key, member in value.items() if key != wrapper}, depth)
        yield from (shared | trial for trial in _trials(value[wrapper], depth + 1))
    else:
        yield _flat(value, depth)


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(member, dict) for member in value)


def _flat(value: dict[str, Any], depth: int) -> dict[str, str]:
    """Name each nested value by its path, as in `survey.age`."""
    _check_depth(depth)
    flat = {key: _text(member, depth + 1) for key, member in value.items() if not isinstance(member, dict)}
    for key, nested in value.items():
        for inner, text in _flat(nested, depth + 1).items() if isinstance(nested, dict) else ():
            if (path := f"{key}.{inner}") in flat:
                raise ValueError(f"two values have the name {quoted(path)}. Rename one")
            flat[path] = text
    return flat


def _text(value: Any, depth: int) -> str:
    return value if isinstance(value, str) else "" if value is None else _written(value, depth)


def _written(value: Any, depth: int) -> str:
    if isinstance(value, list | dict):
        _check_depth(depth)
    if isinstance(value, list):
        return f"[{', '.join(_written(member, depth + 1) for member in value)}]"
    if isinstance(value, dict):
        members = (f"{_written(key, depth)}: {_written(member, depth + 1)}" for key, member in value.items())
        return f"{{{', '.join(members)}}}"
    return value if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)


def _check_depth(depth: int) -> None:
    if depth > MAX_JSON_DEPTH:
        raise RecursionError


def _collect(name: str, records: Iterator[Record], items: int) -> Sheet:
    builders: dict[str, ColumnBuilder] = {}
    places = [np.empty((0, 2), np.int32)]
    size = 0
    while batch := list(islice(records, BATCH_ROWS)):
        new = dict.fromkeys(key for _, values in batch for key in values if key not in builders)
        check_shape(name, size + len(batch), len(builders) + len(new), items)
        for key in new:
            builders[key] = ColumnBuilder(key)
            builders[key].add([""] * size)
        for key, builder in builders.items():
            builder.add([values.get(key, "") for _, values in batch])
        places.append(np.array([place for place, _ in batch], np.int32))
        size += len(batch)
    if not builders:
        raise InputError(f"{name} is JSON, but holds no trials.")
    columns = [builder.build() for builder in builders.values()]
    return Sheet(name, "line", np.concatenate(places), columns, is_json=True)
