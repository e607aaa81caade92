"""Two classes beside NumPyro. lotfit is charged for a whole fit, and NumPyro for its chain alone."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.measuring import Figure, keep_to_one_core, usage
from benchmarks.people import convergence_of, warm_up
from benchmarks.workload import DATASET, NOISE, TRIM, Workload
from lotfit.model.observations import Observations
from lotfit.model.predictor import Predictor
from lotfit_workers.inference.estimates import convergence

_WARMUP = 100
_DRAWS = 1000
_CHECKED = 3
_UNIT = "effective draws per CPU-second"


def _run_peer(data: Observations, own: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
    keep_to_one_core()
    from benchmarks import numpyro_classes

    log_likelihood = numpyro_classes.make_log_likelihood(data)
    values = np.array([log_likelihood(estimates) for estimates in own[:_CHECKED]])
    return values, *numpyro_classes.sample(log_likelihood, own, _WARMUP, _DRAWS)


def run(workload: Workload) -> Iterator[Figure]:
    data = workload.observations
    with workload.store(processes=1) as (stack, lab):
        warm_up(lab, {"classes": 2})
        with usage(stack) as used:
            fit = lab.fit(DATASET, "independent", exclude=TRIM, classes=2, **NOISE).wait(progress=False)
        r_hat, ess = convergence_of(fit)
        stored = fit._results()
        model = stored.model
        own = np.concatenate(stored.drawn_for_model())
    yield Figure("Two classes: all of `lotfit fit`", ess / used.cpu, _UNIT)
    yield Figure("Two classes: largest R-hat", r_hat, at_most=1.01)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        values, draws, seconds, steps = pool.submit(_run_peer, data, own).result()
    predictor = Predictor.in_space(model, data.stimuli, model.space.build().terms)
    expected = [
        predictor.people(estimates).log_probabilities(data, data.participant).sum()
        for estimates in own[:_CHECKED]
    ]
    np.testing.assert_allclose(values, expected, rtol=1e-10)
    peer = (
        min(convergence(column[None])["ess_bulk"] or 0 for column in model.population.reported(draws).T)
        / seconds
    )
    gap = (np.abs(draws.mean(axis=0) - own.mean(axis=0)) / own.std(axis=0)).max()
    yield Figure("Two classes: NumPyro, given the peak and its covariance", peer, _UNIT)
    yield Figure("Two classes: NumPyro's time for a gradient", seconds / steps * 1e3, "ms")
    yield Figure("Two classes: NumPyro's gradients for each draw", steps / _DRAWS)
    yield Figure("Two classes: against NumPyro", ess / used.cpu / peer, "times", at_least=5)
    yield Figure("Two classes: largest gap from NumPyro's means", gap, "sd", at_most=0.25)
