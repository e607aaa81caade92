"""Whole fits beside NumPyro. lotfit is charged for all its processes, and NumPyro for its chain alone."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measuring import Figure, keep_to_one_core, usage
from benchmarks.workload import DATASET, NOISE, TRIM, VARY, Workload
from lotfit.model.observations import Observations
from lotfit_workers.inference.estimates import convergence

_UNIT = "effective draws per CPU-second"
# Each model's title, its settings, and how many times NumPyro's rate is wanted.
PARTS: dict[str, tuple[str, dict[str, Any], float | None]] = {
    "independent": ("`independent`", {}, 15),
    "classes": ("Two classes", {"classes": 2, **NOISE}, None),
    "varying": ("Start, lapse and guess varying", {"vary": VARY, **NOISE}, 5),
}


def _run_peer(part: str, data: Observations, own: np.ndarray) -> tuple[np.ndarray, float]:
    keep_to_one_core()
    return import_module(f"benchmarks.numpyro_{part}").sample(data, own)


def run(workload: Workload, *parts: str) -> Iterator[Figure]:
    for part in parts or PARTS:
        title, settings, target = PARTS[part]
        with workload.store(processes=1) as (stack, lab):
            lab.fit("warm-up", "mixture", preset="quick", draws=10, warmup=10, **settings).wait(
                progress=False
            )
            with usage(stack) as used:
                fit = lab.fit(DATASET, "independent", exclude=TRIM, intervals="independent", **settings)
                fit.wait(progress=False)
            ess = pd.concat([table for table in (fit.summary(), fit.population()) if len(table)])[
                "ess_bulk"
            ].min()
            stored = fit._results()
            population, own = stored.model.population, np.concatenate(stored.drawn_for_model())
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            draws, seconds = pool.submit(_run_peer, part, workload.observations, own).result()
        peer = (
            min(convergence(column[None])["ess_bulk"] or 0 for column in population.reported(draws).T)
            / seconds
        )
        gap = (np.abs(draws.mean(axis=0) - own.mean(axis=0)) / own.std(axis=0)).max()
        yield Figure(f"{title}: all of `lotfit fit`", ess / used.cpu, _UNIT)
        yield Figure(f"{title}: NumPyro", peer, _UNIT)
        yield Figure(f"{title}: against NumPyro", ess / used.cpu / peer, "times", at_least=target)
        yield Figure(f"{title}: largest gap from NumPyro's means", gap, "sd")
