"""The extra checks for an import of several files."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from lotfit.errors import InputError
from lotfit.reading.part import Part, holds_trials
from lotfit.reading.sheet import Column, Sheet
from lotfit.text import listed


def with_ids(sheets: Sequence[Sheet], stems: Mapping[str, str], digests: Mapping[str, str]) -> list[Sheet]:
    """If files hold trials but no ids, each is one participant. `stems` and `digests` go by a file's name."""
    first = sheets[0]
    copies = [f"{one} and {other} have the same content" for one, other in _alike(sheets, digests)]
    if any("participant" in sheet.roles for sheet in sheets) or not holds_trials(first):
        if copies:
            raise InputError(f"{copies[0]}, which would count their responses twice.")
        return list(sheets)
    for one, other in _alike(sheets, stems):
        raise InputError(f"{one} and {other} would give the same participant id. Rename one.")
    # Two people can give the same answers, so here a copy is only suspicious.
    for copy in copies:
        first = first.noting(f"{copy}, but count as two participants.")
    first = first.noting(f"Took each participant's id from the file's name: {listed(stems.values(), 3)}.")
    return [
        sheet.with_values("participant", Column.of("the file's name", [stems[sheet.name]] * len(sheet)))
        for sheet in (first, *sheets[1:])
    ]


def check_alike(parts: Sequence[Part]) -> list[str]:
    """Refuse parts with different roles, and return notes of lesser differences."""
    # Columns of negatives that hold none are as good as absent.
    has_negatives = any(shown.negatives for part in parts for shown in part.example_sets)
    unused = set() if has_negatives else {"negatives"}
    for part in parts:
        for role in sorted((part.answered.roles.keys() ^ parts[0].answered.roles.keys()) - unused):
            having, lacking = (part, parts[0]) if role in part.answered.roles else (parts[0], part)
            raise InputError(
                f"{having.sheet.name} has a column for the role {role}, but {lacking.sheet.name} has none. "
                "The files of one dataset, joined or not, need the same roles."
            )
    notes = [f"{part.sheet.name} has no row with a response." for part in parts if not len(part)]
    files = Counter(name for part in parts for name in part.attributes)
    if uneven := [name for name, count in files.items() if count < len(parts)]:
        notes.append(f"Attributes that only some files have, and that the rest lack: {listed(uneven)}.")
    return notes


def _alike(sheets: Sequence[Sheet], keys: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield pairs of names of files that have the same key, ignoring files without responses."""
    seen: dict[str, str] = {}
    for sheet in sheets:
        response = sheet.by_role.get("response")
        has_any = any(response.values) if response else len(sheet)
        if has_any and seen.setdefault(keys[sheet.name], sheet.name) != sheet.name:
            yield seen[keys[sheet.name]], sheet.name
