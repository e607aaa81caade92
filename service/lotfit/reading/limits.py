"""How much one import may hold."""

from lotfit.errors import InputError

MAX_ROWS = 10_000_000
MAX_COLUMNS = 500
MAX_VALUES = 200_000_000
MAX_BYTES = 1_000_000_000
MAX_EXAMPLE_SETS = 20_000
MAX_ID_LENGTH = 200
MAX_COUNT = 2**31 - 1
MAX_TITLE_LINES = 50
MAX_ITEMS = 30_000
MAX_DESIGN_ROWS = 200_000
MAX_DESIGN_SETS = 3000
MAX_JSON_DEPTH = 20
MAX_FIELD_LENGTH = 131_072


def check_limit(name: str, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise InputError(f"{name} has more than {limit:,} {unit}, which is the limit.")


def check_shape(name: str, rows: int, columns: int, items: int = 0) -> None:
    """A wide file may have a further column for each of its `items`, since those become rows."""
    check_limit(name, rows, MAX_ROWS, "rows")
    check_limit(name, columns - items, MAX_COLUMNS, "columns besides those that --items names")
    check_limit(name, rows * columns, MAX_VALUES, "values (rows times columns)")


def check_bytes(name: str, size: int) -> None:
    check_limit(name, size, MAX_BYTES, "bytes after decompression")
