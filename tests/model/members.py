"""Extensions of grammars of numbers, as plain lists."""

import numpy as np

from lotfit.model.extensions import members_from_words
from lotfit.model.grammar.trees import evaluate_text
from lotfit.model.space.enumerated import list_trees


def numbers_of(members):
    return (np.flatnonzero(members) + 1).tolist()


def evaluated(grammar, expression):
    return numbers_of(evaluate_text(grammar, expression))


def listed_trees(grammar):
    """Return each tree that is not empty, with its numbers."""
    space = list_trees(grammar)
    members = members_from_words(space.words, grammar.universe.size)
    return list(zip(space.trees(), map(numbers_of, members), strict=True))
