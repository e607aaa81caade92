"""What a bundle says was run: a list of steps, each of which is one call of a method of Lab.

`reproduce` makes these calls, and the bundle's script spells them out. A bundle is a stored format, so a new
field needs a default, and anything else a new FORMAT that reads the old one too.
"""

import hashlib
import json
from collections.abc import Callable
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from lotfit.errors import InputError
from lotfit.reading.primitives import RECORDED_SUFFIX
from lotfit.specs.settings import FitSettings, read_settings

FILE = "bundle.json"
FORMAT = 1

_LONGEST_NAME = 170


class Step(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str

    def arguments(self, named: Callable[[str], Any], located: Callable[[str], Any]) -> dict[str, Any]:
        """Return the call's arguments, with each of the bundle's names and files put through these."""
        given = self.model_dump(exclude={"method", "results", "versions", "settings"}, exclude_none=True)
        given |= {key: named(given[key]) for key in ("name", "dataset", "fit", "like") if key in given}
        given |= {
            key: located(given[key]) for key in ("source", "things", "grammar", "primitives") if key in given
        }
        return given | ({"fits": list(map(named, given["fits"]))} if "fits" in given else {})


class ImportStep(Step):
    method: Literal["import_data"] = "import_data"
    source: str
    domain: int | None = None
    features: list[str] | None = None
    inputs: list[str] | None = None
    things: str | None = None
    choices: list[str] | None = None
    columns: dict[str, str]
    scale: str | None = None
    yes: str | None = None
    no: str | None = None

    def arguments(self, named: Callable[[str], Any], located: Callable[[str], Any]) -> dict[str, Any]:
        """The file holds what was fitted, even if today's reader would have left some of it out."""
        return super().arguments(named, located) | {"verbatim": True}


class JobStep(Step):
    """`results` is the folder of its results, and `versions` are those of the lotfit that computed them."""

    results: str
    versions: dict[str, str | int]


class _FittingStep(JobStep):
    settings: dict[str, Any]
    primitives: str | None = None

    @field_validator("primitives")
    @classmethod
    def _only_recorded(cls, file: str | None) -> str | None:
        """Any other file would be run."""
        if file is not None and PurePath(file).suffix != RECORDED_SUFFIX:
            raise ValueError("a bundle's primitives are recorded calls, and never code")
        return file

    @field_validator("settings")
    @classmethod
    def _only_settings(cls, settings: dict[str, Any]) -> dict[str, Any]:
        read_settings(FitSettings, settings)
        # A bundle that names no intervals is from when there was one kind.
        return {"intervals": "independent"} | settings

    def arguments(self, named: Callable[[str], Any], located: Callable[[str], Any]) -> dict[str, Any]:
        return super().arguments(named, located) | self.settings


class FitStep(_FittingStep):
    method: Literal["fit"] = "fit"
    dataset: str
    grammar: str
    exclude: list[str]


class ComparisonStep(JobStep):
    method: Literal["compare"] = "compare"
    fits: list[str]
    holdout: str
    seed: int
    folds: int | dict[str, int]


class RecoveryStep(_FittingStep):
    method: Literal["recover"] = "recover"
    grammar: str | None = None
    weights: dict[str, float] | None = None
    fit: str | None = None
    like: str | None = None
    participants: int | None = None
    replicates: int


class Manifest(BaseModel):
    """`software` has the versions on the machine that made the bundle. A step follows those that it needs."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: int = FORMAT
    created_at: str
    software: dict[str, str]
    steps: list[
        Annotated[ImportStep | FitStep | ComparisonStep | RecoveryStep, Field(discriminator="method")]
    ]

    @classmethod
    def read(cls, content: bytes) -> Self:
        try:
            if (version := json.loads(content)["format"]) != FORMAT:
                raise InputError(
                    f"The bundle has format {version!r}, and this lotfit reads {FORMAT}. Upgrade lotfit."
                )
            return cls.model_validate_json(content)
        except ValidationError as error:
            problem = error.errors()[0]
            place, cause = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
            raise InputError(
                f"Cannot read {place} in {FILE}: {cause.rstrip('.')}. It may need a newer lotfit."
            ) from None
        except (json.JSONDecodeError, UnicodeError, LookupError, TypeError, RecursionError):
            raise InputError(f"{FILE} does not describe a bundle.") from None

    @property
    def jobs(self) -> list[JobStep]:
        return [step for step in self.steps if isinstance(step, JobStep)]

    @property
    def needed_finished(self) -> set[str | None]:
        """The fits whose MAP a later step takes as its truth."""
        return {step.fit for step in self.steps if isinstance(step, RecoveryStep)}

    def text(self) -> str:
        return self.model_dump_json(indent=2, exclude_none=True) + "\n"


def with_room_for_a_prefix(name: str) -> str:
    if len(name) <= _LONGEST_NAME:
        return name
    return name[: _LONGEST_NAME - 8] + hashlib.sha256(name.encode()).hexdigest()[:8]
