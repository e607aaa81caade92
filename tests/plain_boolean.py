"""Shepard's six types, and the built-in Boolean grammars summed by plain passes, with none of lotfit's code.

An object is a number from 0 to 7, whose bits are its features a, b and c, from the highest down.
An extension is a number from 0 to 255, with a bit for each object.
"""

import numpy as np
import pandas as pd

FEATURES = ["a", "b", "c"]
TYPES = {
    "I": {0, 1, 2, 3},
    "II": {0, 1, 6, 7},
    "III": {0, 1, 2, 5},
    "IV": {0, 1, 2, 4},
    "V": {0, 1, 2, 7},
    "VI": {0, 3, 5, 6},
}
EVERY = np.arange(256)
MEMBERS = EVERY[:, None] >> np.arange(8) & 1


def as_frame(rng, concepts=TYPES, blocks=8, people=1):
    """Each concept is a sequence, which shows every object once in each block. All answers are right."""
    orders = {name: np.concatenate([rng.permutation(8) for _ in range(blocks)]) for name in concepts}
    return pd.DataFrame(
        {
            "participant": f"p{person}",
            "sequence": name,
            "trial": trial,
            **{feature: thing >> (2 - at) & 1 for at, feature in enumerate(FEATURES)},
            "label": int(thing in concepts[name]),
            "response": int(thing in concepts[name]),
        }
        for person in range(people)
        for name, order in orders.items()
        for trial, thing in enumerate(order, 1)
    )


def _joined(operator, first, second):
    return np.bincount(operator.outer(EVERY, EVERY).ravel(), np.outer(first, second).ravel(), 256)


def _settled(one_pass):
    mass = np.zeros(256)
    while not np.allclose(grown := one_pass(mass), mass, rtol=1e-14, atol=0):
        mass = grown
    return grown


def prior(grammar, theta):
    """Return each extension's mass. `theta` is keyed by nonterminal and rule."""
    feature = np.zeros(256)
    for at, name in enumerate(FEATURES):
        for value in (0, 1):
            extension = sum(1 << thing for thing in range(8) if thing >> (2 - at) & 1 == value)
            feature[extension] = theta["Feature", f"{name}_{value}"]
    if grammar == "boolean":
        start = theta["Start", "formula"] * _settled(
            lambda mass: (
                theta["Formula", "and"] * _joined(np.bitwise_and, mass, mass)
                + theta["Formula", "or"] * _joined(np.bitwise_or, mass, mass)
                + theta["Formula", "not"] * mass[::-1]
                + theta["Formula", "feature"] * feature
            )
        )
    else:
        literal = theta["Literal", "feature"] * feature + theta["Literal", "not"] * feature[::-1]
        conjunction = _settled(
            lambda mass: (
                theta["Conjunction", "and"] * _joined(np.bitwise_and, literal, mass)
                + theta["Conjunction", "literal"] * literal
            )
        )
        if grammar == "conjunctions":
            start = theta["Start", "conjunction"] * conjunction
        else:
            start = theta["Start", "disjunction"] * _settled(
                lambda mass: (
                    theta["Disjunction", "or"] * _joined(np.bitwise_or, conjunction, mass)
                    + theta["Disjunction", "conjunction"] * conjunction
                )
            )
    return start + theta["Start", "always"] * (EVERY == 255) + theta["Start", "never"] * (EVERY == 0)


def p_yes(mass, rows, alpha=0.9, lapse=0.1):
    """Return P(yes) for each of one person's rows of one sequence."""
    predicted = []
    for thing, label in zip(rows[FEATURES] @ [4, 2, 1], rows["label"], strict=True):
        predicted.append((1 - lapse) * mass @ MEMBERS[:, thing] / mass.sum() + lapse / 2)
        mass = mass * (alpha * (MEMBERS[:, thing] == label) + (1 - alpha) / 2)
    return np.array(predicted)
