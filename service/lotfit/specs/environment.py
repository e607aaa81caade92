"""Settings read from the environment."""

import os
from pathlib import Path
from typing import Self

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from lotfit.errors import InputError


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Environment(BaseSettings):
    """The LOTFIT_* variables."""

    model_config = SettingsConfigDict(env_prefix="LOTFIT_", env_ignore_empty=True, frozen=True)

    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    home: Path | None = None
    worker_processes: int | None = Field(default=None, ge=1, le=1024)
    worker_memory_gib: float = Field(default=6, gt=0)
    lease_seconds: float = Field(default=60, ge=2, le=86_400)
    checkpoint_seconds: float = Field(default=10, gt=0, le=60)

    @classmethod
    def read(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"LOTFIT_{str(first['loc'][0]).upper()}: {first['msg']}.") from None
