"""Compute each extension's prior mass from θ, and carry derivatives back from that mass to log θ."""

from typing import NamedTuple

import numpy as np

from lotfit_workers.kernels.compiling import kernel, pointers


class PriorArrays(NamedTuple):
    """A space's `Terms`, laid out for the kernels.

    A *signature* says how often a tree uses each fitted rule, and its *factor* is the product of θ over those
    uses. Term t adds `term_weight[t] * factor[term_signature[t]]` to `mass[term_extension[t]]`.
    """

    # Signature s uses the rules factor_rules[factor_edges[s]:factor_edges[s + 1]].
    factor_edges: np.ndarray
    factor_rules: np.ndarray
    term_signature: np.ndarray
    term_extension: np.ndarray
    term_weight: np.ndarray
    # `weigh` fills in `factor` and `mass`, and zeroes their slopes, which the evidence's kernels add to.
    factor: np.ndarray
    factor_slope: np.ndarray
    mass: np.ndarray
    mass_slope: np.ndarray
    signatures: int
    terms: int
    extensions: int


@kernel
def weigh(arrays: PriorArrays, theta: np.ndarray) -> None:
    prior = pointers(arrays)
    for signature in range(prior.signatures):
        product = 1.0
        for at in range(prior.factor_edges[signature], prior.factor_edges[signature + 1]):
            product *= theta[np.uint32(prior.factor_rules[at])]
        prior.factor[signature], prior.factor_slope[signature] = product, 0.0
    for extension in range(prior.extensions):
        prior.mass[extension], prior.mass_slope[extension] = 0.0, 0.0
    for term in range(prior.terms):
        prior.mass[prior.term_extension[term]] += (
            prior.term_weight[term] * prior.factor[prior.term_signature[term]]
        )


@kernel
def pull_back(arrays: PriorArrays, slopes: np.ndarray) -> None:
    """Add the derivative with respect to each log θ to the first entries of `slopes`."""
    prior = pointers(arrays)
    for term in range(prior.terms):
        slope = prior.term_weight[term] * prior.mass_slope[prior.term_extension[term]]
        prior.factor_slope[prior.term_signature[term]] += slope
    for signature in range(prior.signatures):
        slope = prior.factor[signature] * prior.factor_slope[signature]
        for at in range(prior.factor_edges[signature], prior.factor_edges[signature + 1]):
            slopes[np.uint32(prior.factor_rules[at])] += slope
