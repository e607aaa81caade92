"""Whole commands beside the last release's, with every default on. This needs the git history."""

import io
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.measuring import Figure, MemoryWatch
from benchmarks.startup import LOTFIT
from benchmarks.workload import DATASET, FEATURES, TRIM, VARY, Workload, empty_home
from lotfit.local.stack import Stack

_RELEASE = "b631abb"
_PILOTS = 5
_PILOT_SIZE = 30
_BRIEF = "--chains", "2", "--draws", "10", "--warmup", "10"
_NOISE = "--alpha", "fit", "--lapse", "fit", "--guess", "fit"
_VARY = tuple(word for name in VARY for word in ("--vary", name))
_PILOTS_IN_PYTHON = f"""
import time
from lotfit import Lab
lab = Lab.connect()
for pilot in range({_PILOTS}):
    started = time.perf_counter()
    lab.fit(f"pilot{{pilot}}", "independent", seed=1).wait(progress=False)
    print(time.perf_counter() - started)
"""


class Timed(NamedTuple):
    what: str
    seconds: float
    at_most: float | None
    # The fit to read estimates from, and the largest process in MB.
    fit: str | None = None
    memory: float = 0


@dataclass
class Store:
    """A private store of one version, which is reached only through that version's commands."""

    stack: Stack
    folder: Path
    environment: dict[str, str]

    def run(self, *command: object) -> str:
        ran = subprocess.run(
            list(map(str, command)), env=self.environment, cwd=self.folder, capture_output=True, text=True
        )
        if ran.returncode:
            raise SystemExit(ran.stderr)
        return ran.stdout

    def timed(self, what: str, at_most: float | None, *arguments: object, fit: str | None = None) -> Timed:
        with MemoryWatch(lambda: [os.getpid(), self.stack.status()["supervisor"]["pid"]]) as memory:
            started = time.perf_counter()
            self.run(LOTFIT, *arguments)
            return Timed(what, time.perf_counter() - started, at_most, fit, memory.peak)

    def warm_up(self, *arguments: object) -> None:
        """Have both worker processes compile and load the kernels of a fit."""
        for seed in (8, 9):
            self.run(LOTFIT, "fit", *arguments, *_BRIEF, "--seed", seed, "--name", f"warm{seed}")
        self.run(LOTFIT, "wait", "warm8", "warm9")

    def estimates(self, fit: str) -> pd.DataFrame:
        """In the release, a refined fit has a longer name beside its unrefined parent."""
        query = f"SELECT * FROM rule_estimates WHERE fit IN ('{fit}', '{fit}-refined')"
        found = pd.read_csv(io.StringIO(self.run(LOTFIT, "sql", query, "--csv")))
        return found[found["fit"] == found["fit"].max()].set_index("rule")


def _analyze(store: Store, workload: Workload) -> Iterator[Timed]:
    arguments = "analyze", workload.file, "--name", DATASET, "--exclude", *TRIM, "--refine"
    yield store.timed("`analyze`, the first time after an install", None, *arguments)
    store.stack.destroy()
    yield store.timed(
        "`analyze`, from no store to the report", 0.33, *arguments, fit=f"{DATASET}/compositional"
    )


def _import_pilots(store: Store, workload: Workload, count: int) -> None:
    trials = pd.read_csv(workload.file)
    store.run(LOTFIT, "up")
    for pilot in range(count):
        chosen = trials["id"].drop_duplicates().sample(_PILOT_SIZE, random_state=pilot)
        trials[trials["id"].isin(chosen)].to_csv(store.folder / "pilot.csv", index=False)
        store.run(LOTFIT, "import", "pilot.csv", "--name", f"pilot{pilot}")


def _pilot(store: Store, workload: Workload) -> Iterator[Timed]:
    _import_pilots(store, workload, _PILOTS)
    store.warm_up("pilot0", "--grammar", "independent")
    what = f"`independent` on a pilot of {_PILOT_SIZE}"
    commands = [
        store.timed(what, None, "fit", f"pilot{pilot}", "--grammar", "independent", "--wait").seconds
        for pilot in range(_PILOTS)
    ]
    yield Timed(f"{what}, as a command", statistics.median(commands), 0.3)
    in_python = map(float, store.run(sys.executable, "-c", _PILOTS_IN_PYTHON).split())
    yield Timed(f"{what}, from Python", statistics.median(in_python), 0.3)


def _people(what: str, at_most: float, options: tuple, store: Store, workload: Workload) -> Iterator[Timed]:
    _import_pilots(store, workload, 1)
    store.warm_up("pilot0", "--grammar", "mixture", *_NOISE, *options)
    store.run(LOTFIT, "import", workload.file, "--name", DATASET)
    arguments = DATASET, "--grammar", "independent", "--exclude", *TRIM, *_NOISE, *options
    yield store.timed(what, at_most, "fit", *arguments, "--name", "timed", "--wait", fit="timed")
    if options == _VARY:
        yield store.timed("`power` for that fit", 0.2, "power", "timed")


def _quantified(store: Store, workload: Workload) -> Iterator[Timed]:
    file = workload.beside("piantadosi2016_trials.csv.gz")
    store.run(LOTFIT, "up")
    store.run(LOTFIT, "import", file, "--name", "objects", "--features", FEATURES)
    store.warm_up("objects", "--grammar", "conjunctions", "--exclude", "keep:list=L1")
    fitted = [
        word
        for name in ("alpha", "lapse", "decay", "prior-exponent", "slope")
        for word in (f"--{name}", "fit")
    ]
    arguments = (
        "objects",
        "--grammar",
        "quantified",
        "--exclude",
        "keep:list=L1",
        *fitted,
        "--guess",
        "exemplar",
    )
    yield store.timed(
        "`quantified` on list L1", 0.3, "fit", *arguments, "--name", "timed", "--wait", fit="timed"
    )


PARTS: dict[str, Callable[[Store, Workload], Iterator[Timed]]] = {
    "analyze": _analyze,
    "pilot": _pilot,
    "classes": partial(_people, "Two classes", 0.4, ("--classes", 2)),
    "sample": partial(_people, "`--decision sample`", 0.4, ("--decision", "sample")),
    "vary": partial(_people, "Start, lapse and guess varying", 0.2, _VARY),
    "quantified": _quantified,
}


def _install_release(scratch: Path) -> str:
    """Return a folder that, on PYTHONPATH, turns `lotfit` into the last release."""
    source, installed = scratch / "release", scratch / "release-installed"
    if not installed.exists():
        subprocess.run(["git", "clone", "--quiet", Path(__file__).parents[1], source], check=True)
        subprocess.run(["git", "checkout", "--quiet", _RELEASE], cwd=source, check=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--target", installed, source], check=True)
    return str(installed)


@contextmanager
def _store(workload: Workload, **variables: str) -> Iterator[Store]:
    with empty_home() as stack:
        variables |= {"LOTFIT_HOME": str(stack.home), "LOTFIT_WORKER_PROCESSES": "2"}
        yield Store(
            stack, workload.scratch, os.environ | variables | {"NUMBA_CACHE_DIR": str(workload.scratch)}
        )


def _measured(part: str, workload: Workload, **variables: str) -> list[tuple[Timed, pd.DataFrame | None]]:
    with _store(workload, **variables) as store:
        return [
            (timed, store.estimates(timed.fit) if timed.fit else None)
            for timed in PARTS[part](store, workload)
        ]


def run(workload: Workload, *parts: str) -> Iterator[Figure]:
    release = _install_release(workload.scratch)
    for part in parts or PARTS:
        pairs = zip(_measured(part, workload), _measured(part, workload, PYTHONPATH=release), strict=True)
        for (now, own), (then, released) in pairs:
            yield Figure(now.what, now.seconds, "s")
            yield Figure(
                f"{now.what}: against the release", now.seconds / then.seconds, "times", at_most=now.at_most
            )
            if now.memory:
                yield Figure(f"{now.what}: largest process", now.memory, "MB", at_most=2000)
            if own is not None and released is not None:
                yield Figure(f"{now.what}: largest R-hat", own["r_hat"].max(), at_most=1.01)
                yield Figure(f"{now.what}: least bulk ESS", own["ess_bulk"].min(), at_least=400)
                gaps = (own["mean"] - released["mean"]).abs() / own["sd"]
                yield Figure(
                    f"{now.what}: largest gap from the release, in {gaps.idxmax()}", gaps.max(), "sd"
                )
