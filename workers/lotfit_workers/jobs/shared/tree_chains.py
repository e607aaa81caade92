"""Run the chains of a search, several to a task, because one alone is over too soon to be worth queueing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from lotfit.model.beliefs import Learner
from lotfit.model.stimuli import ExampleSet
from lotfit.specs.base import Digest
from lotfit.specs.space import SearchSpec
from lotfit.store.copying import copy_records
from lotfit.store.packing import Arrays
from lotfit.store.queue.finishing import Outcome
from lotfit.store.results.computations import load_task_results
from lotfit.store.results.spaces import load_space
from lotfit_workers.inference.fitting import prefixed, unprefixed
from lotfit_workers.inference.search.coverage import SEGMENT, steps_inside
from lotfit_workers.inference.search.found import Found, digests_of
from lotfit_workers.inference.search.tree_chain import TreeChain, chain_seed, make_prior
from lotfit_workers.jobs.shared import inputs
from lotfit_workers.jobs.shared.task import Task
from lotfit_workers.kernels.numbers.program import Interpreter

_STEPS_A_TASK = 4_000_000
_MOST_CHAINS_A_TASK = 64
_SLICE = 500_000

# The first number of a random stream, which keeps the streams of one seed apart.
SEARCH, COVERAGE, OTHER_SUM, SUMMING, ACCURACY = range(5)


def interpreter_of(task: Task, grammar: Digest) -> Interpreter:
    return inputs.remembered("interpreter", grammar, lambda: Interpreter(inputs.grammar(task, grammar)))


@dataclass(frozen=True)
class Chains:
    """One chain for each stimulus. `seed`, `stream` and the stimulus settle a chain's random numbers."""

    grammar: Digest
    stimuli: Sequence[ExampleSet]
    learner: Learner
    steps: int
    seed: int
    stream: tuple[int, ...]

    @classmethod
    def of(cls, spec: SearchSpec, learner: Learner, number: int = 0) -> Self:
        return cls(spec.grammar, spec.stimuli, learner, spec.steps, spec.seed, (SEARCH, number))

    @property
    def _batch_size(self) -> int:
        return min(max(_STEPS_A_TASK // self.steps, 1), _MOST_CHAINS_A_TASK)

    @property
    def tasks(self) -> int:
        return -(-len(self.stimuli) // self._batch_size)

    def batch(self, number: int) -> range:
        return range(len(self.stimuli))[number * self._batch_size : (number + 1) * self._batch_size]

    def for_coverage(self) -> Self:
        return replace(self, steps=max(self.steps // 10, 2000), stream=(COVERAGE, *self.stream[1:]))


class _Batch:
    """Walks a task's chains slice by slice, resuming from its checkpoint. `tally` is saved with it."""

    def __init__(self, task: Task, chains: Chains, number: int, keep: int) -> None:
        self._task, self._chains, self._keep = task, chains, keep
        self.positions = chains.batch(number)
        self._saved = task.resume() or {"at": np.zeros(2, int)}
        self.tally = unprefixed("tally_", self._saved)

    def slices(self, steps: int, length: int) -> Iterable[tuple[int, TreeChain, int, int]]:
        """Yield each chain's index in the batch, the chain, its steps so far, and the steps now to take."""
        task, chains = self._task, self._chains
        interpreter = interpreter_of(task, chains.grammar)
        prior = make_prior(interpreter.grammar, chains.learner.theta)
        first, taken = self._saved["at"].tolist()
        for index in range(first, len(self.positions)):
            stimulus = chains.stimuli[self.positions[index]]
            seed = chain_seed(chains.seed, chains.stream, stimulus)
            chain = TreeChain(interpreter, prior, stimulus, chains.learner.values, seed, self._keep)
            if taken:
                chain.restore(unprefixed("chain_", self._saved))
            while taken < steps:
                now = min(length, steps - taken)
                yield index, chain, taken, now
                taken += now
                self._task.report(
                    (index + taken / steps) / len(self.positions), partial(self._state, index, taken, chain)
                )
            taken = 0

    def _state(self, index: int, taken: int, chain: TreeChain) -> Arrays:
        tally = prefixed("tally_", self.tally)
        return {"at": np.array([index, taken]), **tally, **prefixed("chain_", chain.state())}


def search_batch(task: Task, chains: Chains, keep: int) -> Outcome:
    batch = _Batch(task, chains, task.claim.position, keep)
    for _, chain, taken, now in batch.slices(chains.steps, _SLICE):
        chain.advance(now)
        if taken + now == chains.steps:
            earlier = [Found(**batch.tally)] if batch.tally else []
            batch.tally = Found.union([*earlier, chain.found])._asdict()
    return Outcome(result=batch.tally)


def just_found(task: Task) -> Iterator[Found]:
    """Yield what each task of the previous stage found."""
    for part in load_task_results(task.connection, task.claim.computation_id, task.claim.stage_number - 1):
        yield Found(**part)


def coverage_batch(task: Task, chains: Chains, number: int) -> Outcome:
    """Measure how much of the posterior lies in the computation's own space."""

    def sorted_digests() -> np.ndarray:
        grammar = inputs.grammar(task, chains.grammar)
        return np.sort(digests_of(load_space(task.connection, inputs.own_space_id(task), grammar)))

    digests = inputs.remembered("digests", task.claim.key, sorted_digests)
    batch = _Batch(task, chains, number, keep=SEGMENT + 1)
    inside = batch.tally.setdefault("inside", np.zeros(len(batch.positions), int))
    for index, chain, taken, now in batch.slices(chains.steps, SEGMENT):
        if not taken:
            chain.advance(min(chains.steps // 5, SEGMENT))
        inside[index] += steps_inside(chain, digests, now)
    records = [
        {
            "position": position,
            "examples": list(chains.stimuli[position].code),
            "coverage": count / chains.steps,
        }
        for position, count in zip(batch.positions, inside.tolist(), strict=True)
    ]
    return Outcome(
        write=lambda to: copy_records(to, "coverage", records, computation_id=task.claim.computation_id)
    )
