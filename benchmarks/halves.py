"""How often random halves of the participants seem to differ."""

from collections.abc import Iterator

import numpy as np

from benchmarks.measuring import Figure
from benchmarks.workload import DATASET, TRIM, Workload
from lotfit import Fit, Lab

_SPLITS = 200


def fit_halves(lab: Lab, dataset: str, splits: int) -> list[list[Fit]]:
    """Fit the mixture to both halves of the trimmed participants, for each of so many splits."""
    trimmed = lab.preview_exclusions(dataset, TRIM).removals["participant"].tolist()
    people = lab.sql("SELECT participant FROM participants WHERE dataset = %s", [dataset])["participant"]
    kept = sorted(set(people) - set(trimmed))
    rng = np.random.default_rng(0)

    def without(half: np.ndarray) -> Fit:
        rule = "participants:" + ",".join([*half, *trimmed])
        return lab.fit(
            dataset, "mixture", exclude=[rule], chains=1, draws=200, warmup=30, intervals="independent"
        )

    pairs = [list(map(without, np.array_split(rng.permutation(kept), 2))) for _ in range(splits)]
    lab.wait([fit for pair in pairs for fit in pair], progress=False)
    return pairs


def run(workload: Workload) -> Iterator[Figure]:
    with workload.store(processes=2) as (_, lab):
        pairs = fit_halves(lab, DATASET, _SPLITS)
        for level in (0.95, 0.8):
            gaps = [first.difference(second, level=level).iloc[0] for first, second in pairs]
            share = np.mean([not gap["low"] < 0 < gap["high"] for gap in gaps])
            yield Figure(f"Halves: {level:.0%} clustered intervals that exclude zero", 100 * share, "%")
        sds = [np.hypot(*(fit.summary()["sd"][0] for fit in pair)) for pair in pairs]
        share = np.mean([abs(gap["difference"]) > 1.96 * sd for gap, sd in zip(gaps, sds, strict=True)])
        yield Figure("Halves: 95% posterior intervals that exclude zero", 100 * share, "%")
