"""Whether a chosen design gains what it promises, in simulated studies."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.groups import Crowd
from benchmarks.measuring import Figure
from benchmarks.workload import DATASET, NOISE, TRIM, Workload
from lotfit import Design, Fit, Lab
from lotfit.model.observations import Observations

_PLAN = {"sets": 60, "targets": 30, "participants": 100, "sets_per_participant": 15}
_PAPER_SIZES = (50, 100, 200, 400, 800)
_STUDIES = 200
_CROWD = 4000
_PEOPLE: dict[str, dict[str, Any]] = {
    "alike": {},
    "sampling a hypothesis": {"decision": "sample", **NOISE},
    "in two classes": {"classes": 2, **NOISE},
    "varying": {"vary": ["Start", "lapse", "guess"]},
}


def run(workload: Workload) -> Iterator[Figure]:
    with workload.store(processes=2) as (_, lab):
        mixture, fit = (lab.fit(DATASET, name, exclude=TRIM).wait() for name in ("mixture", "independent"))
        began = time.perf_counter()
        design = lab.design(fit, **_PLAN).wait()
        yield Figure("Design: time", time.perf_counter() - began, "s")
        yield Figure("Design: predicted gain over the paper's stimuli", design.summary()["gain"][0], "times")
        for row in (
            lab.design([mixture, fit], **_PLAN).wait().attributions().query("responses < 500").itertuples()
        ):
            title = f"Design: {row.responses} responses from {row.fit}, {row.stimuli} stimuli"
            yield Figure(f"{title}, attributed rightly", 100 * row.correct, "%")
        for people, settings in _PEOPLE.items():
            truth = lab.fit(DATASET, exclude=TRIM, preset="quick", **settings).wait() if settings else fit
            yield from _simulated(lab, fit, truth, design, f"Design: people {people}")


def _simulated(lab: Lab, fit: Fit, truth: Fit, design: Design, title: str) -> Iterator[Figure]:
    """Simulate people from the `truth`, and fit groups of them as the `fit` was fitted."""
    rng = np.random.default_rng(0)
    sets_each = _PLAN["sets_per_participant"]
    size = _PLAN["participants"]
    pilot = lab.simulate(f"{title}, pilot", fit=truth)
    paper = Crowd.of(fit, _at_paper_stimuli(truth, rng))
    crowd = lab.simulate(title, fit=truth, design=design, sets_per_participant=sets_each, participants=_CROWD)
    chosen = Crowd.of(fit, lab._session.filtered(crowd.name, ()).observations)
    precision, errors = _precision(chosen, size, rng)
    precisions = [_precision(paper, people, rng)[0] for people in _PAPER_SIZES]
    needed = np.exp(np.interp(precision, precisions, np.log(_PAPER_SIZES)))
    yield Figure(f"{title}, gain in simulated studies", needed / size, "times")
    predicted = lab.power(lab.fit(pilot.name).wait(), size, design=design, sets_per_participant=sets_each)
    rows = predicted.wait().summary()
    ratios = (rows["se"] / errors)[~rows["rough"]]
    yield Figure(f"{title}, predicted error of math over that found", ratios[0], "times")
    for share in (0.1, 0.5, 0.9):
        yield Figure(
            f"{title}, that ratio's {share:.0%} quantile over all rules", ratios.quantile(share), "times"
        )


def _at_paper_stimuli(truth: Fit, rng: np.random.Generator) -> Observations:
    """Return a crowd of simulated people, each of whom had the trials of a real one."""
    stored = truth._results()
    real = Crowd.of(truth)
    trials = real.group(rng.choice(real.size, _CROWD))
    predictor = truth._at_map().predictor(trials.stimuli)
    return predictor.simulated_data(stored.arrays()["map_values"], trials.trials, trials.participants, rng)


def _precision(crowd: Crowd, participants: int, rng: np.random.Generator) -> tuple[float, np.ndarray]:
    """Return the log determinant of the precision that studies reach, and each estimate's RMS error.

    Errors are from the whole crowd's estimates. The precision is that of the distinct weights' log ratios.
    """
    layout = crowd.layout
    truth = crowd.fitted(np.arange(crowd.size)).estimates
    estimates = crowd.estimates(participants, _STUDIES, rng)
    logs = np.log([layout.of(study) / layout.of(truth) for study in estimates])
    contrasts = np.hstack([np.diff(logs[:, layout.group == group]) for group in np.unique(layout.group)])
    return -np.linalg.slogdet(contrasts.T @ contrasts)[1], np.sqrt(((estimates - truth) ** 2).mean(axis=0))
