"""What all computations have in common.

A *spec* holds all that can change a computation's result, and nothing else. The store knows a computation
by the hash of its spec, so two requests with equal specs share their work.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, NewType, Protocol

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from lotfit.model.questions import Question
from lotfit.model.stimuli import ExampleSet, Scene, Stimulus
from lotfit.specs.settings import Settings

# The SHA-256 of a stored input: a grammar's text, or packed observations.
Digest = NewType("Digest", str)
# The hash by which the store knows a computation.
Key = NewType("Key", str)


def _as_set(given: Any) -> Stimulus:
    """A code is read as an example set's. `in_universe` makes it a scene's where it is one."""
    return given if isinstance(given, ExampleSet | Scene) else ExampleSet.of_code(given)


# In JSON, an example set is its code.
StoredSet = Annotated[
    ExampleSet, PlainValidator(_as_set), PlainSerializer(lambda examples: list(examples.code))
]
StoredQuestion = Annotated[
    Question,
    PlainValidator(lambda given: Question(_as_set(given[0]), tuple(given[1]))),
    PlainSerializer(lambda question: [list(question.examples.code), list(question.targets)]),
]


class Record(BaseModel):
    """Stored as JSON, without the fields that are at their defaults.

    Give a new field the default that older records meant. They then read correctly.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True)

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


class Spec(Record):
    """A worker runs a spec with the module `lotfit_workers.jobs.<kind>`."""

    kind: ClassVar[str]

    def needs(self) -> list[Key]:
        """Return the computations that must finish before this one starts."""
        return []


class Planner(Protocol):
    """Puts inputs and computations into the store, unless they are there already."""

    def content(self, data: bytes) -> Digest: ...

    def computation(self, spec: Spec, cost: float, also_needs: Sequence[Key] = ()) -> Key:
        """`cost` is a rough number of CPU-seconds. It orders the queue, and changes no result."""


@dataclass(frozen=True)
class Request:
    """What a user asks for by name. Users know it as a job.

    `plan` stores its computation, with all that this needs.
    """

    kind: str
    plan: Callable[[Planner], Key]
    settings: Settings
    name: str | None
    default_name: str
    dataset_id: int | None = None
    grammar: str | None = None
    parent_id: int | None = None
    exclusions: Sequence[Mapping[str, Any]] = field(default=(), repr=False)
    compared_fits: Sequence[int] = ()
