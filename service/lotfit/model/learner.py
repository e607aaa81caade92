"""The Bayesian learner: from examples to hypotheses, and on to responses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lotfit.errors import InputError
from lotfit.model.space import Terms

FITTED = "fit"
NOISE_PARAMETERS = ("alpha", "lapse", "guess")

_CHUNK_ELEMENTS = 2_000_000


class Noise(NamedTuple):
    alpha: float = 0.9
    lapse: float = 0.1
    guess: float = 0.5

    def p_yes(self, q: np.ndarray) -> np.ndarray:
        return (1 - self.lapse) * q + self.lapse * self.guess


def unexplained(examples: Sequence[int]) -> InputError:
    return InputError(
        f"No hypothesis contains all of the examples {list(map(int, examples))}, which alpha 1 demands. "
        "Use an alpha below 1."
    )


def example_counts(example_sets: Sequence[Sequence[int]], domain: int) -> np.ndarray:
    """Return how often each number stands in each set, with shape (sets, domain)."""
    return np.array(
        [np.bincount(examples, minlength=domain + 1)[1:] for examples in example_sets], dtype=float
    )


def log_likelihoods(members: np.ndarray, counts: np.ndarray, alpha: float) -> np.ndarray:
    """Return log P(D | h) with shape (sets, extensions), given `example_counts`."""
    inside = counts @ members.T
    outside = counts.sum(axis=1, keepdims=True) - inside
    stray = (1 - alpha) / members.shape[1]
    result = inside * np.log(alpha / members.sum(axis=1) + stray)
    return result + outside * np.log(stray) if stray else np.where(outside > 0, -np.inf, result)


def normalise(log_joint: np.ndarray, example_sets: Sequence[Sequence[int]]) -> np.ndarray:
    """Turn each row of log prior plus log likelihood into a posterior."""
    peak = log_joint.max(axis=1, keepdims=True)
    if np.isinf(peak).any():
        raise unexplained(example_sets[int(np.argmin(peak))])
    joint = np.exp(log_joint - peak)
    return joint / joint.sum(axis=1, keepdims=True)


def generalise(
    terms: Terms, theta: np.ndarray, alpha: float, example_sets: Sequence[Sequence[int]]
) -> np.ndarray:
    """Return q(x | D) with shape (sets, domain)."""
    members = terms.members.astype(float)
    with np.errstate(divide="ignore"):
        log_mass = np.log(terms.extension_mass(theta))
    step = max(1, _CHUNK_ELEMENTS // len(members))
    parts = []
    for start in range(0, len(example_sets), step):
        chunk = example_sets[start : start + step]
        log_joint = log_likelihoods(members, example_counts(chunk, members.shape[1]), alpha) + log_mass
        parts.append(normalise(log_joint, chunk) @ members)
    return np.minimum(np.concatenate(parts), 1.0)
