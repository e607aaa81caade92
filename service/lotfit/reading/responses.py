"""From files or a DataFrame to a dataset in memory."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from lotfit.errors import InputError
from lotfit.model.limits import DEFAULT_DOMAIN, MAX_DOMAIN, MIN_DOMAIN
from lotfit.model.responses import ResponseTable
from lotfit.reading.coding import describe_coding, doubts_about_coding
from lotfit.reading.files import distinct_paths, file_stem, read_file
from lotfit.reading.frames import read_frame
from lotfit.reading.joining import NAME, join_parts
from lotfit.reading.limits import check_shape
from lotfit.reading.part import Part, read_part
from lotfit.reading.roles import Roles
from lotfit.reading.scale import Scale
from lotfit.reading.several import reconcile
from lotfit.reading.values import is_missing
from lotfit.text import counted, listed

Source: TypeAlias = str | Path | Sequence[str | Path] | pd.DataFrame


@dataclass(frozen=True, eq=False)
class Reading:
    """The table that was read, with its `coding` of the responses and any `notes`, to show to the user.

    `skipped` counts rows without a response. `sources` has a `file` and a `sha256` for each file.
    """

    table: ResponseTable
    skipped: int
    coding: str
    notes: tuple[str, ...]
    sources: tuple[dict[str, str], ...]


def read_responses(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    domain: int = DEFAULT_DOMAIN,
    scale: Scale | None = None,
    attributes: Sequence[str] = (),
) -> Reading:
    """Read trials or yes/no counts, or else ratings on a `scale`.

    `columns` maps a role to its header where that is not a usual one. The columns named in `attributes` stay
    attributes, even if a role usually goes by such a name.
    """
    if not isinstance(domain, Integral) or not MIN_DOMAIN <= domain <= MAX_DOMAIN:
        raise InputError(f"The domain is a whole number from {MIN_DOMAIN} to {MAX_DOMAIN}, not {domain!r}.")
    roles = Roles(columns or {}, attributes, scale)
    if isinstance(source, pd.DataFrame):
        parts, notes, sources = [read_part(read_frame(source), roles, domain)], list[str](), []
    else:
        parts, notes, sources = _read_files(distinct_paths(source), roles, domain)
    table = join_parts(parts, int(domain))
    skipped = sum(part.skipped for part in parts)
    notes = [*(note for part in parts for note in part.notes), *notes, *_remarks(table, parts[0], skipped)]
    notes += doubts_about_coding(table, scale)
    return Reading(table, skipped, describe_coding(parts, table, scale), tuple(notes), tuple(sources))


def _read_files(
    paths: list[Path], roles: Roles, domain: int
) -> tuple[list[Part], list[str], list[dict[str, str]]]:
    namesakes = Counter(path.name for path in paths)
    parts, sources, rows = [], [], 0
    for path in paths:
        sheet, source = read_file(path, path.name if namesakes[path.name] == 1 else str(path), roles)
        rows += len(sheet)
        check_shape(NAME, rows, len(sheet.columns))
        parts.append(read_part(sheet, roles, domain))
        sources.append(source)
    if len(parts) == 1:
        return parts, [], sources
    digests = [source["sha256"] for source in sources]
    return *reconcile(parts, list(map(file_stem, paths)), digests), sources


def _remarks(table: ResponseTable, first: Part, skipped: int) -> Iterator[str]:
    if skipped:
        yield f"Skipped {counted(skipped, 'row')} with no response."
    if first.holds_trials and not table.participants:
        yield (
            "There is no participant column, so nothing can be computed by participant. "
            "If a column holds ids, name it with --column participant=HEADER."
        )
    if doubtful := [each for each in table.participants if is_missing(each)]:
        yield f"Ids that may mean 'missing', but count as one participant each: {listed(doubtful)}."
