"""Whether `power` predicts what groups of the participants show."""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from benchmarks.groups import Crowd
from benchmarks.measuring import Figure
from benchmarks.workload import DATASET, TRIM, Workload
from lotfit import Fit, Lab
from lotfit_workers.inference.climbing import ascend
from lotfit_workers.inference.posterior import LogRatios, all_but_largest

_SIZES = (20, 50, 100, 200)
_EFFECT = 0.1
_STUDIES = 1000
_WIDER_STUDIES = 200
_DIFFERING = {"two classes": {"classes": 2, "guess": "fit"}, "varying people": {"vary": ["Start", "guess"]}}
_RECOVERED = 50
_PILOTS = 60
_PILOT_SIZES = (20, 50)


def found_share(
    crowd: Crowd, participants: int, effect: float, studies: int, rng: np.random.Generator
) -> float:
    """Return how often two groups, whose first estimates truly differ by so much, are found to differ."""
    found = 0
    sides = [crowd.tilted(0, side * effect / 2) for side in (1, -1)]
    for _ in range(studies):
        high, low = (crowd.fitted(rng.choice(crowd.size, participants, p=chances)) for chances in sides)
        reach = stdtrit(participants - 1, 0.975) * np.hypot(high.errors[0], low.errors[0])
        found += abs(high.estimates[0] - low.estimates[0]) > reach
    return found / studies


def run(workload: Workload) -> Iterator[Figure]:
    with workload.store(processes=2) as (_, lab):
        mixture, independent = (
            lab.fit(DATASET, name, exclude=TRIM).wait() for name in ("mixture", "independent")
        )
        yield from _mixture(lab, mixture)
        yield from _independent(lab, independent)
        yield from _recoveries(lab, independent)
        for fit in (mixture, independent):
            yield from _small_pilots(lab, fit)
        for people, settings in _DIFFERING.items():
            yield from _differing(
                lab, lab.fit(DATASET, "mixture", exclude=TRIM, preset="quick", **settings), people
            )


def _mixture(lab: Lab, fit: Fit) -> Iterator[Figure]:
    began = time.perf_counter()
    crowd = Crowd.of(fit)
    rng = np.random.default_rng(0)
    rows = lab.power(fit, _SIZES, effect={"math": _EFFECT}).wait().summary().query("rule == 'math'")
    yield Figure("Power: mixture, time", time.perf_counter() - began, "s")
    for row in rows.itertuples():
        title = f"Power: mixture, {row.participants} participants"
        yield Figure(f"{title}, predicted error of math", row.se)
        yield Figure(
            f"{title}, error in groups", crowd.estimates(row.participants, _STUDIES, rng)[:, 0].std()
        )
        yield Figure(f"{title}, predicted power", 100 * row.power, "%")
        found = found_share(crowd, row.participants, _EFFECT, _STUDIES, rng)
        yield Figure(f"{title}, share of studies that find the effect", 100 * found, "%")


def _best_mode(crowd: Crowd, people: np.ndarray, everyones: np.ndarray) -> np.ndarray:
    """From the initial weights alone, one group in six climbs to a lesser mode."""
    likelihood = crowd._likelihood(crowd.group(people))
    starts = [crowd.layout.of(values) for values in (crowd.layout.model.initial_estimates, everyones)]
    posterior = LogRatios(likelihood, crowd.layout, all_but_largest(crowd.layout, starts[1]))
    peaks = [ascend(likelihood, posterior, posterior.ratios(start)) for start in starts]
    return posterior.estimates(max(peaks, key=lambda peak: peak[0])[1])


def _independent(lab: Lab, fit: Fit) -> Iterator[Figure]:
    crowd = Crowd.of(fit)
    rng = np.random.default_rng(1)
    truth = crowd.fitted(np.arange(crowd.size)).estimates
    began = time.perf_counter()
    rows = lab.power(fit, _SIZES).wait().summary()
    yield Figure("Power: independent, time", time.perf_counter() - began, "s")
    shown = []
    for size in _SIZES:
        groups = [_best_mode(crowd, rng.choice(crowd.size, size), truth) for _ in range(_WIDER_STUDIES)]
        shown.append(np.sqrt(((groups - truth) ** 2).mean(axis=0)))
    for is_rough, ratios in (rows["se"] / np.concatenate(shown)).groupby(rows["rough"]):
        yield from _spread(
            f"Power: independent, {len(ratios)} errors {'' if is_rough else 'not '}rough", ratios
        )


def _spread(title: str, ratios: pd.Series) -> Iterator[Figure]:
    for name, share in {"least": 0, "10%": 0.1, "median": 0.5, "90%": 0.9, "greatest": 1}.items():
        yield Figure(f"{title}, predicted over found, {name}", ratios.quantile(share), "times")


def _recoveries(lab: Lab, fit: Fit) -> Iterator[Figure]:
    """A recovery's errors should be those that `power` predicts, with the fit's stimuli and with others."""
    cells = fit.predictions()[["examples", "target"]]
    sets = cells["examples"].drop_duplicates().sample(60, random_state=0)
    design = cells[cells["examples"].isin(sets)].groupby("examples").sample(20, random_state=0)
    new = {
        "design": design.assign(examples=design["examples"].map(list).map(str)),
        "sets_per_participant": 15,
    }
    for stimuli, given in {"own stimuli": {}, "new stimuli": new}.items():
        title = f"Recovery: independent, {_RECOVERED} participants, {stimuli}"
        predicted = lab.power(fit, _RECOVERED, **given).wait().summary()["se"]
        sizes = {"participants": _RECOVERED, "replicates": 100, "chains": 1, "draws": 150, "warmup": 30}
        found = lab.recover(fit=fit, **sizes, **given).wait(progress=False).summary()
        yield Figure(f"{title}, predicted error of math", predicted[0])
        yield Figure(f"{title}, error of math", found["rmse"][0])
        yield Figure(f"{title}, intervals that hold the truth", 100 * found["covered_90"].mean(), "%")
        yield from _spread(title, predicted / found["rmse"])


def _small_pilots(lab: Lab, fit: Fit) -> Iterator[Figure]:
    """How often a small pilot's interval holds the error that all the participants predict."""

    def predicted(pilot: Fit) -> pd.Series:
        return lab.power(pilot, 200).wait(progress=False).summary().iloc[0]

    everyone = np.array(fit._results().observations().participants)
    rng = np.random.default_rng(3)
    truth = predicted(fit)
    trimmed = lab.preview_exclusions(DATASET, TRIM).removals["participant"].tolist()
    for size in _PILOT_SIZES:
        rules = [
            "participants:" + ",".join([*rng.permutation(everyone)[size:], *trimmed]) for _ in range(_PILOTS)
        ]
        pilots = [
            lab.fit(DATASET, fit.grammar, exclude=[rule], chains=1, draws=50, warmup=20) for rule in rules
        ]
        lab.wait(pilots, progress=False)
        rows = pd.DataFrame(map(predicted, pilots))
        title = f"Power: {fit.grammar}, pilots of {size}"
        held = (rows["se_low"] < truth["se"]) & (truth["se"] < rows["se_high"])
        yield Figure(f"{title}, 90% intervals that hold the error of math", 100 * held.mean(), "%")
        yield Figure(
            f"{title}, median share of that error predicted", 100 * rows["se"].median() / truth["se"], "%"
        )


def _differing(lab: Lab, fit: Fit, people: str) -> Iterator[Figure]:
    fit.wait()
    began = time.perf_counter()
    title = f"Power: mixture with {people}"
    predicted = lab.power(fit, 50).wait().summary()["se"][0]
    yield Figure(f"{title}, time", time.perf_counter() - began, "s")
    start = fit._results().arrays()["map_values"]
    rng = np.random.default_rng(4)
    centres = fit._results().model.population.centre(Crowd.of(fit).estimates(50, _WIDER_STUDIES, rng, start))
    yield Figure(f"{title}, 50 participants, predicted error of math", predicted)
    yield Figure(f"{title}, 50 participants, error in groups", centres[:, 0].std())
