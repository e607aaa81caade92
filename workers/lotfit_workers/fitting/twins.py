"""The proper twin of a grammar whose recursion tends to run away.

Weights under which a derivation may never end give the finite trees the same relative
probabilities as certain other weights under which it always ends. No data can tell the two apart,
so the posterior has a mode at each, and only the second describes a grammar that a learner could
draw hypotheses from.
"""

import numpy as np

from lotfit.model.grammar import Grammar

_ITERATIONS = 300


def proper_twin(grammar: Grammar, theta: np.ndarray) -> np.ndarray | None:
    """Condition θ on the derivation ending. Return None if it (nearly) always does already."""
    symbols = {name: index for index, name in enumerate(grammar.nonterminals)}
    shapes = {
        shape: row
        for row, shape in enumerate({(rule.nonterminal, rule.children): 0 for rule in grammar.rules})
    }
    shape_of = np.array([shapes[rule.nonterminal, rule.children] for rule in grammar.rules])
    head = np.array([symbols[name] for name, _ in shapes])
    children = np.array([[names.count(name) for name in symbols] for _, names in shapes])
    probability = np.bincount(shape_of, grammar.probabilities(theta))
    ending = np.zeros(len(symbols))
    for _ in range(_ITERATIONS):
        ending = np.bincount(head, probability * np.prod(ending**children, axis=1))
    if ending.min() > 0.95:
        return None
    twin = theta * np.prod(ending**children, axis=1)[shape_of[grammar.fitted_rules]]
    for span in grammar.fitted_slices:
        twin[span] /= twin[span].sum()
    return twin
