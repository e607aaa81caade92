"""Find a file's header row, which may have title lines above it."""

from collections.abc import Iterable, Sequence

from lotfit.errors import InputError
from lotfit.reading.limits import check_shape
from lotfit.reading.roles import Roles
from lotfit.reading.sheet import Batch, Sheet, collect_rows


def likeliest_header(candidates: Sequence[list[str]], roles: Roles) -> int:
    """Return the index of the first candidate row that names every needed role.

    Failing that, it is the first of those that name the most roles, and that are not as sparse as a title.
    A single name proves nothing, since a value may be "probe" or "trial".
    """
    for index, cells in enumerate(candidates):
        if roles.suffice(cells):
            return index
    filled = [sum(map(bool, cells)) for cells in candidates]
    scores = [
        (max(roles.count_known(cells), 1), 2 * count > max(filled))
        for cells, count in zip(candidates, filled, strict=True)
    ]
    return scores.index(max(scores))


def read_under_header(
    name: str, unit: str, top: Sequence[list[str]], batches: Iterable[Batch], roles: Roles
) -> Sheet:
    """Gather the rows under the last of `top`. Roles are assigned later, with the rows at hand."""
    _check_header(name, unit, top, roles)
    try:
        return collect_rows(name, unit, top, batches, roles.items)
    except InputError:
        # If this is not the header at all, that explains the fault in the rows.
        roles.check(name, top[-1])
        raise


def _check_header(name: str, unit: str, rows: Sequence[list[str]], roles: Roles) -> None:
    """Check that the last of `rows` is a usable header, and that no row above it looks like data."""
    *title, headers = rows
    if not any(map(str.strip, headers)):
        raise InputError(f"{name} is empty.")
    check_shape(name, 0, len(headers), roles.items)
    found = roles.candidates(headers)
    numeric = [found[role][0] for role in ("examples", "target") if role in found and roles.suffice(headers)]
    for number, cells in enumerate(title, 1):
        if len(cells) == len(headers) and numeric and all(_has_digit(cells[at]) for at in numeric):
            raise InputError(
                f"{name}, {unit} {number} looks like data, but the header is below it in {unit} "
                f"{len(rows)}. Move the header up, or delete what is above it."
            )


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
