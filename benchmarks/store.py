import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.measuring import Figure, MemoryWatch, median_seconds
from benchmarks.startup import LOTFIT
from benchmarks.workload import Workload, empty_store
from lotfit import Lab


def _import(file: Path) -> tuple[float, float]:
    """Return the seconds and peak memory of the command, into a running store."""
    with empty_store(0) as (stack, _):
        command = [LOTFIT, "import", str(file), "--name", "timed"]
        home = {"LOTFIT_HOME": str(stack.home)}
        started = time.perf_counter()
        process = subprocess.Popen(command, env=os.environ | home, stdout=subprocess.DEVNULL)
        with MemoryWatch(lambda: [process.pid]) as memory:
            if process.wait():
                raise subprocess.CalledProcessError(process.returncode, command)
            return time.perf_counter() - started, memory.peak


def _importing(workload: Workload) -> Iterator[Figure]:
    trials = pd.read_csv(workload.file, dtype=str)
    tenfold = workload.scratch / "tenfold.csv.gz"
    pd.concat(trials.assign(id=f"{copy}-" + trials["id"]) for copy in range(10)).to_csv(tenfold, index=False)
    seconds, memory = map(statistics.median, zip(*(_import(workload.file) for _ in range(3)), strict=True))
    more_seconds, more_memory = _import(tenfold)
    yield Figure(f"`lotfit import` of {len(trials):,} rows", seconds, "s", at_most=3)
    yield Figure("Import: time with 10 times the rows", more_seconds / seconds, "times", at_most=12)
    yield Figure("Import: memory with 10 times the rows", more_memory / memory, "times", at_most=12)


_QUERIES: dict[str, Callable[[Lab], object]] = {
    "listing jobs": lambda lab: lab.jobs(),
    "listing fits in SQL": lambda lab: lab.sql("SELECT fit, dataset, grammar, state, owner FROM fits"),
    "a summary": lambda lab: lab.get_fit("fit 0").summary(),
    "one fit's `lambda_samples`": lambda lab: lab.sql(
        "SELECT rule, avg(probability) FROM lambda_samples WHERE fit = 'fit 0' GROUP BY rule"
    ),
}


def _querying() -> Iterator[Figure]:
    with empty_store(2) as (_, one), empty_store(2) as (_, hundred):
        for lab, fits in [(one, 1), (hundred, 100)]:
            lab.simulate("small", participants=2)
            queued = [lab.fit("small", name=f"fit {seed}", seed=seed, preset="quick") for seed in range(fits)]
            lab.wait(queued, progress=False)
        for what, query in _QUERIES.items():
            less, more = median_seconds(partial(query, one), partial(query, hundred), repeats=50)
            yield Figure(
                f"100 fits against one: {what} ({more * 1e3:.1f} ms)", more / less, "times", at_most=2
            )


def run(workload: Workload) -> Iterator[Figure]:
    yield from _importing(workload)
    yield from _querying()
