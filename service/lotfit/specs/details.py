"""What the store holds about a dataset, a request and a computation."""

from datetime import datetime
from typing import Any, Literal, NamedTuple, TypedDict

from lotfit.model.universe import Universe
from lotfit.specs.base import Key

State = Literal["queued", "running", "done", "failed", "cancelled"]


class AttributeKind(TypedDict):
    """A `personal` attribute never varies within a participant, and is stored once for each."""

    name: str
    numeric: bool
    personal: bool


class DatasetDetail(NamedTuple):
    id: int
    name: str
    owner: str
    created_at: datetime
    digest: str
    universe: Universe
    participants: int
    responses: int
    stimuli: int
    attributes: list[AttributeKind]
    provenance: dict[str, Any]


class RequestDetail(NamedTuple):
    """`settings`, `spec` and `notes` are JSON. The module of each kind in this package has their types."""

    id: int
    name: str
    kind: str
    owner: str
    created_at: datetime
    state: State
    dataset_id: int | None
    dataset: str | None
    grammar: str | None
    settings: dict[str, Any]
    computation_id: int
    key: Key
    algorithm_version: int
    spec: dict[str, Any]
    notes: dict[str, Any]
    space_id: int | None


class RequestStatus(NamedTuple):
    """How far a request has come. It is a row of the view `jobs`."""

    name: str
    created_at: datetime
    state: State
    progress: float
    seconds_left: float | None
    error: str | None
    algorithm_version: int


class ComputationDetail(NamedTuple):
    id: int
    space_id: int | None
    spec: dict[str, Any]
    notes: dict[str, Any]
