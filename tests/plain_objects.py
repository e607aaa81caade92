"""The model of objects, written as plainly as its formulas, with none of lotfit's code.

An object is a dict of its features, with a label. A sequence is a list of scenes, and a scene a list of
objects.
"""

import math
from collections import defaultdict
from functools import cache

import numpy as np
import pandas as pd

FEATURES = {"color": ["blue", "red"], "size": [1, 2, 3]}
GRAMMAR = """
universe objects
max_nodes 7
fitted Start:
    formula -> Formula   [3]
    never   -> false
fitted Formula:
    and      -> Formula and Formula
    iff      -> iff(Formula, Formula)
    not      -> not Formula
    {f}_{v}  -> f(x) == v   for f in features, v in values(f)
    largest  -> size(x) == max(size)
    some     -> some_other(Pair)
    all      -> all(Pair)
    one      -> one(Pair)
fitted Pair:
    same_{f} -> f(y) == f(x)   for f in features
    larger   -> size(y) > size(x)
    red      -> color(y) == red
    or       -> Pair or Pair
"""


def _others(x, scene):
    return [y for y in scene if y is not x]


# Each rule has its children, and makes a function of (x, y, scene) from theirs.
RULES = {
    "Start": {"formula": (["Formula"], lambda a: a), "never": ([], lambda: lambda x, y, s: False)},
    "Formula": {
        "and": (["Formula"] * 2, lambda a, b: lambda *on: a(*on) and b(*on)),
        "iff": (["Formula"] * 2, lambda a, b: lambda *on: a(*on) == b(*on)),
        "not": (["Formula"], lambda a: lambda *on: not a(*on)),
        **{
            f"{f}_{v}": ([], lambda f=f, v=v: lambda x, y, s: x[f] == v)
            for f, values in FEATURES.items()
            for v in values
        },
        "largest": ([], lambda: lambda x, y, s: all(x["size"] >= each["size"] for each in s)),
        "some": (["Pair"], lambda a: lambda x, _, s: any(a(x, y, s) for y in _others(x, s))),
        "all": (["Pair"], lambda a: lambda x, _, s: all(a(x, y, s) for y in s)),
        "one": (["Pair"], lambda a: lambda x, _, s: sum(a(x, y, s) for y in s) == 1),
    },
    "Pair": {
        **{f"same_{f}": ([], lambda f=f: lambda x, y, s: x[f] == y[f]) for f in FEATURES},
        "larger": ([], lambda: lambda x, y, s: y["size"] > x["size"]),
        "red": ([], lambda: lambda x, y, s: y["color"] == "red"),
        "or": (["Pair"] * 2, lambda a, b: lambda *on: a(*on) or b(*on)),
    },
}


@cache
def trees(name, nodes):
    """Return the rules that each tree of exactly so many nodes uses, and its function."""
    found = []
    for rule, (children, make) in RULES[name].items() if nodes > 0 else ():
        partial = [(((name, rule),), ())]
        for place, child in enumerate(children, 1):
            partial = [
                (used + more, (*functions, function))
                for used, functions in partial
                for size in ([nodes - len(used)] if place == len(children) else range(1, nodes - len(used)))
                for more, function in trees(child, size)
            ]
        found += [(used, make(*functions)) for used, functions in partial if len(used) == nodes]
    return found


def random_sequences(rng, count=3, trials=6):
    def draw():
        shown = {name: values[rng.integers(len(values))] for name, values in FEATURES.items()}
        label = (shown["color"] == "red") != (rng.random() < 0.2)
        return {**shown, "label": None if rng.random() < 0.15 else label}

    return [[[draw() for _ in range(rng.integers(1, 4))] for _ in range(trials)] for _ in range(count)]


def as_frame(sequences, rng, people=6):
    """Everyone sees every sequence, and answers at random. Nobody answers the second trial."""
    rows = [
        {
            "participant": f"p{person}",
            "sequence": f"s{number}",
            "trial": 10 * (step + 1),
            "position": position,
            **shown,
            "response": None if step == 1 or rng.random() < 0.1 else int(rng.random() < 0.5),
            "concept": f"c{number // 2}",
        }
        for person in range(people)
        for number, scenes in enumerate(sequences)
        for step, scene in enumerate(scenes)
        for position, shown in enumerate(scene, 1)
    ]
    return pd.DataFrame(rows)


class Plain:
    def __init__(self, sequences, max_nodes=7):
        self.sequences = sequences
        self.by_extension = defaultdict(list)
        places = [
            (s, t, at)
            for s, scenes in enumerate(sequences)
            for t, scene in enumerate(scenes)
            for at in range(len(scene))
        ]
        for nodes in range(1, max_nodes + 1):
            for used, function in trees("Start", nodes):
                answers = tuple(function(sequences[s][t][at], None, sequences[s][t]) for s, t, at in places)
                self.by_extension[answers].append(used)
        self.answers = dict(zip(places, np.array(list(self.by_extension)).T, strict=True))

    def prior(self, theta):
        return np.array(
            [
                sum(math.prod(theta[rule] for rule in used) for used in own)
                for own in self.by_extension.values()
            ]
        )

    def posterior(self, prior, values, s, t):
        weight = prior ** values["prior_exponent"]
        for earlier, at, shown in self._labelled(s, t):
            agrees = self.answers[s, earlier, at] == shown["label"]
            weight = (
                weight
                * (values["alpha"] * agrees + (1 - values["alpha"]) / 2) ** (t - earlier) ** -values["decay"]
            )
        return weight / weight.sum()

    def guess(self, values, s, t, at):
        if "pull" not in values:
            return values["guess"]
        x = self.sequences[s][t][at]
        yes = values["pull"] * values["guess"]
        whole = values["pull"]
        for earlier, _, shown in self._labelled(s, t):
            distance = sum(values[f"attention_{f}"] for f in FEATURES if x[f] != shown[f])
            u = (t - earlier) ** -values["exemplar_decay"] * math.exp(-distance)
            yes = yes + u * shown["label"]
            whole = whole + u
        return yes / whole

    def p_yes(self, prior, values, s, t, at):
        q = min(self.posterior(prior, values, s, t) @ self.answers[s, t, at], 1)
        k = values["slope"]
        return (1 - values["lapse"]) * q**k / (q**k + (1 - q) ** k) + values["lapse"] * self.guess(
            values, s, t, at
        )

    def log_likelihood(self, theta, values, frame, decision="average"):
        prior = self.prior(theta)
        total = 0.0
        for (_, sequence, trial), rows in frame.dropna(subset="response").groupby(
            ["participant", "sequence", "trial"]
        ):
            s = int(sequence[1:])
            t = trial // 10 - 1
            product = 1.0
            for at, response in zip(rows["position"] - 1, rows["response"], strict=True):
                if decision == "average":
                    p = self.p_yes(prior, values, s, t, at)
                else:
                    p = (1 - values["lapse"]) * self.answers[s, t, at] + values["lapse"] * self.guess(
                        values, s, t, at
                    )
                product = product * (p if response else 1 - p)
            total += math.log(
                product if decision == "average" else self.posterior(prior, values, s, t) @ product
            )
        return total

    def _labelled(self, s, t):
        scenes = enumerate(self.sequences[s][:t])
        return [
            (step, at, x) for step, scene in scenes for at, x in enumerate(scene) if x["label"] is not None
        ]
