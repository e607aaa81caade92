import tracemalloc
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from benchmarks.measuring import Figure, median_seconds
from benchmarks.search import GRAMMAR, search_here
from benchmarks.workload import Workload
from lotfit.model.assembly import Model
from lotfit.model.evidence.examples import Examples
from lotfit.model.observations import Observations
from lotfit.model.parameters import DEFAULTS
from lotfit.model.space.hypotheses import Terms
from lotfit.model.stimuli import ExampleSet
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.search.found import Found

Gradient = Callable[[], np.ndarray]

_MODEL = Model(GRAMMAR)
_THETA = GRAMMAR.initial_theta


def _own(terms: Terms, example_sets: Sequence[ExampleSet], yes: np.ndarray, total: np.ndarray) -> Gradient:
    data = Observations.of_counts(GRAMMAR.universe, tuple(example_sets), yes, total)
    likelihood = make_likelihood(_MODEL, terms, data)
    return lambda: likelihood.gradient(_THETA)[1]


def _dense(terms: Terms, data: Observations) -> tuple[Gradient, Callable[[], object]]:
    """Return the gradient by dense matrices, and its two products alone."""
    members = terms.members.astype(float)
    yes, total = data.counts
    likelihoods = np.exp(Examples().log_likelihoods(members, data.stimuli, DEFAULTS))
    counts = terms.counts.astype(float)

    def gradient() -> np.ndarray:
        term_mass = terms.weight * np.exp(counts @ np.log(_THETA))[terms.signature]
        joint = likelihoods * np.bincount(terms.extension, term_mass)
        evidence = joint.sum(axis=1, keepdims=True)
        q = joint @ members / evidence
        p_yes = 0.9 * q + 0.05
        slope = 0.9 * (yes - total * p_yes) / (p_yes * (1 - p_yes)) / evidence
        by_extension = np.einsum("se,se->e", slope @ members.T, likelihoods)
        by_extension -= (slope * q).sum(axis=1) @ likelihoods
        return np.bincount(terms.signature, term_mass * by_extension[terms.extension]) @ counts

    return gradient, lambda: likelihoods @ members @ members.T


def _with_memory(make: Callable[[], Gradient]) -> tuple[Gradient, int]:
    tracemalloc.start()
    gradient = make()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return gradient, held


def _growth(what: str, small: Callable[[], Gradient], large: Callable[[], Gradient]) -> Iterator[Figure]:
    first, first_bytes = _with_memory(small)
    second, second_bytes = _with_memory(large)
    less, more = median_seconds(first, second, repeats=50)
    yield Figure(f"Gradient: time with 10 times the {what}", more / less, "times", at_most=12)
    yield Figure(
        f"Gradient: memory with 10 times the {what}", second_bytes / first_bytes, "times", at_most=12
    )


def run(workload: Workload) -> Iterator[Figure]:
    data = workload.observations
    rng = np.random.default_rng(0)
    found = search_here(data.stimuli)
    terms = found.to_space(GRAMMAR).terms
    own = _own(terms, data.stimuli, *data.counts)
    dense, products = _dense(terms, data)
    np.testing.assert_allclose(own(), dense(), rtol=1e-8)
    # In runs of five, as a sampler would call them, with their data in the cache.
    runs = [lambda call=call: [call() for _ in range(5)] for call in (own, dense, products)]
    ours, theirs, multiplying = median_seconds(*runs, repeats=20)
    yield Figure("Compositional gradient", ours / 5 * 1e3, "ms")
    yield Figure("Compositional gradient: against the dense one", theirs / ours, "times")
    yield Figure(
        "Compositional gradient: against its two products alone", multiplying / ours, "times", at_least=4
    )

    # The further sets are the real ones with their numbers relabelled.
    labels = [np.arange(data.universe.size), *(rng.permutation(data.universe.size) for _ in range(9))]
    more_sets = [
        ExampleSet.of_code(label[np.array(shown.examples) - 1] + 1)
        for label in labels
        for shown in data.stimuli
    ]
    more_counts = [np.tile(counts, (10, 1)) for counts in data.counts]
    yield from _growth(
        "example sets",
        lambda: _own(terms, data.stimuli, *data.counts),
        lambda: _own(terms, more_sets, *more_counts),
    )
    larger = search_here(data.stimuli, keep=30_000)
    rows = rng.choice(len(larger.digests), len(larger.digests) // 10, replace=False)
    few, many = (sample.to_space(GRAMMAR).terms for sample in (Found.rows_of([larger], rows), larger))
    yield from _growth(
        "hypotheses",
        lambda: _own(few, data.stimuli, *data.counts),
        lambda: _own(many, data.stimuli, *data.counts),
    )
