"""Fit a model to observations in a space. This needs no store, which a job adds together with checkpoints."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from lotfit.model.assembly import Model
from lotfit.model.observations import Observations
from lotfit.model.space.hypotheses import Terms
from lotfit.specs.fit import Sampling
from lotfit.specs.settings import Intervals
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.density import Sampled, density_to_sample
from lotfit_workers.inference.drawing import Generalising
from lotfit_workers.inference.intervals import Fitted
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.mode import find_mode
from lotfit_workers.inference.posterior import Geometry, LogRatios
from lotfit_workers.inference.samplers.chain import Chain

# The first number of a random stream, which keeps the streams of one seed apart.
STARTS, CHAIN, COMPLETION, TRUTH = range(4)
_SLICE_SECONDS = 0.2

State = dict[str, np.ndarray]
# Takes the share of the work that is done, and a function that gives the state to resume from.
Report = Callable[[float, Callable[[], State]], None]


class Posterior(NamedTuple):
    """`draws` has shape (chains, draws, estimates), and any classes in the order of the `mode`'s."""

    draws: np.ndarray
    divergences: int
    mode: np.ndarray


def generator(seed: int, *key: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> State:
    """Rename arrays, so that several parts can share one checkpoint."""
    return {prefix + name: array for name, array in arrays.items()}


def unprefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> State:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def new_chain(seed: int, sampling: Sampling, density: Sampled, *key: int) -> Chain:
    stream = np.random.SeedSequence(seed, spawn_key=(CHAIN, *key))
    return Chain(
        density, density.dimensions, stream, sampling.sampler, sampling.warmup, sampling.target_accept
    )


def run_chain(chain: Chain, sampling: Sampling, report: Callable[[float], None]) -> None:
    """Run to the end in slices of about equal time. Where the slices end changes no draw."""
    end = sampling.warmup + sampling.draws
    iterations = 1
    while chain.iteration < end:
        started = time.monotonic()
        chain.advance(min(iterations, end - chain.iteration))
        iterations = (
            iterations * 2 if time.monotonic() - started < _SLICE_SECONDS else max(iterations // 2, 1)
        )
        report(chain.iteration / end)


def fit(
    model: Model,
    terms: Terms,
    data: Observations,
    sampling: Sampling,
    intervals: Intervals = "independent",
    seed: int = 0,
    number: int = 0,
    saved: Mapping[str, np.ndarray] | None = None,
    report: Report = lambda progress, state: None,
) -> Posterior:
    """Find the mode, run the chains in turn, and widen their draws. `number` tells apart fits of one seed."""
    layout = Components(model)
    likelihood = make_likelihood(model, terms, data)
    if saved:
        geometry = Geometry(**unprefixed("geometry_", saved))
    else:
        geometry = find_mode(likelihood, layout, generator(seed, STARTS, number)).geometry
    density = density_to_sample(likelihood, layout, geometry)
    chains = [new_chain(seed, sampling, density, number, at) for at in range(sampling.chains)]
    for at, chain in enumerate(chains if saved else []):
        chain.restore(unprefixed(f"{at}_", saved or {}))

    def state() -> State:
        arrays = prefixed("geometry_", geometry._asdict())
        for at, chain in enumerate(chains):
            arrays |= prefixed(f"{at}_", chain.state())
        return arrays

    def report_chain(chains_done: int, progress: float) -> None:
        report((chains_done + progress) / len(chains), state)

    for at, chain in enumerate(chains):
        run_chain(chain, sampling, partial(report_chain, at))
    rng = generator(seed, COMPLETION, number)
    mode = LogRatios(likelihood, layout, geometry.free).estimates(geometry.mode)
    fitted = Fitted(likelihood, terms, data, layout, geometry)
    generalising = Generalising.of(fitted, mode, intervals)
    draws = [generalising.draws(fitted.density, layout, chain.positions, rng)[0] for chain in chains]
    divergences = int(sum(chain.statistics[:, 2].sum() for chain in chains))
    return Posterior(np.array([model.population.aligned(own, mode) for own in draws]), divergences, mode)
