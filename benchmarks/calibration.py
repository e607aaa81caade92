"""Simulation-based calibration: truths from the prior, and one space for simulating and fitting."""

from collections.abc import Iterator
from typing import Any

from scipy.stats import kstest

from benchmarks.measuring import Figure
from benchmarks.workload import Workload, empty_store

_NOISE = dict.fromkeys(["alpha", "lapse", "guess"], "fit")
_STUDIES: dict[str, dict[str, Any]] = {
    "`mixture`, NUTS": {"grammar": "mixture", "replicates": 1000},
    "`mixture`, MH": {
        "grammar": "mixture",
        "replicates": 1000,
        "sampler": "mh",
        "draws": 1500,
        "warmup": 200,
    },
    "`independent`, noise fitted": {"grammar": "independent", "replicates": 300, **_NOISE},
    "`compositional`": {"grammar": "compositional", "replicates": 200},
}


def run(_: Workload) -> Iterator[Figure]:
    with empty_store(2) as (_stack, lab):
        for title, study in _STUDIES.items():
            recovery = lab.recover(participants=10, preset="quick", **study).wait(progress=False)
            summary, replicates = recovery.summary(), recovery.replicates()
            covered = replicates["truth"].between(replicates["q05"], replicates["q95"])
            error = covered.groupby(replicates["replicate"]).mean().sem()
            uniform = min(kstest(ranks, "uniform").pvalue for _, ranks in replicates.groupby("rule")["rank"])
            yield Figure(f"{title}: 90% intervals that hold the truth", covered.mean(), f"± {error:.3f}")
            yield Figure(f"{title}: largest bias", (summary["bias"] / summary["bias_se"]).abs().max(), "SE")
            yield Figure(f"{title}: least p of uniform ranks, of {len(summary)} rules", uniform)
