"""An import and a default fit, with ten times the participants, the sequences or the choices."""

import time
from collections.abc import Iterator
from typing import Any

import pandas as pd

from benchmarks import eggs
from benchmarks.measuring import Figure, MemoryWatch
from benchmarks.workload import EGGS, Workload, empty_store

_TIMES = 10


def _cost(trials: pd.DataFrame, reading: dict[str, Any], **settings: Any) -> tuple[float, float]:
    """Return the seconds and the largest worker process, after a brief fit has warmed the workers."""
    with empty_store(2) as (stack, lab):
        lab.import_data(trials.head(1100), "warm-up", **reading)
        brief = [lab.fit("warm-up", seed=seed, draws=10, warmup=10, **settings) for seed in range(2)]
        lab.wait(brief, progress=False)
        with MemoryWatch(lambda: [stack.status()["workers"][0]["pid"]]) as memory:
            started = time.perf_counter()
            lab.fit(lab.import_data(trials, "timed", **reading), **settings).wait(progress=False)
            return time.perf_counter() - started, memory.peak


def _growth(what: str, less: tuple[float, float], more: tuple[float, float]) -> Iterator[Figure]:
    for measure, small, large in zip(("time", "memory"), less, more, strict=True):
        yield Figure(f"{what}: {measure}", large / small, "times", at_most=_TIMES)


def _copied(trials: pd.DataFrame, *names: str) -> pd.DataFrame:
    return pd.concat(
        [
            trials.assign(**{name: f"{copy}-" + trials[name].astype(str) for name in names})
            for copy in range(_TIMES)
        ],
        ignore_index=True,
    )


def run(workload: Workload) -> Iterator[Figure]:
    trials = pd.read_csv(workload.beside(eggs.FILE))
    reading = {"inputs": eggs.INPUTS, "choices": "0..16"}
    settings = {
        "grammar": EGGS / "eggs.grammar",
        "primitives": EGGS / "eggs.py",
        "alpha": "fit",
        "lapse": "fit",
    }
    usual = _cost(trials, reading, **settings)
    larger = {
        "participants": (_copied(trials, "participant"), reading),
        "sequences": (_copied(trials, "participant", "sequence"), reading),
        "choices": (trials, reading | {"choices": "0..169"}),
    }
    for what, given in larger.items():
        yield from _growth(f"Eggs with {_TIMES} times the {what}", usual, _cost(*given, **settings))
    numbers = pd.read_csv(workload.file).sort_values("id", kind="stable")
    people = numbers["id"].drop_duplicates()
    few = numbers[numbers["id"].isin(people.sample(len(people) // _TIMES, random_state=0))]
    costs = (
        _cost(given, {}, grammar="mixture", vary=["Start", "lapse", "guess"]) for given in (few, numbers)
    )
    yield from _growth(f"`mixture` with people varying, and {_TIMES} times the participants", *costs)
