"""The independent grammar in NumPyro, with its default NUTS, in float64."""

import time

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
_WARMUP = 300
_DRAWS = 1000


def sample(data: Observations, _: np.ndarray) -> tuple[np.ndarray, float]:
    """Return θ with shape (draws, rules), and the CPU-seconds with warm-up and without compiling."""
    yes, total = data.counts
    likelihoods = np.array([plain.likelihood(plain.MEMBERS, shown.examples, 0.9) for shown in data.stimuli])
    rules, intervals = np.split(likelihoods, [_RULES], axis=1)
    # The intervals are folded into one hypothesis beforehand.
    folded = jnp.asarray(intervals @ plain.MEMBERS[_RULES:] / len(plain.INTERVALS))
    members = jnp.asarray(plain.MEMBERS[:_RULES], float)

    def model() -> None:
        start = numpyro.sample("start", distributions.Dirichlet(jnp.full(2, 2.0)))
        math = numpyro.sample("math", distributions.Dirichlet(jnp.full(_RULES, 2.0)))
        joint = rules * (start[0] * math)
        everything = joint.sum(axis=1, keepdims=True) + start[1] * intervals.mean(axis=1, keepdims=True)
        p_yes = 0.9 * (joint @ members + start[1] * folded) / everything + 0.05
        numpyro.factor("responses", (yes * jnp.log(p_yes) + (total - yes) * jnp.log1p(-p_yes)).sum())

    def timed(warmup: int, draws: int) -> tuple[MCMC, float]:
        started = time.process_time()
        chain = MCMC(NUTS(model), num_warmup=warmup, num_samples=draws, progress_bar=False)
        chain.run(jax.random.key(0))
        jax.block_until_ready(chain.get_samples())
        return chain, time.process_time() - started

    timed(1, 1)
    compiling = timed(1, 1)[1]
    chain, seconds = timed(_WARMUP, _DRAWS)
    return np.hstack([chain.get_samples()[name] for name in ("start", "math")]), seconds - compiling
