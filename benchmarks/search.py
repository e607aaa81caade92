import time
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.measuring import Figure, usage
from benchmarks.plain_search import PlainSampler
from benchmarks.workload import DATASET, TRIM, Workload
from lotfit.model.parameters import DEFAULTS
from lotfit.model.stimuli import ExampleSet
from lotfit.reading.grammars import load_grammar
from lotfit_workers.inference.search.found import Found, gather
from lotfit_workers.inference.search.tree_chain import TreeChain, make_prior
from lotfit_workers.kernels.numbers.program import Interpreter

STEPS = 300_000
KEEP = 1000
_PLAIN_STEPS = 1000
GRAMMAR = load_grammar("compositional")


def search_here(example_sets: Sequence[ExampleSet], steps: int = STEPS, keep: int = KEEP) -> Found:
    interpreter = Interpreter(GRAMMAR)
    prior = make_prior(GRAMMAR, GRAMMAR.initial_theta)

    def found(examples: ExampleSet) -> Found:
        seed = np.random.SeedSequence(examples.code)
        chain = TreeChain(interpreter, prior, examples, DEFAULTS, seed, keep)
        chain.advance(steps)
        return chain.found

    return gather(map(found, example_sets))


def run(workload: Workload) -> Iterator[Figure]:
    example_sets = workload.observations.stimuli
    search_here(example_sets[:1], 10)
    started = time.process_time()
    search_here(example_sets)
    chains = len(example_sets) * STEPS / (time.process_time() - started)
    with workload.store(processes=1) as (stack, lab), usage(stack) as used:
        lab.search(DATASET, exclude=TRIM).wait(progress=False)
    whole = len(example_sets) * STEPS / used.cpu
    sampler = PlainSampler(GRAMMAR, seed=0)
    started = time.process_time()
    for shown in example_sets:
        sampler.best(shown.examples, _PLAIN_STEPS, KEEP)
    plain = len(example_sets) * _PLAIN_STEPS / (time.process_time() - started)
    unit = "million steps per CPU-second"
    yield Figure("Search: the chains, keeping their best", chains / 1e6, unit, at_least=5)
    yield Figure("Search: all of `lotfit search`, with storing and coverage", whole / 1e6, unit, at_least=5)
    yield Figure("Search: plain Python", plain / 1e6, unit)
    yield Figure("Search: `lotfit search` against plain Python", whole / plain, "times")
