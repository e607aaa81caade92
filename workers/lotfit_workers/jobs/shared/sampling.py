"""Run a sampling chain inside a task."""

import time
from collections.abc import Callable

from lotfit.specs.fit import ModelSpec, Sampling
from lotfit_workers.inference.density import Sampled
from lotfit_workers.inference.samplers.chain import Chain
from lotfit_workers.jobs.shared.inputs import CHAIN, stream

_SLICE_SECONDS = 0.2


def new_chain(spec: ModelSpec, sampling: Sampling, density: Sampled, *key: int) -> Chain:
    options = sampling.sampler, sampling.warmup, sampling.target_accept
    return Chain(density, density.dimensions, stream(spec, CHAIN, *key), *options)


def run_chain(chain: Chain, sampling: Sampling, report: Callable[[float], None]) -> None:
    """Run to the end in slices of about equal time. Where the slices end changes no draw."""
    end, iterations = sampling.warmup + sampling.draws, 1
    while chain.iteration < end:
        started = time.monotonic()
        chain.advance(min(iterations, end - chain.iteration))
        iterations = (
            iterations * 2 if time.monotonic() - started < _SLICE_SECONDS else max(iterations // 2, 1)
        )
        report(chain.iteration / end)
