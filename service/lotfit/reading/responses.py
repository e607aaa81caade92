"""From files or a DataFrame to a dataset in memory."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from lotfit.model.responses import ResponseTable
from lotfit.reading.choosing import NoRowChosenError
from lotfit.reading.coding import describe_coding, doubts_about_coding
from lotfit.reading.files import distinct_paths, file_stem, read_file, read_table
from lotfit.reading.items import Items
from lotfit.reading.joining import NAME, join_parts
from lotfit.reading.limits import check_shape
from lotfit.reading.options import Options, Source
from lotfit.reading.part import Part, read_part
from lotfit.reading.participant_table import with_attributes
from lotfit.reading.roles import ObjectRoles, Roles, WideRoles
from lotfit.reading.several import reconcile
from lotfit.reading.values import is_missing
from lotfit.text import counted, listed

_QUALTRICS_TESTS = ("Survey Preview", "Survey Test")


@dataclass(frozen=True, eq=False)
class Reading:
    """The table that was read, with its `coding` of the responses and any `notes`, to show to the user.

    `skipped` counts rows without a response. `sources` has a `file` and a `sha256` for each file.
    """

    table: ResponseTable
    parts: Sequence[Part]
    skipped: int
    coding: str
    notes: tuple[str, ...]
    sources: tuple[dict[str, str], ...]


def read_responses(source: Source, **options: Any) -> Reading:
    """Read trials, ratings or counts, with the options of `Lab.import_data`."""
    return read_with(source, Options.of(**options))


def read_with(source: Source, options: Options, without_role: Sequence[str] = ()) -> Reading:
    """The columns `without_role` stay attributes, even if a role usually goes by such a name."""
    items = None if options.items is None else Items.read(options.items, options)
    roles: Roles
    if items:
        roles = WideRoles(options.columns, list(filter(None, items.columns)))
    elif options.features:
        roles = ObjectRoles(options.features, options.columns, without_role, options.scale)
    else:
        roles = Roles(options.columns, without_role, options.scale)
    notes: list[str] = []
    sources: list[dict[str, str]] = []
    if isinstance(source, pd.DataFrame):
        sheet = read_table(source, "The DataFrame", roles)
        parts, headers = [read_part(sheet, options, roles, items)], set(sheet.headers)
    else:
        parts, headers = _read_files(distinct_paths(source), options, roles, items, notes, sources)
    if items:
        items.check_found(list(headers))
    (table, on_joining), skipped = join_parts(parts, options), sum(part.skipped for part in parts)
    notes = [
        *(note for part in parts for note in part.notes),
        *notes,
        *on_joining,
        *_remarks(table, parts, skipped),
    ]
    if options.attributes is not None:
        table, on_joining = with_attributes(table, options.attributes, parts[0].headers.get("participant"))
        notes += on_joining
    notes += doubts_about_coding(table, options.scale)
    coding = describe_coding(parts, table, options.scale)
    return Reading(table, parts, skipped, coding, tuple(notes), tuple(sources))


def _read_files(
    paths: list[Path],
    options: Options,
    roles: Roles,
    items: Items | None,
    notes: list[str],
    sources: list[dict[str, str]],
) -> tuple[list[Part], set[str]]:
    """Return the parts and all their headers, and add to `notes` and `sources`."""
    namesakes = Counter(path.name for path in paths)
    parts, stems, digests, headers, unchosen, rows = [], [], [], set(), [], 0
    for path in paths:
        sheet, source = read_file(path, path.name if namesakes[path.name] == 1 else str(path), roles)
        sources.append(source)
        headers.update(sheet.headers)
        try:
            part = read_part(sheet, options, roles, items)
        except NoRowChosenError as error:
            unchosen.append((sheet.name, error))
            continue
        rows += max(len(sheet), len(part))
        check_shape(NAME, rows, len(part.roles) + len(part.attributes))
        parts.append(part)
        stems.append(file_stem(path))
        digests.append(source["sha256"])
    if not parts:
        raise unchosen[0][1]
    if unchosen:
        notes.append(f"Files in which --where chose no row: {listed(name for name, _ in unchosen)}.")
    if len(paths) > 1:
        parts, on_several = reconcile(parts, stems, digests)
        notes += on_several
    return parts, headers


def _remarks(table: ResponseTable, parts: Sequence[Part], skipped: int) -> Iterator[str]:
    if left_out := sum(part.left_out for part in parts):
        yield f"Left out {counted(left_out, 'row')} that --where did not choose."
    if skipped:
        shown = " Any objects in them are still shown." if parts[0].mentions else ""
        yield f"Skipped {counted(skipped, 'row')} with no response.{shown}"
    if parts[0].holds_trials and not table.participants:
        yield (
            "There is no participant column, so nothing can be computed by participant. "
            "If a column holds ids, name it with --column participant=HEADER."
        )
    if doubtful := [each for each in table.participants if is_missing(each)]:
        yield f"Ids that may mean 'missing', but count as one participant each: {listed(doubtful)}."
    if "Status" in table.attributes and table.attributes["Status"].isin(_QUALTRICS_TESTS).any():
        yield (
            "Warning: Some responses are Qualtrics' previews or tests of the survey. "
            "To leave them out, give --where 'Status=IP Address'."
        )
