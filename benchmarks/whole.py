import os
import statistics
import subprocess
import time
from collections.abc import Iterator

from benchmarks.measuring import Figure, MemoryWatch, Usage, usage
from benchmarks.startup import LOTFIT
from benchmarks.workload import DATASET, TRIM, Workload, empty_home
from lotfit import Lab
from lotfit.reading.grammars import PAPER_GRAMMARS

_REPEATS = 3


def _analyze(workload: Workload, **variables: str) -> tuple[float, float, float, float]:
    """Return the seconds, peak memory, largest R-hat and least ESS, starting with no store."""
    command = [LOTFIT, "analyze", str(workload.file), "--name", DATASET, "--exclude", *TRIM]
    with empty_home() as stack:
        environment = {**os.environ, "LOTFIT_HOME": str(stack.home), "LOTFIT_WORKER_PROCESSES": "2"}
        with MemoryWatch(lambda: [os.getpid(), stack.status()["supervisor"]["pid"]]) as memory:
            started = time.perf_counter()
            subprocess.run(
                command, env=environment | variables, cwd=workload.scratch, check=True, capture_output=True
            )
            seconds = time.perf_counter() - started
        with Lab.connect(home=stack.home) as lab:
            r_hat, ess = lab.sql("SELECT max(r_hat), min(ess_bulk) FROM rule_estimates").iloc[0]
    return seconds, memory.peak, r_hat, ess


def _search_and_fit(workload: Workload, processes: int) -> Usage:
    with workload.store(processes) as (stack, lab), usage(stack) as used:
        lab.wait([lab.fit(DATASET, grammar, exclude=TRIM) for grammar in PAPER_GRAMMARS], progress=False)
    return used


def run(workload: Workload) -> Iterator[Figure]:
    cache = str(workload.scratch / "kernels")
    cold = _analyze(workload, NUMBA_CACHE_DIR=cache)
    runs = [_analyze(workload, NUMBA_CACHE_DIR=cache) for _ in range(_REPEATS)]
    seconds, memory, r_hat, ess = zip(*runs, strict=True)
    yield Figure("`analyze`, from no store to the report", statistics.median(seconds), "s", at_most=60)
    yield Figure("`analyze`, the first time, which compiles the kernels", cold[0], "s")
    yield Figure("`analyze`: largest process", max(*memory, cold[1]), "MB", at_most=1000)
    yield Figure("`analyze`: largest R-hat", max(r_hat), at_most=1.01)
    yield Figure("`analyze`: least bulk ESS", min(ess), at_least=400)
    pairs = [(_search_and_fit(workload, 1), _search_and_fit(workload, 2)) for _ in range(_REPEATS)]
    gain = statistics.median(one.wall / two.wall for one, two in pairs)
    yield Figure("Two worker processes against one", gain, "times", at_least=1.8)
    # These overlap, since the worker waits while PostgreSQL writes.
    waiting = statistics.median(1 - one.pool / one.wall for one, _ in pairs)
    serving = statistics.median(two.other / two.cpu for _, two in pairs)
    yield Figure("Overhead: time that one worker process waits", 100 * waiting, "%", at_most=10)
    yield Figure("Overhead: CPU time of the servers, dispatcher and client", 100 * serving, "%", at_most=10)
