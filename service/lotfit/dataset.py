"""What an import or a simulation stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lotfit.specs.details import DatasetDetail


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


def dataset_of(detail: DatasetDetail) -> Dataset:
    sizes = detail.participants, detail.responses, detail.stimuli, detail.universe.size
    return Dataset(detail.name, *sizes, detail.provenance["skipped"], detail.provenance)
