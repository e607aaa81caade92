"""Whole fits of the models of how people answer and differ, through the store on two cores."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from benchmarks.measuring import Figure, MemoryWatch, usage
from benchmarks.workload import DATASET, NOISE, TRIM, Workload
from lotfit import Fit, Lab

# Each model's title, the seconds that it may take, and its settings.
PARTS: dict[str, tuple[str, float, dict[str, Any]]] = {
    "classes": ("Two classes", 120, {"classes": 2}),
    "sample": ("`sample`", 180, {"decision": "sample"}),
    "vary": ("Start, lapse and guess varying", 600, {"vary": ["Start", "lapse", "guess"]}),
}


def warm_up(lab: Lab, settings: dict[str, Any]) -> None:
    """Have the workers compile and load this model's kernels."""
    sizes = {"preset": "quick", "draws": 10, "warmup": 10}
    lab.wait(
        [lab.fit("warm-up", "mixture", seed=seed, **sizes, **NOISE, **settings) for seed in range(2)],
        progress=False,
    )


def convergence_of(fit: Fit) -> tuple[float, float]:
    """Return the largest R-hat and the least bulk ESS of all that a fit reports, or NaN if one is missing."""
    table = pd.concat([part for part in (fit.summary(), fit.population()) if len(part)])
    r_hat, ess = (table[name].to_numpy(float) for name in ("r_hat", "ess_bulk"))
    return r_hat.max(), ess.min()


def run(workload: Workload, *parts: str) -> Iterator[Figure]:
    for title, seconds, settings in map(PARTS.__getitem__, parts or PARTS):
        # A store for each, so that no worker holds memory from another model.
        with workload.store(processes=2) as (stack, lab):
            warm_up(lab, settings)
            with MemoryWatch(lambda: [stack.status()["workers"][0]["pid"]]) as memory, usage(stack) as used:
                fit = lab.fit(DATASET, "independent", exclude=TRIM, draws=1000, **NOISE, **settings).wait(
                    progress=False
                )
            r_hat, ess = convergence_of(fit)
            divergences = fit.chains()["divergences"].sum()
        yield Figure(f"{title}: all of `lotfit fit`", used.wall, "s", at_most=seconds)
        yield Figure(f"{title}: largest R-hat", r_hat, at_most=1.01)
        yield Figure(f"{title}: least bulk ESS", ess, at_least=400)
        yield Figure(f"{title}: divergences", divergences)
        yield Figure(f"{title}: largest worker process", memory.peak, "MB", at_most=2000)
