"""What an import or a simulation stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lotfit.query.description import describe_shown
from lotfit.specs.details import DatasetDetail
from lotfit.text import counted, listed


@dataclass(frozen=True)
class Dataset:
    """`skipped` counts rows without a response. `provenance` names the files, or a simulation's truth.
    Its `message` and `notes` are what the import said.

    A dataset of objects or functions has `sequences` and `features`, which are its columns of inputs, and
    no example sets or domain. One of things has `features` and example sets.
    """

    name: str
    participants: int
    responses: int
    skipped: int
    provenance: Mapping[str, Any] = field(repr=False)
    example_sets: int | None = None
    domain: int | None = None
    sequences: int | None = None
    features: tuple[str, ...] = ()
    choices: tuple[Any, ...] = ("no", "yes")

    def _repr_html_(self) -> str:
        from lotfit.writing.markup import notebook_html

        skipped = f" Skipped {counted(self.skipped, 'row')} with no response." if self.skipped else ""
        files = listed((file["file"] for file in self.provenance.get("files", ())), 5) or "a DataFrame"
        origin = "Simulated." if "simulated" in self.provenance else f"Imported from {files}.{skipped}"
        things = (
            f"features are {listed(self.features)}"
            if self.features
            else f"numbers run from 1 to {self.domain}"
        )
        return notebook_html(f"Dataset {self.name}", [f"{describe_size(self)} The {things}.", origin])


def describe_size(data: Any) -> str:
    """`data` is a Dataset, or a dry run of one."""
    people = f" from {counted(data.participants, 'participant')}" if data.participants else ""
    shown = describe_shown(vars(data))
    return f"{counted(data.responses, 'response')}{people}, on {shown}."


def dataset_of(detail: DatasetDetail) -> Dataset:
    sizes = detail.participants, detail.responses, detail.provenance["skipped"]
    return Dataset(detail.name, *sizes, detail.provenance, **detail.universe.facts(detail.stimuli))
