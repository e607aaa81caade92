"""What the NumPyro models with fitted noise share."""

import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro.infer import MCMC, NUTS
from scipy.special import comb

from lotfit.model.observations import Observations
from tests import plain

numpyro.enable_x64()


def folded_masses(data: Observations) -> Callable[[Any, Any], tuple[Any, Any]]:
    """Return what gives the posterior mass of the rules and of the intervals, on each target and in all.

    Each likelihood is a polynomial in the odds of alpha, so the intervals can be summed beforehand.
    """
    inside = np.array([plain.MEMBERS[:, np.array(shown.examples) - 1].sum(axis=1) for shown in data.stimuli])
    powers = np.arange(inside.max() + 1)[:, None, None]
    polynomials = comb(inside, powers) * (100 / plain.MEMBERS.sum(axis=1)) ** powers
    rules, intervals = np.split(polynomials, [len(plain.MATH)], axis=2)
    members = np.column_stack([plain.MEMBERS, np.ones(len(plain.MEMBERS))])
    folded = intervals @ members[len(plain.MATH) :] / len(plain.INTERVALS)

    def masses(math: Any, alpha: Any) -> tuple[Any, Any]:
        odds = [(alpha / (1 - alpha)) ** power for power in range(len(rules))]
        joint = sum(factor * own for factor, own in zip(odds, rules, strict=True)) * math
        return joint @ members[: len(plain.MATH)], jnp.tensordot(jnp.array(odds), folded, 1)

    return masses


def timed_draws(
    kernel: NUTS, join: Callable[[dict], Any], warmup: int, draws: int
) -> tuple[np.ndarray, float]:
    """Return the draws, and the CPU-seconds that they took without warm-up or compiling."""
    chain = MCMC(kernel, num_warmup=warmup, num_samples=1, progress_bar=False)
    chain.warmup(jax.random.key(0))
    step = jax.jit(lambda state: kernel.sample(state, (), {}))
    state = chain.post_warmup_state
    for _ in range(2):
        state = jax.block_until_ready(step(state))
    started = time.process_time()
    states = []
    for _ in range(draws):
        states.append(state := jax.block_until_ready(step(state)))
    seconds = time.process_time() - started
    constrain = jax.jit(kernel.postprocess_fn((), {}))
    return np.array([join(constrain(drawn.z)) for drawn in states]), seconds
