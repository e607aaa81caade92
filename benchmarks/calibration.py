"""Simulation-based calibration: truths from the prior, and one space for simulating and fitting."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import kstest

from benchmarks.measuring import Figure
from benchmarks.workload import NOISE, Workload, empty_store
from lotfit import Lab

_EXPONENTS = dict.fromkeys(["size_exponent", "prior_exponent", "slope"], "fit")
_MADE_UP = {"participants": 10}
_SMALL = {"like": "answers", "chains": 1}
# Each study's title, grammar, replicates and other settings.
PARTS: dict[str, tuple[str, str, int, dict[str, Any]]] = {
    "nuts": ("`mixture`, NUTS", "mixture", 1000, _MADE_UP),
    "mh": ("`mixture`, MH", "mixture", 1000, {"sampler": "mh", "draws": 1500, "warmup": 200, **_MADE_UP}),
    "independent": ("`independent`, noise fitted", "independent", 300, NOISE | _MADE_UP),
    "compositional": ("`compositional`", "compositional", 200, _MADE_UP),
    "exponents": ("Exponents and slope, with negatives", "mixture", 80, _SMALL | _EXPONENTS),
    "sample": ("`sample`, noise fitted", "mixture", 50, {**_SMALL, **NOISE, "decision": "sample"}),
    "ratings": ("Ratings, noise fitted", "mixture", 80, {**_SMALL, **NOISE, "like": "ratings"}),
    "classes": ("Two classes, lapse fitted", "mixture", 60, {**_SMALL, "classes": 2, "lapse": "fit"}),
    "vary": ("Start varying with age", "mixture", 40, {**_SMALL, "vary": "Start", "covariate": "age"}),
}
# Examples, and negative examples.
_SETS = [
    ([16], []),
    ([33], []),
    ([16, 8], []),
    ([16, 8], [10]),
    ([20, 30], [25]),
    ([21, 27], [3, 90]),
    ([15, 25, 35], []),
    ([12, 18, 24, 19], []),
]


def _import_designs(lab: Lab) -> None:
    """Twenty people of several ages judge ten targets for each set. A recovery ignores their responses."""
    rng = np.random.default_rng(0)
    rows = [
        (person, 5 + person, examples, negatives, target + 1, int(rng.integers(2)))
        for person in range(20)
        for examples, negatives in _SETS
        for target in rng.choice(50, 10, replace=False)
    ]
    design = pd.DataFrame(rows, columns=["participant", "age", "examples", "negatives", "target", "response"])
    lab.import_data(design, "answers")
    lab.import_data(design.assign(response=rng.integers(1, 8, len(design))), "ratings", scale="1..7")


def run(_: Workload, *parts: str) -> Iterator[Figure]:
    with empty_store(2) as (_stack, lab):
        _import_designs(lab)
        for title, grammar, count, settings in map(PARTS.__getitem__, parts or PARTS):
            # Only the posterior as it is gives the truth a uniform rank.
            recovery = lab.recover(
                grammar, replicates=count, preset="quick", intervals="independent", **settings
            )
            recovery.wait(progress=False)
            replicates = recovery.replicates()
            covered = replicates["truth"].between(replicates["q05"], replicates["q95"])
            error = covered.groupby(replicates["replicate"]).mean().sem()
            by_rule = replicates.assign(miss=replicates["mean"] - replicates["truth"]).groupby("rule")
            uniform = min(kstest(ranks, "uniform").pvalue for _, ranks in by_rule["rank"])
            bias = (by_rule["miss"].mean() / by_rule["miss"].sem()).abs().max()
            yield Figure(f"{title}: 90% intervals that hold the truth", covered.mean(), f"± {error:.3f}")
            yield Figure(f"{title}: largest bias", bias, "SE")
            yield Figure(f"{title}: least p of uniform ranks, of {len(by_rule)} estimates", uniform)
