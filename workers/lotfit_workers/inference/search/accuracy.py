"""Measure how far a summed space's q lies from the whole grammar's, with fresh chains over all trees.

A chain that follows one stimulus's posterior sticks on rare hypotheses that fit well. So one long chain walks
the prior, and its visits are weighted by each stimulus's likelihood, which is several times more precise. A
stimulus has a chain of its own only if that one would hardly reach its posterior. Such a chain might never
find the one rare rule that explains its examples, so it starts from a draw from the space's posterior.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lotfit.model.beliefs import Beliefs, Learner
from lotfit.model.evidence.examples import Examples
from lotfit.model.extensions import mass_on_members, members_from_words
from lotfit.model.space.hypotheses import Space, unique_rows
from lotfit.model.space.sums import row_digests
from lotfit.model.stimuli import ExampleSet
from lotfit_workers.inference.search.coverage import SEGMENT
from lotfit_workers.inference.search.tree_chain import TreeChain

REPLICATES = 8

_NO_EXAMPLES = ExampleSet(())
_MERGE_AT = 200
_ELEMENTS_AT_ONCE = 2_000_000


class Accuracy(NamedTuple):
    """For each stimulus: the RMS difference between the two q, and the part of it that is the chains' noise.

    `coverage` is the share of the chains' posterior whose extensions the space lists.
    """

    q_difference: np.ndarray
    q_noise: np.ndarray
    coverage: np.ndarray


def replicate(
    space: Space,
    learner: Learner,
    stimuli: Sequence[ExampleSet],
    new_chain: Callable[[ExampleSet], TreeChain],
    steps: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return shape (stimuli, targets + 2): the mass on each target, that inside the space, and all of it."""
    is_hard = _steps_for_one_visit(space, learner, stimuli) > steps
    masses = np.empty((len(stimuli), space.grammar.universe.targets + 2))
    if (easy := np.flatnonzero(~is_hard)).size:
        visits = _visits(new_chain(_NO_EXAMPLES), steps)
        masses[easy] = _weighted(space, learner, [stimuli[at] for at in easy.tolist()], *visits)
    for at in np.flatnonzero(is_hard).tolist():
        chain = new_chain(stimuli[at])
        chain.start_from(_drawn_tree(space, learner, stimuli[at], rng))
        visits = _visits(chain, steps // int(is_hard.sum()))
        masses[at] = _weighted(space, learner, [_NO_EXAMPLES], *visits)[0]
    return masses


def accuracy(
    space: Space, learner: Learner, stimuli: Sequence[ExampleSet], replicates: np.ndarray
) -> Accuracy:
    """`replicates` has the results of `replicate`, whose spread gives the noise by the jackknife."""
    whole = replicates.sum(axis=0)
    count = len(replicates)
    others = _shares(whole - replicates)[..., :-1]
    difference = _beliefs(space, learner, stimuli).q[..., 0] - _shares(whole)[:, :-1]
    noise = others.var(axis=0).mean(axis=1) * (count - 1)
    return Accuracy(np.sqrt((difference**2).mean(axis=1)), np.sqrt(noise), _shares(whole)[:, -1])


def _shares(masses: np.ndarray) -> np.ndarray:
    """Without noise in the examples, the chains may have found no mass at all."""
    return np.minimum(masses[..., :-1] / np.maximum(masses[..., -1:], np.finfo(float).tiny), 1)


def _beliefs(space: Space, learner: Learner, stimuli: Sequence[ExampleSet]) -> Beliefs:
    return Beliefs(space.grammar.universe, stimuli, [(space.terms, np.arange(len(stimuli)))], learner)


def _steps_for_one_visit(space: Space, learner: Learner, stimuli: Sequence[ExampleSet]) -> np.ndarray:
    """Return how many draws from the prior are worth one from each posterior."""
    mass = np.maximum(space.terms.extension_mass(learner.theta), np.finfo(float).tiny)
    posteriors = _beliefs(space, learner, stimuli).posteriors()
    return np.concatenate([posterior**2 @ (mass.sum() / mass) for _, _, posterior in posteriors])


def _drawn_tree(space: Space, learner: Learner, stimulus: ExampleSet, rng: np.random.Generator) -> list[int]:
    ((_, _, (posterior,)),) = _beliefs(space, learner, [stimulus]).posteriors()
    drawn = space.terms.words[rng.choice(len(posterior), p=posterior)]
    return next(space.trees([int((space.words == drawn).all(axis=1).argmax())]))


def _visits(chain: TreeChain, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the extensions that the chain visits after a warm-up, and how often."""
    chain.advance(SEGMENT)
    words = []
    visits = []
    for left in range(max(steps // SEGMENT, 1), 0, -1):
        chain.clear()
        chain.advance(SEGMENT)
        words.append(chain.words)
        visits.append(chain.visits)
        if left % _MERGE_AT == 1:
            distinct, row = unique_rows(np.concatenate(words))
            words = [distinct]
            visits = [np.bincount(row, np.concatenate(visits))]
    return words[0], visits[0]


def _weighted(
    space: Space, learner: Learner, stimuli: Sequence[ExampleSet], words: np.ndarray, visits: np.ndarray
) -> np.ndarray:
    universe = space.grammar.universe
    values = learner.values
    is_inside = np.isin(row_digests(*words.T), row_digests(*space.words.T))
    chance = universe.evidence.log_scale(stimuli, universe.size, values)
    masses = []
    for part in np.array_split(np.arange(len(words)), len(words) * len(stimuli) // _ELEMENTS_AT_ONCE + 1):
        members = members_from_words(words[part], universe.size)
        joint = np.exp(Examples().log_likelihoods(members, stimuli, values) - chance[:, None]) * visits[part]
        on_targets = mass_on_members(joint, members)
        masses.append(np.column_stack([on_targets, joint @ is_inside[part], joint.sum(axis=1)]))
    return np.sum(masses, axis=0)
