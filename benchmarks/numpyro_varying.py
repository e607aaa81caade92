"""The independent grammar with Start, lapse and guess varying in NumPyro, in float64.

The estimates are θ of Start and of Math, alpha, lapse and guess, and then the three sds.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro
from jax.nn import sigmoid
from jax.scipy.special import logit
from numpyro import distributions
from numpyro.infer import NUTS, init_to_value

from benchmarks.numpyro_shared import folded_masses, timed_draws
from lotfit.model.observations import Observations
from tests import plain

_WARMUP = 150
_DRAWS = 400
_PRIORS = {
    "start": distributions.Dirichlet(jnp.full(2, 2.0)),
    "math": distributions.Dirichlet(jnp.full(len(plain.MATH), 2.0)),
    "noise": distributions.Beta(jnp.full(3, 2.0), 2.0),
    "sd": distributions.HalfNormal(jnp.full(3, 2.0)),
}
# Start's sd is of an orthonormal contrast of two log weights.
_IN_LOG_ODDS = np.array([np.sqrt(2), 1, 1])


def _centre(sites: dict[str, Any]) -> Any:
    return logit(jnp.concatenate([sites["start"][:1], sites["noise"][1:]]))


def sample(data: Observations, known: np.ndarray) -> tuple[np.ndarray, float]:
    """The chain starts at one of the `known` posterior draws. People are centred, as most are well known."""
    masses = folded_masses(data)
    # A row for each person, so that their own values need no gathering. Spare places have no sign.
    order = np.argsort(data.participant, kind="stable")
    sizes = np.bincount(data.participant)
    is_real = np.arange(sizes.max()) < sizes[:, None]
    stimulus, target, sign = np.zeros((3, *is_real.shape), np.int32)
    stimulus[is_real], target[is_real], sign[is_real] = (
        data.stimulus[order],
        data.target[order] - 1,
        2 * data.yes[order] - 1,
    )

    def model() -> None:
        sites = {name: numpyro.sample(name, prior) for name, prior in _PRIORS.items()}
        people = distributions.Normal(_centre(sites), sites["sd"] * _IN_LOG_ODDS).expand((len(sizes), 3))
        own = numpyro.sample("own", people).T[..., None]
        share, rest, lapse, guess = sigmoid(own[0]), sigmoid(-own[0]), sigmoid(own[1]), sigmoid(own[2])
        of_math, of_intervals = masses(sites["math"], sites["noise"][0])
        inside = share * of_math[stimulus, target] + rest * of_intervals[stimulus, target]
        q = inside / (share * of_math[stimulus, -1] + rest * of_intervals[stimulus, -1])
        p_yes = (1 - lapse) * q + lapse * guess
        numpyro.factor("responses", jnp.log((sign <= 0) + sign * p_yes).sum())

    start = dict(zip(_PRIORS, np.split(known[0], [2, -6, -3]), strict=True))
    start["own"] = jnp.tile(_centre(start), (len(sizes), 1))
    kernel = NUTS(model, init_strategy=init_to_value(values=start), max_tree_depth=(6, 10))
    return timed_draws(
        kernel, lambda sites: jnp.concatenate([sites[name] for name in _PRIORS]), _WARMUP, _DRAWS
    )
