"""What an import or a simulation stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lotfit.specs.details import DatasetDetail
from lotfit.text import counted, listed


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

    def _repr_html_(self) -> str:
        from lotfit.writing.markup import notebook_html

        skipped = f" Skipped {counted(self.skipped, 'row')} with no response." if self.skipped else ""
        files = listed((each["file"] for each in self.provenance.get("files", ())), 5) or "a DataFrame"
        origin = "Simulated." if "simulated" in self.provenance else f"Imported from {files}.{skipped}"
        return notebook_html(
            f"Dataset {self.name}",
            [f"{describe_size(self)} The numbers run from 1 to {self.domain}.", origin],
        )


def describe_size(data: Any) -> str:
    """`data` is a Dataset, or a dry run of one."""
    people = f" from {counted(data.participants, 'participant')}" if data.participants else ""
    return f"{counted(data.responses, 'response')}{people}, on {counted(data.example_sets, 'example set')}."


def dataset_of(detail: DatasetDetail) -> Dataset:
    sizes = detail.participants, detail.responses, detail.stimuli, detail.universe.size
    return Dataset(detail.name, *sizes, detail.provenance["skipped"], detail.provenance)
