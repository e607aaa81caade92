"""The names that users give to datasets and jobs."""

import re
from itertools import count
from typing import Literal

from lotfit.errors import InputError
from lotfit.store.database import Connection

MAX_NAME_LENGTH = 200

# What has been replaced keeps so much of its name, and then its algorithm version.
_KEPT_LENGTH = 190
_RETIRED = re.compile(r"(.+)@v\d+(?:-\d+)?")


def is_valid(name: object) -> bool:
    return (
        isinstance(name, str)
        and 0 < len(name) <= MAX_NAME_LENGTH
        and name.isprintable()
        and name == name.strip()
    )


def check_name(name: str) -> None:
    if not is_valid(name):
        raise InputError(
            f"{str(name)[:60]!r} cannot be a name. Use 1 to {MAX_NAME_LENGTH} printable characters, "
            "with no space at either end."
        )


def retire(
    connection: Connection, table: Literal["request", "dataset"], stored_id: int, name: str, version: int
) -> str:
    """Give a job or a dataset a name such as NAME@v1, so that a fresh one can have its own. Return that."""
    stem = f"{name[:_KEPT_LENGTH]}@v{version}"
    retired = stem
    numbers = count(2)
    while connection.execute(f"SELECT FROM lotfit_private.{table} WHERE name = %s", [retired]).rowcount:
        retired = f"{stem}-{next(numbers)}"
    connection.execute(f"SELECT lotfit_private.rename_{table}(%s, %s)", [stored_id, retired])
    return retired


def is_retired(name: str | None) -> bool:
    return name is not None and _RETIRED.fullmatch(name) is not None


def was_replaced(then: str | list[str] | None, now: str | list[str] | None) -> bool:
    """Whether `then` is the retired name of `now`. Lists may have some such pairs, and otherwise agree."""
    if isinstance(then, list) and isinstance(now, list):
        changed = [pair for pair in zip(then, now, strict=False) if pair[0] != pair[1]]
        return len(then) == len(now) and bool(changed) and all(was_replaced(*pair) for pair in changed)
    retired = _RETIRED.fullmatch(then) if isinstance(then, str) else None
    return retired is not None and isinstance(now, str) and retired[1] == now[:_KEPT_LENGTH]
