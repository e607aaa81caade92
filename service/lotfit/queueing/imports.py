"""Store imported data, and recognise an import that has been made before."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

from lotfit.errors import InputError, StoreError
from lotfit.messages import log
from lotfit.model.responses import ResponseTable
from lotfit.queueing.session import Session
from lotfit.reading.dry_run import DryRun
from lotfit.reading.files import distinct_paths, file_stem, fingerprint
from lotfit.reading.options import RECORDED, TABLES, Options, Source
from lotfit.reading.responses import Reading, read_with
from lotfit.reading.waves import Earlier
from lotfit.specs.details import DatasetDetail
from lotfit.store import names
from lotfit.store.data import datasets
from lotfit.store.data.importing import store_dataset, table_digest
from lotfit.store.database import DISK_FULL
from lotfit.version import VERSION

# An import records no algorithm version. This is the last whose reader differs from today's.
_MISREAD_BY_VERSION = 1


def save_dataset(
    session: Session,
    name: str,
    table: ResponseTable,
    origin: Mapping[str, Any],
    skipped: int = 0,
    digest: str = "",
) -> DatasetDetail:
    provenance = {**origin, "skipped": skipped, "lotfit_version": VERSION}
    if session.servers.disk_is_full() and datasets.look_up(session.database, name) is None:
        raise StoreError(DISK_FULL)
    if not store_dataset(session.database, name, table, provenance, digest):
        log.info("The dataset %r already holds these data.", name)
    return datasets.find_dataset(session.database, name)._replace(provenance=provenance)


def look_up_dataset(session: Session, name: str) -> DatasetDetail | None:
    """This makes no private store, so that a first command with a mistake in it leaves nothing behind."""
    if not session.servers.may_hold_data():
        return None
    # If the store cannot be reached, a mistake in the user's input is still the first thing to report.
    with suppress(StoreError):
        return datasets.look_up(session.database, name)
    return None


class ImportRequest(NamedTuple):
    """Without a `name`, the dataset is named after its files. Their responses follow any `earlier` ones."""

    source: Source
    name: str | None
    options: Options
    earlier: Earlier | None = None

    @classmethod
    def of(
        cls, session: Session, source: Source, name: str | None, onto: str | None = None, **given: Any
    ) -> Self:
        """Take the arguments of `Lab.import_data`."""
        if onto is None:
            return cls(source, name, Options.of(**given))
        dataset = datasets.find_dataset(session.database, getattr(onto, "name", onto))
        if name == dataset.name:
            raise InputError(f"The dataset {name!r} never changes, so give the larger one a new name.")
        attributes = [kind["name"] for kind in dataset.attributes]
        earlier = Earlier(dataset, datasets.load_dataset(session.database, dataset, attributes))
        return cls(source, name, earlier.options(given), earlier)

    def read(self, without_role: Sequence[str] = ()) -> Reading:
        new = read_with(self.source, self.options, without_role)
        return self.earlier.joined(new, self.options) if self.earlier else new

    def dry_run(self) -> DryRun:
        """It shows the new files alone, with what joining them would say."""
        new = read_with(self.source, self.options)
        notes = self.earlier.joined(new, self.options).notes if self.earlier else new.notes
        return DryRun.of(replace(new, notes=notes))

    def recorded(self) -> dict[str, Any]:
        """How the files are to be read, as the provenance records it. A DataFrame has no name or hash."""
        tables = {name: getattr(self.options, name) for name in TABLES}
        given = {name: fingerprint(table) for name, table in tables.items() if table is not None}
        waves = {"onto": self.earlier.dataset.name, "waves": self.earlier.waves + 1} if self.earlier else {}
        return self.options.record() | given | waves

    def names(self, files: Sequence[Mapping[str, str]]) -> list[str]:
        """Return the names to try, in order. The second is for when the first holds other data."""
        if self.name is not None:
            return [self.name]
        paths = distinct_paths(self.source)
        stem = (file_stem(paths[0]) if len(paths) == 1 else paths[0].resolve().parent.name)[:150].strip()
        stem = stem if names.is_valid(stem) else "data"
        recorded = self.recorded()
        # Released names came from the first three alone.
        parts = [
            files,
            recorded.pop("columns"),
            self.options.domain,
            *recorded.pop("scale", ()),
            *recorded.items(),
        ]
        content = json.dumps(parts, sort_keys=True)
        return [stem, f"{stem}-{hashlib.sha256(content.encode()).hexdigest()[:6]}"]


@dataclass(frozen=True, eq=False)
class Import:
    """Data that have been read and checked, and are ready to store.

    `outdated` is the dataset that the same request once made, if an earlier lotfit read it differently.
    """

    session: Session
    request: ImportRequest
    reading: Reading
    outdated: DatasetDetail | None

    @classmethod
    def read(cls, session: Session, request: ImportRequest) -> Self:
        if request.name is not None:
            names.check_name(request.name)
        reading = request.read()
        outdated = None if request.earlier else _read_differently(session, request, reading)
        return cls(session, request, reading, outdated)

    def store(self) -> DatasetDetail:
        content = self.reading
        log.info("%s", content.coding)
        for note in content.notes:
            log.warning("%s", note)
        # Only the message may be published. The other notes name participants and files.
        said = {
            "message": [content.coding, *content.account],
            "notes": [note for note in content.notes if note not in content.account],
        }
        if earlier := self.request.earlier:
            said = {key: [*earlier.dataset.provenance.get(key, ()), *texts] for key, texts in said.items()}
        origin = {"files": content.sources, **self.request.recorded(), **said}
        if self.outdated:
            datasets.make_way(self.session.database, self.outdated, _MISREAD_BY_VERSION)
        # The same responses are the same data, however they were divided among files.
        digest = table_digest(content.table)
        save = partial(
            save_dataset, table=content.stored_table, origin=origin, skipped=content.skipped, digest=digest
        )
        *preferred, last = self.request.names(content.sources)
        for name in preferred:
            with suppress(InputError):
                return save(self.session, name)
        return save(self.session, last)


def _read_differently(session: Session, request: ImportRequest, today: Reading) -> DatasetDetail | None:
    """Find the dataset that this request made before, if it differs from today's reading."""
    files = list(today.sources)
    for name in request.names(files):
        stored = look_up_dataset(session, name)
        if stored is None or table_digest(today.table) == stored.digest:
            return None
        if _came_from(stored, request, files):
            return stored
    return None


def _came_from(stored: DatasetDetail, request: ImportRequest, files: Sequence[Mapping[str, str]]) -> bool:
    options = {key: value for key, value in stored.provenance.items() if key in RECORDED}
    has_other_domain = (
        stored.universe.facts(0).get("domain", request.options.domain) != request.options.domain
    )
    if options != request.recorded() or has_other_domain:
        return False
    is_fingerprinted = files and all(options.get(table, True) for table in TABLES)
    if is_fingerprinted and stored.provenance["files"] == files:
        return True
    # A DataFrame has no hash. Read it as it was read then, when none of its attributes had a role.
    attributes = [kind["name"] for kind in stored.attributes]
    with suppress(InputError):
        return bool(attributes) and table_digest(request.read(attributes).table) == stored.digest
    return False
