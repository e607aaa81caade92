"""The extra checks for an import of several files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lotfit.errors import InputError
from lotfit.model.trials import negatives
from lotfit.reading.joining import constant_column
from lotfit.reading.part import Part
from lotfit.reading.values import parse_participant
from lotfit.text import listed, quoted


def reconcile(parts: list[Part], stems: list[str], digests: list[str]) -> tuple[list[Part], list[str]]:
    """Check that the files make one dataset. Return the parts, and notes for the user.

    If the files hold trials but have no participant column, each file is one participant, whose id is the
    file's stem. `digests` are the files' hashes, which reveal copies.
    """
    _check_same_roles(parts)
    notes = [f"{part.name} has no row with a response." for part in parts if not len(part)]
    notes += _uneven_attributes(parts)
    copies = [f"{first} and {second} have the same content" for first, second in _alike(parts, digests)]
    if parts[0].participants is not None or not parts[0].holds_trials:
        if copies:
            raise InputError(f"{copies[0]}, which would count their responses twice.")
        return parts, [*notes, *_shared_participants(parts)]
    # Two people can give the same answers, so here a copy is only suspicious.
    notes += [f"{copy}, but count as two participants." for copy in copies]
    notes.append(f"Took each participant's id from the file's name: {listed(stems, 3)}.")
    return _named_after_files(parts, stems), notes


def _check_same_roles(parts: Sequence[Part]) -> None:
    first = parts[0]
    # Columns of negatives that hold none are as good as absent.
    unused = set() if any(negatives(each) for part in parts for each in part.example_sets) else {"negatives"}
    for part in parts:
        if differing := (part.roles ^ first.roles) - unused:
            role = min(differing)
            having, lacking = (part, first) if role in part.roles else (first, part)
            raise InputError(
                f"{having.name} has a column for the role {role}, but {lacking.name} has none. "
                "The files of one dataset need the same roles."
            )


def _alike(parts: Sequence[Part], keys: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield pairs of names of files that have the same key, ignoring files without responses."""
    seen: dict[str, Part] = {}
    for part, key in zip(parts, keys, strict=True):
        if len(part) and seen.setdefault(key, part) is not part:
            yield seen[key].name, part.name


def _named_after_files(parts: Sequence[Part], stems: Sequence[str]) -> list[Part]:
    if clash := next(_alike(parts, stems), None):
        raise InputError(
            f"{clash[0]} and {clash[1]} would give the same participant id. "
            "Rename one, or add a participant column."
        )
    return [_named(part, stem) for part, stem in zip(parts, stems, strict=True)]


def _named(part: Part, stem: str) -> Part:
    for each in part.mentions:
        each.rows["participant"] = stem
    try:
        return replace(part, participants=constant_column("participant", parse_participant(stem), len(part)))
    except ValueError as error:
        raise InputError(f"{part.name}: the participant id {quoted(stem)} {error}.") from None


def _uneven_attributes(parts: Sequence[Part]) -> list[str]:
    files = Counter(name for part in parts for name in part.attributes)
    uneven = [name for name, count in files.items() if count < len(parts)]
    if not uneven:
        return []
    return [f"Attributes that only some files have, and that are missing for the rest: {listed(uneven)}."]


def _shared_participants(parts: Sequence[Part]) -> list[str]:
    files = Counter(each for part in parts if part.participants for each in set(part.participants.values))
    shared = sorted(each for each, count in files.items() if count > 1)
    if not shared:
        return []
    return [f"Ids that occur in several files, and count as one participant each: {listed(shared, 5)}."]
