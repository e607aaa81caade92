"""What an import or a simulation stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lotfit.messages import log
from lotfit.model.responses import ResponseTable
from lotfit.store.database import Database
from lotfit.store.importing import store_dataset
from lotfit.version import VERSION


@dataclass(frozen=True)
class Dataset:
    """`skipped` counts rows without a response. `provenance` names the files, or a simulation's truth."""

    name: str
    participants: int
    responses: int
    example_sets: int
    domain: int
    skipped: int
    provenance: Mapping[str, Any] = field(repr=False)


def save_dataset(
    database: Database, name: str, table: ResponseTable, source: Mapping[str, Any], skipped: int = 0
) -> Dataset:
    provenance = {**source, "skipped": skipped, "lotfit_version": VERSION}
    if not store_dataset(database, name, table, provenance):
        log.info("The dataset %r already holds these data.", name)
    sizes = len(table.participants), int(table.rows["total"].sum()), len(table.example_sets)
    return Dataset(name, *sizes, table.domain, skipped, provenance)
