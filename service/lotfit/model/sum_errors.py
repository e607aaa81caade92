"""How far the beliefs of a sampled sum lie from those of other such sums."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.beliefs import Beliefs, Learner
from lotfit.model.grammar import Grammar
from lotfit.model.sequences import NOTHING
from lotfit.model.space.hypotheses import Terms
from lotfit.model.space.summed import SummedSpace
from lotfit.model.space.whole import Whole
from lotfit.model.stimuli import Stimulus

MAX_Q_ERROR = 0.02


class SumErrors(NamedTuple):
    """For each stimulus: the RMS difference from the others' mean q, and the part that is their noise."""

    q_difference: np.ndarray
    q_noise: np.ndarray


def q_in(terms: Terms, grammar: Grammar, stimuli: Sequence[Stimulus], learner: Learner) -> np.ndarray:
    return Beliefs(grammar.universe, stimuli, [(terms, np.arange(len(stimuli)))], learner).q


def checked_errors(
    grammar: Grammar, stimuli: Sequence[Stimulus], own: np.ndarray, others: np.ndarray
) -> SumErrors:
    """Take the q of a sum and of several others, and refuse the first if its error is too large.

    Belief that moves from one choice to another counts once, however many choices there are.
    """
    universe = grammar.universe
    cells = (
        np.count_nonzero(universe.sequences.inputs_of(stimuli) != NOTHING, axis=1)
        if universe.sequences
        else universe.targets
    )
    squares = [(own - others.mean(axis=0)) ** 2, others.var(axis=0, ddof=1) / len(others)]
    difference, noise = np.sum(squares, axis=(2, 3)) / (cells * min(universe.choices.bits, 2))
    # The others' spread is the error that a sum has as a rule, which this one must not hide behind.
    if (error := np.sqrt(max(np.mean(difference - noise), np.mean(noise) * len(others)))) > MAX_Q_ERROR:
        raise GrammarError(
            f"The grammar is too large for these data. Its trees of up to {grammar.max_nodes} nodes have to "
            f"be sampled, which leaves an error of {error:.3f} in q, and {MAX_Q_ERROR} is the most that can "
            "be published. Lower max_nodes, drop some rules or constants, or import fewer sequences."
        )
    return SumErrors(np.sqrt(difference), np.sqrt(noise))


def check_sum(space: SummedSpace, stimuli: Sequence[Stimulus], learner: Learner) -> None:
    """Refuse a space that was sampled for no fit, if two other sums show it to be too rough."""
    if space.guidance:
        grammar = space.grammar
        others = [
            q_in(Whole(grammar).sampled(space.guidance, number).terms, grammar, stimuli, learner)
            for number in (1, 2)
        ]
        checked_errors(grammar, stimuli, q_in(space.terms, grammar, stimuli, learner), np.array(others))
