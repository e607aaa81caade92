"""Refine a searched space: sum all the grammar's trees by their meaning, as some learner needs them."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lotfit.model.beliefs import Learner
from lotfit.model.parameters import Values
from lotfit.model.space.hypotheses import Space
from lotfit.model.space.summed import refuse_prior_exponent
from lotfit.model.space.summing import Budget, Summation, sum_by_sampling, sum_exactly
from lotfit.model.stimuli import ExampleSet
from lotfit_workers.inference.memory import require_memory
from lotfit_workers.inference.search.tree_chain import example_table
from lotfit_workers.kernels.numbers.meanings import (
    NumberMeanings,
    add_squared_likelihoods,
    marginal_likelihoods,
)

# Refinement has settled when the MAP is within this of the values that guided the sample.
SETTLED = 0.05

# The budget for each hypothesis that a chain of the search keeps.
_FOR_EACH_KEPT = Budget(chart=7000, extensions=8, ways=330)
_LEAST_KEPT = 100
_BYTES_A_WAY = 100


def refine(
    first: Space,
    learner: Learner,
    stimuli: Sequence[ExampleSet],
    keep: int,
    rng: np.random.Generator,
    coarseness: float | None = None,
) -> Summation:
    """`first` is what a search found for the stimuli, whose chains each kept `keep` trees.

    The `coarseness` of an earlier sum shows that there can be no exact one.
    """
    if coarseness is None and (exact := sum_exactly(first.grammar, NumberMeanings)):
        return exact
    refuse_prior_exponent(learner.values)
    budget = Budget(*(unit * max(keep, _LEAST_KEPT) for unit in _FOR_EACH_KEPT))
    require_memory(budget.chart * _BYTES_A_WAY, f"Refining with --search-keep {keep:,}", "Keep fewer")
    reach = partial(_reach, first, stimuli, learner.values)
    return sum_by_sampling(first, learner.theta, NumberMeanings, reach, budget, rng, coarseness)


def shift(before: Learner, after: Learner, names: Sequence[str]) -> float:
    """Return the largest change in a rule's probability, or in one of the named parameters."""
    changes = [*(after.theta - before.theta), *(after.values[name] - before.values[name] for name in names)]
    return float(np.abs(changes).max())


def _reach(
    first: Space,
    stimuli: Sequence[ExampleSet],
    values: Values,
    words: np.ndarray,
    thetas: Sequence[np.ndarray],
    _: np.ndarray,
) -> np.ndarray:
    """Return the root of the sum, over stimuli, of the squared posterior for each unit of prior mass.

    The first space gives each posterior's normalising constant, which need only be roughly right.
    """
    terms = first.terms
    width = (0,) * words.shape[1]
    masses = np.array(list(map(terms.extension_mass, thetas)))
    sums = np.zeros((len(words), len(thetas)))
    for stimulus in stimuli:
        table = example_table(stimulus, values, first.grammar.universe.inputs)
        marginal = np.zeros(len(thetas))
        marginal_likelihoods(terms.words, table, masses, marginal, width)
        # Without noise, a held-out stimulus may be impossible under every hypothesis of the first space.
        add_squared_likelihoods(words, table, 1 / np.where(marginal > 0, marginal, 1), sums, width)
    return np.sqrt(sums.T)
