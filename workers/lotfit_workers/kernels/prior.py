"""Compute each extension's prior mass from θ, and carry derivatives back from that mass to log θ."""

from typing import Any, NamedTuple

import numpy as np

from lotfit.model.space.sums import ONE
from lotfit_workers.kernels.compiling import inlined, kernel, pick, pointers

_LEAST_VALUE = 1e-300
# A rule and two children. A loop whose length is a constant is unrolled.
_USUAL_PLACES = 3
# Neighbouring ways often share a rule. They add to different copies of its slope, so that none has to wait.
COPIES = 8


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
    # A signature's factor includes `value[entry[s]]`. Value v sums the ways way_edges[v]:way_edges[v + 1].
    entry: np.ndarray
    way_edges: np.ndarray
    way_operands: np.ndarray  # (ways, places)
    way_weight: np.ndarray
    # Scratch: each way's product, each value, and the slope in each value's log.
    way_product: np.ndarray
    value: np.ndarray
    value_slope: np.ndarray
    # `weigh` fills in `factor` and `mass`, and zeroes their slopes, which the evidence's kernels add to.
    factor: np.ndarray
    factor_slope: np.ndarray
    mass: np.ndarray
    mass_slope: np.ndarray
    signatures: int
    terms: int
    extensions: int
    places: int
    values: int
    rules: int


@inlined
def _sum_ways(prior: Any, theta: np.ndarray, places: int) -> None:
    prior.value[ONE] = 1.0
    for rule in range(prior.rules):
        prior.value[1 + rule] = theta[rule]
        prior.value_slope[1 + rule] = 0.0
    for entry in range(1 + prior.rules, prior.values):
        total = 0.0
        for way in range(prior.way_edges[entry], prior.way_edges[entry + 1]):
            product = prior.way_weight[way]
            for place in range(places):
                product *= prior.value[prior.way_operands[way * places + place]]
            prior.way_product[way] = product
            total += product
        prior.value[entry] = total
        prior.value_slope[entry] = 0.0


@inlined
def _pull_back_ways(prior: Any, places: int) -> None:
    for entry in range(prior.values - 1, prior.rules, -1):
        scale = prior.value_slope[entry] / max(prior.value[entry], _LEAST_VALUE)
        for way in range(prior.way_edges[entry], prior.way_edges[entry + 1]):
            slope = scale * prior.way_product[way]
            for place in range(places):
                operand = np.int64(prior.way_operands[way * places + place])
                copy = prior.values + operand * COPIES + (way & COPIES - 1)
                prior.value_slope[pick(operand <= prior.rules, copy, operand)] += slope
    for at in range((1 + prior.rules) * COPIES):
        prior.value_slope[at // COPIES] += prior.value_slope[prior.values + at]
        prior.value_slope[prior.values + at] = 0.0


@kernel
def weigh(arrays: PriorArrays, theta: np.ndarray) -> None:
    prior = pointers(arrays)
    if prior.places == _USUAL_PLACES:
        _sum_ways(prior, theta, _USUAL_PLACES)
    else:
        _sum_ways(prior, theta, prior.places)
    for signature in range(prior.signatures):
        product = prior.value[prior.entry[signature]]
        for at in range(prior.factor_edges[signature], prior.factor_edges[signature + 1]):
            product *= theta[np.uint32(prior.factor_rules[at])]
        prior.factor[signature] = product
        prior.factor_slope[signature] = 0.0
    for extension in range(prior.extensions):
        prior.mass[extension] = 0.0
        prior.mass_slope[extension] = 0.0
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
        prior.value_slope[prior.entry[signature]] += slope
    if prior.places == _USUAL_PLACES:
        _pull_back_ways(prior, _USUAL_PLACES)
    else:
        _pull_back_ways(prior, prior.places)
    for rule in range(prior.rules):
        slopes[rule] += prior.value_slope[1 + rule]
