"""The eggs, from the file to a converged fit, beside plain Python and NumPy."""

import operator
import os
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, sparse
from scipy.special import expit, softmax

from benchmarks.measuring import Figure, median_seconds
from benchmarks.startup import LOTFIT
from benchmarks.workload import EGGS, Workload, empty_store
from lotfit.model.assembly import Model
from lotfit.model.grammar import applied_to
from lotfit.model.observations import Observations
from lotfit.reading.grammars import load_grammar
from lotfit.reading.responses import read_responses

FILE = "zhao2024_trials.csv.gz"
INPUTS = ["stripes", "spots", "length"]
_CHOICES = 17
_OPERATIONS = operator.add, operator.sub, operator.mul
# Rules are numbered: the three operations, the three inputs, and the constants from 0 to 3.
_RULES = 10
_WEIGHTS = np.array([1, 1, 1, 2, 2, 2, 1, 1, 1, 1])
_SIZES = 1, 3, 5, 7
_REPEATS = 3


def _clipped(values: Any) -> tuple[int, ...]:
    return tuple(min(max(value, 0), _CHOICES - 1) for value in values)


def _halves(size: int, trees_of: Any) -> Iterator[tuple]:
    for left in range(1, size - 1, 2):
        yield from product(range(len(_OPERATIONS)), trees_of(left), trees_of(size - 1 - left))


def _listed_one_by_one(inputs: list[tuple]) -> set[tuple]:
    """List the trees, and evaluate each on each input."""

    @cache
    def trees_of(size: int) -> list:
        return list(range(3, _RULES)) if size == 1 else list(_halves(size, trees_of))

    def value(tree: Any, given: tuple) -> int:
        if isinstance(tree, int):
            return given[tree - 3] if tree < 6 else tree - 6
        return _OPERATIONS[tree[0]](value(tree[1], given), value(tree[2], given))

    return {_clipped(value(tree, given) for given in inputs) for size in _SIZES for tree in trees_of(size)}


def _listed_from_subtrees(inputs: list[tuple]) -> Counter:
    """Count the trees by their outputs and their rules. A tree reuses the values of its subtrees."""

    @cache
    def trees_of(size: int) -> list[tuple[list[int], tuple[int, ...]]]:
        if size == 1:
            leaves = [*zip(*inputs, strict=True), *([constant] * len(inputs) for constant in range(4))]
            return [(list(values), (3 + at,)) for at, values in enumerate(leaves)]
        return [
            (list(map(_OPERATIONS[rule], left[0], right[0])), (rule, *left[1], *right[1]))
            for rule, left, right in _halves(size, trees_of)
        ]

    return Counter(
        (_clipped(values), tuple(sorted(rules))) for size in _SIZES for values, rules in trees_of(size)
    )


def _plain_search(trials: pd.DataFrame, inputs: list[tuple], trees: Counter) -> float:
    """Return the log score at the MAP, found by L-BFGS with SciPy's finite differences."""
    outputs, extension = np.unique([key[0] for key in trees], axis=0, return_inverse=True)
    uses, kind = np.unique(
        [np.bincount(key[1], minlength=_RULES) for key in trees], axis=0, return_inverse=True
    )
    summing = sparse.csr_array((list(trees.values()), (extension, kind)))
    trials = trials.assign(input=list(map(inputs.index, trials[INPUTS].itertuples(index=False, name=None))))
    hits, gives, counts = [], [], []
    for _, own in trials.groupby("sequence"):
        labels = own.dropna(subset="label").drop_duplicates(["trial", "input"])
        for trial, asked in own.dropna(subset="response").groupby("trial"):
            earlier = labels[labels["trial"] < trial]
            cells = asked.value_counts(["input", "response"]).reset_index()
            hits.append((outputs[:, earlier["input"]] == earlier["label"].to_numpy()).sum(axis=1))
            gives.append((outputs[:, cells["input"]] == cells["response"].to_numpy()).astype(float))
            counts.append(cells["count"].to_numpy())

    def log_likelihood(point: np.ndarray) -> float:
        alpha, lapse = expit(point[_RULES:])
        prior = summing @ np.exp(uses @ np.log(softmax(point[:_RULES])))
        ratio = (1 + alpha * _CHOICES / (1 - alpha)) ** np.arange(np.max(hits) + 1)
        posteriors = (prior * ratio[own] for own in hits)
        return sum(
            count @ np.log((1 - lapse) * (mass @ given) / mass.sum() + lapse / _CHOICES)
            for mass, given, count in zip(posteriors, gives, counts, strict=True)
        )

    def loss(point: np.ndarray) -> float:
        probabilities = np.r_[softmax(point[:_RULES]), expit(point[_RULES:]), expit(-point[_RULES:])]
        return -log_likelihood(point) - np.log(probabilities).sum()

    found = optimize.minimize(loss, np.r_[np.log(_WEIGHTS), 2.2, -2.2], method="L-BFGS-B")
    return log_likelihood(found.x) / np.concatenate(counts).sum()


def _from_the_file(workload: Workload) -> tuple[float, float]:
    """Return the seconds of the two commands in a running store whose workers are warm, and the log score."""
    with empty_store(2) as (stack, lab):
        own = {"primitives": EGGS / "eggs.py", "alpha": "fit", "lapse": "fit"}
        lab.import_data(
            pd.read_csv(workload.beside(FILE)).head(220), "warm-up", inputs=INPUTS, choices="0..16"
        )
        lab.wait(
            [lab.fit("warm-up", EGGS / "eggs.grammar", seed=seed, **own) for seed in range(2)], progress=False
        )
        importing = (
            "import",
            workload.beside(FILE),
            "--name",
            "eggs",
            "--inputs",
            ",".join(INPUTS),
            "--choices",
            "0..16",
        )
        options = [word for name, value in own.items() for word in (f"--{name}", value)]
        started = time.perf_counter()
        for command in (importing, ("fit", "eggs", "--grammar", EGGS / "eggs.grammar", *options, "--wait")):
            environment = os.environ | {"LOTFIT_HOME": str(stack.home)}
            subprocess.run([LOTFIT, *map(str, command)], env=environment, check=True, capture_output=True)
        seconds = time.perf_counter() - started
        return seconds, lab.get_fit("eggs/eggs").scores()["log_score"].max()


def run(workload: Workload) -> Iterator[Figure]:
    trials = pd.read_csv(workload.beside(FILE))
    inputs = list(trials[INPUTS].drop_duplicates().itertuples(index=False, name=None))
    data = Observations.of(read_responses(trials, inputs=INPUTS, choices="0..16").table)

    def build() -> int:
        grammar = load_grammar(EGGS / "eggs.grammar", primitives=EGGS / "eggs.py")
        space = Model(applied_to(grammar, data.universe)).space.build()
        assert space is not None
        return len(space.terms.words)

    trees = _listed_from_subtrees(inputs)
    assert build() == len({outputs for outputs, _ in trees})
    ours, reusing, plainly = median_seconds(
        build, lambda: _listed_from_subtrees(inputs), lambda: _listed_one_by_one(inputs), repeats=1
    )
    yield Figure("Eggs: building the space", ours, "s")
    yield Figure("Eggs: against plain Python, tree by tree", plainly / ours, "times as fast", at_least=20)
    yield Figure(
        "Eggs: against plain Python that reuses subtrees", reusing / ours, "times as fast", at_least=20
    )
    (searching,) = median_seconds(lambda: _plain_search(trials, inputs, trees), repeats=_REPEATS)
    seconds, scores = zip(*(_from_the_file(workload) for _ in range(_REPEATS)), strict=True)
    np.testing.assert_allclose(scores, _plain_search(trials, inputs, trees), rtol=1e-4)
    yield Figure("Eggs: from the file to a converged fit", statistics.median(seconds), "s")
    yield Figure("Eggs: NumPy's search for the mode, given the trees", searching, "s")
    yield Figure(
        "Eggs: against that search", statistics.median(seconds) / searching, "times as long", at_most=10
    )
