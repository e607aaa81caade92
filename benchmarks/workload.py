"""The data that benchmarks run on, and the throw-away stores that they run in."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from lotfit import Lab
from lotfit.local.stack import Stack
from lotfit.model.observations import Observations
from lotfit.query.exclusions import apply_rules, parse_rules
from lotfit.reading.responses import read_responses

DATASET = "paper"
TRIM = ["typicality:31"]
VARY = ["Start", "lapse", "guess"]
FEATURES = "shape,color,size"
EGGS = Path(__file__).parents[1] / "examples" / "eggs"
NOISE = dict.fromkeys(["alpha", "lapse", "guess"], "fit")


@contextmanager
def empty_home() -> Iterator[Stack]:
    stack = Stack(Path(tempfile.mkdtemp(prefix="lotfit-benchmark-")))
    try:
        yield stack
    finally:
        stack.destroy()
        shutil.rmtree(stack.home, ignore_errors=True)


@contextmanager
def empty_store(processes: int) -> Iterator[tuple[Stack, Lab]]:
    with empty_home() as stack:
        stack.start(processes)
        with Lab.connect(home=stack.home) as lab:
            yield stack, lab


@dataclass(frozen=True)
class Workload:
    file: Path
    scratch: Path

    @classmethod
    def prepare(cls, file: Path | None, scratch: Path) -> Self:
        if file is None:
            file = scratch / "simulated.csv.gz"
            with empty_store(0) as (_, lab):
                lab.simulate("simulated", weights={"math": 2, "even": 14, "odd": 5}, random_participants=31)
                query = "SELECT examples::text AS set, participant AS id, response::int AS rating, target"
                lab.sql(f"{query} FROM trials").to_csv(file, index=False)
        return cls(file, scratch)

    def beside(self, name: str) -> Path:
        if not (file := self.file.with_name(name)).exists():
            raise SystemExit(f"This benchmark needs {name}, beside the trials of the number game.")
        return file

    @cached_property
    def observations(self) -> Observations:
        table = read_responses(self.file).table
        return Observations.of(table, apply_rules(table, parse_rules(TRIM)).kept)

    @contextmanager
    def store(self, processes: int) -> Iterator[tuple[Stack, Lab]]:
        """A store that holds the data, whose workers have loaded their kernels but kept none of the work."""
        with empty_store(processes) as (stack, lab):
            lab.import_data(self.file, DATASET)
            lab.simulate("warm-up", participants=5)
            sizes = {"preset": "quick", "draws": 20, "warmup": 20, "search_steps": 2000}
            lab.wait([lab.fit("warm-up", "compositional", seed=seed, **sizes) for seed in range(6)])
            yield stack, lab
