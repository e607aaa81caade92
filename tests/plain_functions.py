"""The model of functions, written as plainly as its formulas, with none of lotfit's code.

A sequence is a list of trials, and a trial a list of (input, label). An input is a pair (a, b), and a label
is a choice or None. A stimulus is (sequence, trial). *People* and *answers* are as in `plain_variants`.
"""

from collections import defaultdict
from functools import cache
from itertools import product

import numpy as np

GRAMMAR = """
universe functions
max_nodes {max_nodes}
fitted Start:
    whole  -> Expr         [2]
    halved -> half(Expr)
fitted Expr:
    plus   -> Expr + Expr
    minus  -> Expr - Expr
    times  -> Expr * Expr
    a      -> a            [2]
    b      -> b            [2]
    one    -> 1
"""
_OPERATORS = {"plus": int.__add__, "minus": int.__sub__, "times": int.__mul__}


def half(number):
    return None if number % 2 else number // 2


@cache
def expressions(nodes, inputs):
    """Return the rules that each expression of exactly so many nodes uses, and its outputs."""
    if nodes == 1:
        a, b = zip(*inputs, strict=True)
        return [(("a",), a), (("b",), b), (("one",), (1,) * len(inputs))]
    return [
        ((name, *left, *right), tuple(map(operator, first, second)))
        for (name, operator), size in product(_OPERATORS.items(), range(1, nodes - 1))
        for left, first in expressions(size, inputs)
        for right, second in expressions(nodes - 1 - size, inputs)
    ]


def random_sequences(rng, choices, count, trials=4):
    """Each sequence is labelled by a simple function, with some noise and some gaps."""
    functions = [lambda a, b: a, lambda a, b: a + b, lambda a, b: b - 1, lambda a, b: a * b]

    def draw(function):
        pair = tuple(rng.integers(4, size=2).tolist())
        label = function(*pair) if rng.random() < 0.85 else int(rng.integers(choices))
        return pair, label if label in range(choices) and rng.random() < 0.8 else None

    return [
        [[draw(functions[number % 4]) for _ in range(rng.integers(1, 4))] for _ in range(trials)]
        for number in range(count)
    ]


class World:
    """The choices are 0 to `choices` - 1. Any other output is undefined, which is written as `choices`."""

    def __init__(self, sequences, choices, max_nodes):
        self.sequences = sequences
        self.choices = choices
        self.nonterminals = {"Start": ["whole", "halved"], "Expr": [*_OPERATORS, "a", "b", "one"]}
        if choices > 2:
            self.nonterminals["guess"] = [f"guess_{choice}" for choice in range(choices)]
        inputs = tuple({pair for trials in sequences for trial in trials for pair, _ in trial})
        self.trees = defaultdict(list)
        for nodes in range(1, max_nodes):
            for rules, outputs in expressions(nodes, inputs):
                for start, results in [("whole", outputs), ("halved", map(half, outputs))]:
                    extension = tuple(result if result in range(choices) else choices for result in results)
                    self.trees[extension].append((start, *rules))
        self.outputs = dict(zip(inputs, np.array(list(self.trees)).T, strict=True))

    def posteriors(self, people, stimuli):
        """Return P(extension | earlier labels) by stimulus, each with shape (kinds, extensions)."""
        masses = [
            sum(np.prod([people[rule] for rule in tree], axis=0) for tree in trees)
            for trees in self.trees.values()
        ]
        alpha, decay, exponent = (people[name][:, None] for name in ("alpha", "decay", "prior_exponent"))
        posteriors = {}
        for sequence, trial in stimuli:
            joint = np.transpose(masses) ** exponent
            for earlier, shown in enumerate(self.sequences[sequence][:trial]):
                for pair, label in shown:
                    if label is not None:
                        likelihood = alpha * (self.outputs[pair] == label) + (1 - alpha) / self.choices
                        joint = joint * likelihood ** (trial - earlier) ** -decay
            posteriors[sequence, trial] = joint / joint.sum(axis=1, keepdims=True)
        return posteriors

    def gives(self, stimulus, target):
        """Say which output each extension gives, with shape (extensions, choices + 1)."""
        pair, _ = self.sequences[stimulus[0]][stimulus[1]][target - 1]
        return np.eye(self.choices + 1)[self.outputs[pair]]

    def chances(self, people, q):
        """Turn beliefs of shape (..., kinds, choices + 1) into the chance of each choice."""
        if self.choices == 2:
            guess = np.column_stack([1 - people["guess"], people["guess"]])
        elif "guess_0" in people:
            guess = np.column_stack([people[name] for name in self.nonterminals["guess"]])
        else:
            guess = 1 / self.choices
        lapse = people["lapse"][:, None]
        q = q ** people["slope"][:, None]
        q = q / q.sum(axis=-1, keepdims=True)
        return (1 - lapse) * q[..., :-1] + (lapse + (1 - lapse) * q[..., -1:]) * guess

    def q_and_p(self, people, stimuli):
        """Each has shape (stimuli, kinds, targets * choices), and is 0 where a trial has no input."""
        targets = max(len(trial) for trials in self.sequences for trial in trials)
        grids = np.zeros((2, len(stimuli), len(people["alpha"]), targets, self.choices))
        for row, (stimulus, posterior) in enumerate(self.posteriors(people, stimuli).items()):
            for place in range(len(self.sequences[stimulus[0]][stimulus[1]])):
                q = posterior @ self.gives(stimulus, place + 1)
                grids[:, row, :, place] = q[:, :-1], self.chances(people, q)
        return grids.reshape(*grids.shape[:3], -1)

    def log_likelihood(self, people, answers, decision):
        """Return the log probability that each kind of learner gives these answers."""
        posteriors = self.posteriors(people, {stimulus for stimulus, _, _ in answers})
        if decision == "average":
            return sum(
                np.log(self.chances(people, posteriors[stimulus] @ self.gives(stimulus, target))[:, choice])
                for stimulus, target, choice in answers
            )
        for stimulus, target, choice in answers:
            posteriors[stimulus] *= self.chances(people, self.gives(stimulus, target)[:, None])[..., choice].T
        return sum(np.log(joint.sum(axis=1)) for joint in posteriors.values())


def trees_up_to(nodes, start, rules, rows, is_strict=False):
    """List the rules and the outputs of every tree. If `is_strict`, an undefined child makes a tree so.

    `rules` gives by nonterminal and name each rule's children, and its value given a row and theirs.
    """

    @cache
    def trees(symbol, nodes):
        found = []
        for name, (children, function) in rules[symbol].items():
            for sizes in product(range(1, nodes), repeat=len(children)):
                for parts in product(*map(trees, children, sizes)) if sum(sizes) == nodes - 1 else ():
                    calls = zip(rows, *(outputs for _, outputs in parts), strict=True)
                    outputs = [None if is_strict and None in call else function(*call) for call in calls]
                    found.append(([name, *(rule for used, _ in parts for rule in used)], outputs))
        return found

    return [tree for size in range(1, nodes + 1) for tree in trees(start, size)]
