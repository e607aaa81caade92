"""The two files through which clients and the supervisor talk. Each has one writer at a time."""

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
    """What a client wants running."""

    request: str
    postgres: str
    redis: str
    worker_processes: int


@dataclass
class State(_Record):
    """What the supervisor has done about it."""

    home: str = ""
    host: str = ""
    request: str | None = None
    worker_processes: int | None = None
    processes: dict[Role, list[float]] = field(default_factory=dict)  # Each is [pid, creation time].
    crashes: dict[Role, int] = field(default_factory=dict)
