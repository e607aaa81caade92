import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.measuring import Figure, keep_to_one_core, usage
from benchmarks.workload import DATASET, TRIM, Workload
from lotfit.model.observations import Observations
from lotfit_workers.inference.estimates import convergence

_WARMUP = 300
_DRAWS = 1000
_UNIT = "effective draws per CPU-second"


def _run_peer(data: Observations, form: str) -> tuple[np.ndarray, float]:
    keep_to_one_core()
    from benchmarks import numpyro_peer

    return numpyro_peer.sample(data, getattr(numpyro_peer, form)(data), _WARMUP, _DRAWS)


def run(workload: Workload) -> Iterator[Figure]:
    with workload.store(processes=1) as (stack, lab):
        with usage(stack) as used:
            fit = lab.fit(DATASET, "independent", exclude=TRIM).wait(progress=False)
        summary = fit.summary()
    own = summary["ess_bulk"].min() / used.cpu
    yield Figure("Independent fit: all of `lotfit fit`", own, _UNIT)
    for form, target in [("folded", 3), ("dense", 200)]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            theta, seconds = pool.submit(_run_peer, workload.observations, form).result()
        peer = min(convergence(rule)["ess_bulk"] or 0 for rule in np.moveaxis(theta, -1, 0)) / seconds
        gap = (np.abs(theta.mean(axis=(0, 1)) - summary["mean"]) / summary["sd"]).max()
        yield Figure(f"Independent fit: {form} NumPyro", peer, _UNIT)
        yield Figure(f"Independent fit: against {form} NumPyro", own / peer, "times", at_least=target)
        yield Figure(f"Independent fit: largest gap from {form} NumPyro's means", gap, "sd", at_most=0.25)
