"""The independent grammar in NumPyro, with its default NUTS, in float64."""

import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions
from numpyro.infer import MCMC, NUTS

from lotfit.model.observations import Observations
from tests import plain

numpyro.enable_x64()

_RULES = len(plain.MATH)

# From θ of Start and of Math to the posterior mass on each target, and in all.
Masses = Callable[[Any, Any], tuple[Any, Any]]


def _likelihoods(data: Observations) -> np.ndarray:
    return np.array([plain.likelihood(plain.MEMBERS, shown.examples, 0.9) for shown in data.stimuli])


def dense(data: Observations) -> Masses:
    likelihoods = jnp.asarray(_likelihoods(data))
    members = jnp.asarray(plain.MEMBERS, float)

    def masses(start: Any, math: Any) -> tuple[Any, Any]:
        intervals = jnp.full(len(plain.INTERVALS), start[1] / len(plain.INTERVALS))
        joint = likelihoods * jnp.concatenate([start[0] * math, intervals])
        return joint @ members, joint.sum(axis=1, keepdims=True)

    return masses


def folded(data: Observations) -> Masses:
    rules, intervals = np.split(_likelihoods(data), [_RULES], axis=1)
    inside = jnp.asarray(intervals @ plain.MEMBERS[_RULES:] / len(plain.INTERVALS))
    everything = intervals.mean(axis=1, keepdims=True)
    members = jnp.asarray(plain.MEMBERS[:_RULES], float)

    def masses(start: Any, math: Any) -> tuple[Any, Any]:
        joint = rules * (start[0] * math)
        return joint @ members + start[1] * inside, joint.sum(axis=1, keepdims=True) + start[1] * everything

    return masses


def sample(data: Observations, masses: Masses, warmup: int, draws: int) -> tuple[np.ndarray, float]:
    """Return θ with shape (1, draws, rules), and the CPU-seconds with warm-up and without compiling."""
    yes, total = data.counts

    def model() -> None:
        start = numpyro.sample("start", distributions.Dirichlet(jnp.full(2, 2.0)))
        math = numpyro.sample("math", distributions.Dirichlet(jnp.full(_RULES, 2.0)))
        inside, everything = masses(start, math)
        p_yes = 0.9 * inside / everything + 0.05
        numpyro.factor("responses", (yes * jnp.log(p_yes) + (total - yes) * jnp.log1p(-p_yes)).sum())

    def timed(warmup: int, draws: int) -> tuple[MCMC, float]:
        started = time.process_time()
        chain = MCMC(NUTS(model), num_warmup=warmup, num_samples=draws, progress_bar=False)
        chain.run(jax.random.key(0))
        jax.block_until_ready(chain.get_samples())
        return chain, time.process_time() - started

    timed(1, 1)
    compiling = timed(1, 1)[1]
    chain, seconds = timed(warmup, draws)
    theta = np.hstack([chain.get_samples()[name] for name in ("start", "math")])
    return theta[None], seconds - compiling
