"""The names that users give to datasets and jobs."""

from lotfit.errors import InputError

MAX_NAME_LENGTH = 200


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
