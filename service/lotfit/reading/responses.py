"""From files or a DataFrame to a dataset in memory."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from lotfit.errors import InputError
from lotfit.model.responses import SOURCE_FILE, ResponseTable
from lotfit.reading.account import account_of_rows, remarks_on_participants
from lotfit.reading.advice import advising
from lotfit.reading.choices import nearly_alike, stray_text
from lotfit.reading.choosing import NoRowChosenError, chosen_rows, revoked_ids, without_revoked, without_tests
from lotfit.reading.coding import describe_coding, doubts_about_answers, doubts_about_ratings
from lotfit.reading.files import distinct_paths, file_stem, read_file
from lotfit.reading.frames import read_frame
from lotfit.reading.header import under_own_headers
from lotfit.reading.items import Items
from lotfit.reading.joining import NAME, join_parts
from lotfit.reading.limits import check_shape
from lotfit.reading.nested import with_nested
from lotfit.reading.options import Options, Source
from lotfit.reading.part import Part, read_part
from lotfit.reading.participant_table import read_people, with_attributes
from lotfit.reading.published import with_counts
from lotfit.reading.repeats import check_sessions, with_chosen_sessions, without_copies
from lotfit.reading.roles import Roles
from lotfit.reading.series import earlier_trials, with_last_trials
from lotfit.reading.several import check_alike, with_ids
from lotfit.reading.sheet import Sheet
from lotfit.reading.things import read_things
from lotfit.reading.values import is_missing
from lotfit.text import listed


@dataclass(frozen=True, eq=False)
class Reading:
    """The table that was read, with its `coding` of the responses and any `notes`, to show to the user.

    `account` has those of the notes that name no participant or file, and so may be published.
    `skipped` counts rows without a response. `sources` has a `file` and a `sha256` for each file.
    """

    table: ResponseTable
    parts: Sequence[Part]
    skipped: int
    coding: str
    notes: tuple[str, ...]
    account: tuple[str, ...]
    sources: tuple[dict[str, str], ...]

    @property
    def stored_table(self) -> ResponseTable:
        """Responses from several files keep the name of theirs."""
        return self.with_source_files() if self.sources[1:] else self.table

    def with_source_files(self) -> ResponseTable:
        if SOURCE_FILE in self.table.attributes:
            return self.table
        names = [part.sheet.name if self.sources else "DataFrame" for part in self.parts]
        files = pd.Series(names, dtype="str").repeat(list(map(len, self.parts)))
        return self.table.with_attributes({SOURCE_FILE: files.set_axis(self.table.rows.index)})


def read_responses(source: Source, **options: Any) -> Reading:
    """Read trials, ratings or counts, with the options of `Lab.import_data`."""
    return read_with(source, Options.of(**options))


def read_with(source: Source, options: Options, without_role: Sequence[str] = ()) -> Reading:
    """The columns `without_role` stay attributes, even if a role usually goes by such a name."""
    things, on_things = (None, []) if options.things is None else read_things(options.things)
    if things:
        options = replace(options, domain=tuple(row[0] for row in things[1:]))
    items = None if options.items is None else Items.read(options.items, options)
    roles = Roles.of(options, list(filter(None, items.columns)) if items else (), without_role)
    sheets, sources, notes = _chosen_sheets(source, options, roles, items)
    people = None if options.attributes is None else read_people(options.attributes, sheets[0])
    marked = () if options.verbatim else (*sheets, people)
    revoked = {name for sheet in marked if sheet is not None for name in revoked_ids(sheet)}
    sheets = with_chosen_sessions([without_revoked(sheet, revoked) for sheet in sheets], options)
    keys = [items.sheet] if items else list(map(earlier_trials, sheets)) if options.series else []
    options = options.settled([*sheets, *keys])
    parts = []
    for sheet in sheets:
        with advising(sheet, options, roles):
            parts.append(read_part(sheet, options, items))
    notes += check_alike(parts)
    check_sessions(sheets, options)
    account = list(account_of_rows(parts))
    if not any(map(len, parts)):
        name = NAME if sheets[1:] else sheets[0].name
        raise InputError(" ".join([f"{name} has no row with a response.", *account]))
    table, on_joining = join_parts(parts, options, things)
    if doubtful := list(filter(is_missing, table.participants)):
        notes.append(f"Ids that may mean 'missing', but count as one participant each: {listed(doubtful)}.")
    if people is not None and options.attributes is not None:
        table, on_people = with_attributes(table, people, options.attributes, revoked)
        on_joining += on_people
    account += remarks_on_participants(table, parts)
    if options.scale:
        account += doubts_about_ratings(table, options.scale)
    elif options.answers.are_values:
        names = () if options.answers.are_named else table.universe.choices.names
        account += stray_text("The choices", names) + nearly_alike("The list of choices", names)
    else:
        account += doubts_about_answers(parts, table, options.answers)
    on_files = dict.fromkeys(note for part in parts for note in part.answered.notes)
    notes = [*on_things, *on_files, *notes, *on_joining, *account]
    skipped = sum(len(part.skipped) for part in parts)
    coding = describe_coding(parts, table, options.answers)
    return Reading(table, parts, skipped, coding, tuple(notes), tuple(account), tuple(sources))


def with_roles(sheet: Sheet, options: Options, roles: Roles) -> Sheet:
    """Choose the rows and the columns, and count each trial once."""
    sheet = chosen_rows(sheet, options.where)
    sheet = sheet if options.verbatim else without_tests(sheet, options)
    sheet = options.answers.spelt_out(with_counts(with_nested(sheet, roles.chosen.values()), options, roles))
    sheet = sheet if options.verbatim else without_copies(sheet, options)
    return with_last_trials(sheet) if options.series else sheet


def _chosen_sheets(
    source: Source, options: Options, roles: Roles, items: Items | None
) -> tuple[list[Sheet], list[dict[str, str]], list[str]]:
    """Return a sheet for each header of each file, the files' fingerprints, and notes."""
    paths = [] if isinstance(source, pd.DataFrame) else distinct_paths(source)
    named = _by_name(paths)
    wholes = (
        [read_frame(source, "The DataFrame", len(roles.items))] if isinstance(source, pd.DataFrame) else []
    )
    sources = {}
    for name, path in named.items():
        whole, sources[name] = read_file(path, name, roles, options.verbatim)
        wholes.append(whole)
        check_shape(NAME, sum(map(len, wholes)), len(whole.columns), len(roles.items))
    sheets = []
    unchosen = {}
    sections = (section for whole in wholes for section in under_own_headers(whole, roles))
    for sheet in wholes if options.verbatim else sections:
        try:
            with advising(sheet, options, roles):
                sheet = with_roles(sheet, options, roles)
            sheets.append(items.assign(sheet) if items else sheet)
        except NoRowChosenError as error:
            unchosen[sheet.name] = error
    if not sheets:
        raise next(iter(unchosen.values()))
    if items:
        items.check_found([header for sheet in (*wholes, *sheets) for header in sheet.headers])
    if paths[1:] or paths and options.files_are_people:
        stems = {name: file_stem(path) for name, path in named.items()}
        sheets = with_ids(sheets, stems, {name: found["sha256"] for name, found in sources.items()})
    notes = [f"Files in which --where chose no row: {listed(unchosen)}."] if unchosen else []
    return sheets, list(sources.values()), notes


def _by_name(paths: Sequence[Path]) -> dict[str, Path]:
    """Namesakes are told apart by their folders. Those above the common one may name the user."""
    namesakes = Counter(path.name for path in paths)
    if len(namesakes) == len(paths):
        return {path.name: path for path in paths}
    common = os.path.commonpath(list(map(os.path.abspath, paths)))
    return {path.name if namesakes[path.name] == 1 else os.path.relpath(path, common): path for path in paths}
