"""Two classes with the independent grammar and fitted noise in NumPyro, in float64, made as quick as we can.

The estimates are each class's θ of Start and of Math, alpha, lapse and guess, and then the shares.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions
from numpyro.distributions.transforms import biject_to
from numpyro.infer import NUTS, init_to_value

from benchmarks.numpyro_shared import folded_masses, timed_draws
from lotfit.model.observations import Observations
from tests import plain

numpyro.enable_x64()

_RULES = len(plain.MATH)
_WARMUP = 100
_DRAWS = 1000
_PRIORS = {
    "start": distributions.Dirichlet(jnp.full((2, 2), 2.0)),
    "math": distributions.Dirichlet(jnp.full((2, _RULES), 2.0)),
    "noise": distributions.Beta(jnp.full((2, 3), 2.0), 2.0),
    "share": distributions.Dirichlet(jnp.full(2, 2.0)),
}


def _split(estimates: Any) -> dict[str, Any]:
    start, math, noise = jnp.split(estimates[:-2].reshape(2, -1), [2, 2 + _RULES], axis=1)
    return {"start": start, "math": math, "noise": noise, "share": estimates[-2:]}


def _join(sites: dict[str, Any]) -> Any:
    classes = jnp.hstack([sites[name] for name in ("start", "math", "noise")])
    return jnp.concatenate([classes.ravel(), sites["share"]])


def _padded(row: np.ndarray, entry: np.ndarray, rows: int, filler: int) -> np.ndarray:
    """Return a table with the entries of each row."""
    sizes = np.bincount(row, minlength=rows)
    order = np.argsort(row, kind="stable")
    table = np.full((rows, sizes.max()), filler, np.int32)
    table[np.arange(sizes.max()) < sizes[:, None]] = entry[order]
    return table


def _summing(data: Observations) -> Callable[[Any], Any]:
    """Return what sums a value of each cell and answer over each person's responses."""
    answer = (1 - data.yes) * data.counts[0].size + data.cell
    people = len(data.participants)
    answers = _padded(data.participant, answer, people, 2 * data.counts[0].size)
    return lambda values: jnp.append(values, 0.0).at[answers].get(mode="promise_in_bounds").sum(axis=1)


def _make_log_likelihood(data: Observations) -> Callable[[Any], Any]:
    """Only the classes' difference is summed by person."""
    masses = folded_masses(data)
    yes, total = data.counts
    by_person = _summing(data)
    counts = np.ravel([yes, total - yes])

    def log_answers(start: Any, math: Any, noise: Any) -> Any:
        alpha, lapse, guess = noise
        of_math, of_intervals = masses(math, alpha)
        mass = start[0] * of_math + start[1] * of_intervals
        p_yes = mass[:, :-1] * ((1 - lapse) / mass[:, -1:]) + lapse * guess
        return jnp.log(jnp.stack([p_yes, 1 - p_yes])).ravel()

    def log_likelihood(estimates: Any) -> Any:
        sites = _split(estimates)
        first, second = (
            log_answers(*(sites[name][at] for name in ("start", "math", "noise"))) for at in (0, 1)
        )
        log_share = jnp.log(sites["share"])
        return counts @ first + jnp.logaddexp(log_share[0], log_share[1] + by_person(second - first)).sum()

    return log_likelihood


def sample(data: Observations, known: np.ndarray) -> tuple[np.ndarray, float]:
    """The chain starts at one of the `known` posterior draws, and their covariance sets its mass matrix."""
    log_likelihood = _make_log_likelihood(data)

    def model() -> None:
        sites = {name: numpyro.sample(name, prior) for name, prior in _PRIORS.items()}
        numpyro.factor("responses", log_likelihood(_join(sites)))

    def unconstrained(estimates: Any) -> Any:
        sites = _split(estimates)
        return jnp.concatenate(
            [biject_to(_PRIORS[name].support).inv(sites[name]).ravel() for name in _PRIORS]
        )

    kernel = NUTS(
        model,
        init_strategy=init_to_value(values=_split(known[0])),
        dense_mass=[tuple(_PRIORS)],
        inverse_mass_matrix={tuple(_PRIORS): jnp.cov(jax.vmap(unconstrained)(known).T)},
        adapt_mass_matrix=False,
        step_size=0.3,
    )
    return timed_draws(kernel, _join, _WARMUP, _DRAWS)
