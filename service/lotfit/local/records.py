"""The two JSON files through which clients and the supervisor communicate. Each has one writer at a time."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from lotfit.local.layout import Role


@dataclass
class _Record:
    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            return cls(**json.loads(path.read_text()))
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
            return None  # A power cut can leave the file empty.

    def write(self, path: Path) -> None:
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(asdict(self)))
        draft.replace(path)


@dataclass
class Plan(_Record):
    """What a client wants running: the paths of the server programs, and the number of worker processes.

    `request` is a random id for this plan. It has nothing to do with the requests that store jobs.
    """

    request: str
    postgres: str
    redis: str
    worker_processes: int


@dataclass
class State(_Record):
    """What the supervisor is running. `request` is the id of the last plan that it acted on."""

    home: str = ""
    host: str = ""
    request: str | None = None
    worker_processes: int | None = None
    processes: dict[Role, list[float]] = field(default_factory=dict)  # Each is [pid, creation time].
    crashes: dict[Role, int] = field(default_factory=dict)
