import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from benchmarks.measuring import Figure, MemoryWatch, Usage, usage
from benchmarks.startup import LOTFIT
from benchmarks.workload import DATASET, TRIM, Workload, empty_home
from lotfit import Lab

_GRAMMARS = "mixture", "independent", "compositional"
_REPEATS = 3
_RELEASE = "b631abb"


def _install_release(scratch: Path) -> str:
    """Return a folder that, on PYTHONPATH, turns `lotfit` into the last release. Needs the git history."""
    source = scratch / "release"
    installed = scratch / "release-installed"
    subprocess.run(["git", "clone", "--quiet", Path(__file__).parents[1], source], check=True)
    subprocess.run(["git", "checkout", "--quiet", _RELEASE], cwd=source, check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run([*pip, "--target", installed, source], check=True)
    return str(installed)


def _analyze(workload: Workload, **variables: str) -> tuple[float, float, float, float]:
    """Return the seconds, peak memory, largest R-hat and least ESS, starting with no store."""
    command = [LOTFIT, "analyze", str(workload.file), "--name", DATASET, "--exclude", *TRIM, "--refine"]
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
        lab.wait([lab.fit(DATASET, grammar, exclude=TRIM) for grammar in _GRAMMARS], progress=False)
    return used


def _pilots(workload: Workload) -> Iterator[Figure]:
    """Ten simulated participants, in a store that is running."""
    with workload.store(processes=2) as (_, lab):
        for grammar, preset in product(["mixture", "independent"], ["quick", "standard"]):
            seconds = []
            for seed in range(_REPEATS):
                pilot = lab.simulate(f"pilot-{grammar}-{preset}-{seed}", participants=10, seed=seed)
                started = time.perf_counter()
                lab.fit(pilot, grammar, preset=preset).wait(progress=False)
                seconds.append(time.perf_counter() - started)
            yield Figure(f"A pilot: `{grammar}`, {preset}", statistics.median(seconds), "s", at_most=2)


def run(workload: Workload) -> Iterator[Figure]:
    cache = str(workload.scratch / "kernels")
    cold = _analyze(workload, NUMBA_CACHE_DIR=cache)
    release = {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": _install_release(workload.scratch)}
    _analyze(workload, **release)
    turns = [
        (_analyze(workload, NUMBA_CACHE_DIR=cache), _analyze(workload, **release)) for _ in range(_REPEATS)
    ]
    runs = [now for now, _ in turns]
    ratio = statistics.median(now[0] / then[0] for now, then in turns)
    seconds, memory, r_hat, ess = zip(*runs, strict=True)
    yield Figure("`analyze`, from no store to the report", statistics.median(seconds), "s", at_most=60)
    yield Figure("`analyze` against the last release", ratio, "times as long", at_most=0.7)
    yield Figure("`analyze`, the first time, which compiles the kernels", cold[0], "s")
    yield Figure("`analyze`: largest process", max(*memory, cold[1]), "MB", at_most=1000)
    yield Figure("`analyze`: largest R-hat", max(r_hat), at_most=1.01)
    yield Figure("`analyze`: least bulk ESS", min(ess), at_least=400)
    yield from _pilots(workload)
    pairs = [(_search_and_fit(workload, 1), _search_and_fit(workload, 2)) for _ in range(_REPEATS)]
    gain = statistics.median(one.wall / two.wall for one, two in pairs)
    yield Figure("Two worker processes against one", gain, "times", at_least=1.8)
    # These overlap, since the worker waits while PostgreSQL writes.
    waiting = statistics.median(1 - one.pool / one.wall for one, _ in pairs)
    serving = statistics.median(two.other / two.cpu for _, two in pairs)
    yield Figure("Overhead: time that one worker process waits", 100 * waiting, "%", at_most=10)
    yield Figure("Overhead: CPU time of the servers, dispatcher and client", 100 * serving, "%", at_most=10)
