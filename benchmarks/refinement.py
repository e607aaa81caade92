"""How far refinement moves the compositional estimates, and how much they depend on the search's seed."""

import time
from collections.abc import Iterator

import pandas as pd

from benchmarks.measuring import Figure, MemoryWatch
from benchmarks.workload import DATASET, TRIM, Workload
from lotfit import Fit

_SEEDS = 3
_SHOWN = [
    "math",
    "interval",
    "constant",
    "times",
    "plus",
    "ends_with",
    "prime",
    "const_2",
    "const_3",
    "const_5",
]


def _column(fits: list[Fit], name: str) -> pd.DataFrame:
    return pd.concat([fit.summary().set_index("rule")[name] for fit in fits], axis=1)


def run(workload: Workload) -> Iterator[Figure]:
    with workload.store(processes=2) as (stack, lab):
        first = [lab.fit(DATASET, "compositional", exclude=TRIM, search_seed=seed) for seed in range(_SEEDS)]
        lab.wait(first, progress=False)
        with MemoryWatch(lambda: [stack.status()["supervisor"]["pid"]]) as memory:
            started = time.perf_counter()
            refined = [fit.refine() for fit in first]
            lab.wait(refined, progress=False)
        yield Figure("Refining: time for each fit", (time.perf_counter() - started) / _SEEDS / 60, "min")
        yield Figure("Refining: largest process", memory.peak, "MB", at_most=1000)
        for kind, fits in [("First", first), ("Refined", refined)]:
            coverage = [fit.coverage()["coverage_map"].median() for fit in fits]
            size = lab.sql("SELECT * FROM spaces JOIN fits USING (space) WHERE fit = %s", [fits[0].name])
            estimates, errors = _column(fits, "map"), _column(fits, "clustered_se").mean(axis=1)
            spread = (estimates.max(axis=1) - estimates.min(axis=1)) / errors
            scores = fits[0].scores().set_index("stage").loc["map"]
            yield Figure(f"{kind} space: hypotheses", size["hypotheses"][0])
            yield Figure(
                f"{kind} space: median coverage at the MAP, worst seed", min(coverage), at_least=0.95
            )
            yield Figure(
                f"{kind} space: range over seeds, median rule", spread.median(), "clustered SE", at_most=1
            )
            yield Figure(
                f"{kind} space: range over seeds, `{spread.idxmax()}`",
                spread.max(),
                "clustered SE",
                at_most=1,
            )
            yield Figure(f"{kind} space: r2_cells", scores["r2_cells"])
            yield Figure(f"{kind} space: log score", scores["log_score"])
            yield Figure(f"{kind} space: warnings", sum(len(fit.warnings()) for fit in fits))
            for rule in _SHOWN:
                yield Figure(f"{kind} space: `{rule}`", estimates.loc[rule].mean(), f"± {errors[rule]:.3f}")
