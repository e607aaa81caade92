"""Run tree chains in batches, one batch a task: alone, a chain is over too soon to be worth queueing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lotfit.errors import InputError
from lotfit.store import models
from lotfit.store.copying import copy_records
from lotfit.store.finishing import Outcome
from lotfit.store.packing import Arrays
from lotfit_workers.search.chain import TreeChain, make_prior
from lotfit_workers.search.coverage import SEGMENT, steps_inside
from lotfit_workers.search.found import Found
from lotfit_workers.stages import inputs
from lotfit_workers.task import Task

MAX_HYPOTHESES = 5_000_000

_STEPS_A_TASK = 4_000_000
_MOST_CHAINS_A_TASK = 64
_SLICE = 500_000
_MERGE_AT = 500_000

# The first number of a random stream, which keeps the streams of one seed apart.
SEARCH, COVERAGE = 0, 1


@dataclass(frozen=True)
class Chains:
    """One chain for each example set. `stream` and the examples settle a chain's random numbers."""

    example_sets: Sequence[Sequence[int]]
    theta: np.ndarray
    alpha: float
    steps: int
    seed: int
    stream: tuple[int, ...]

    @property
    def _batch_size(self) -> int:
        return min(max(_STEPS_A_TASK // self.steps, 1), _MOST_CHAINS_A_TASK)

    @property
    def tasks(self) -> int:
        return -(-len(self.example_sets) // self._batch_size)

    def batch(self, number: int) -> range:
        return range(len(self.example_sets))[number * self._batch_size : (number + 1) * self._batch_size]

    def for_coverage(self) -> "Chains":
        stream = (COVERAGE, *self.stream[1:])
        return Chains(
            self.example_sets, self.theta, self.alpha, max(self.steps // 10, 2000), self.seed, stream
        )


class _Batch:
    """Walks a task's chains slice by slice, resuming from its checkpoint. `tally` is saved with it."""

    def __init__(self, task: Task, chains: Chains, number: int, keep: int) -> None:
        self._task, self._chains, self._keep = task, chains, keep
        self.positions = chains.batch(number)
        self._saved = task.resume() or {"at": np.zeros(2, int)}
        self.tally = inputs.unprefixed("tally_", self._saved)

    def slices(self, steps: int, length: int) -> Iterable[tuple[int, TreeChain, int, int]]:
        """Yield each chain's index in the batch, the chain, its steps so far, and the steps now to take."""
        interpreter, chains = inputs.interpreter(self._task), self._chains
        prior = make_prior(interpreter.grammar, chains.theta)
        first, taken = self._saved["at"].tolist()
        for index in range(first, len(self.positions)):
            examples = chains.example_sets[self.positions[index]]
            seed = np.random.SeedSequence(chains.seed, spawn_key=(*chains.stream, *examples))
            chain = TreeChain(interpreter, prior, examples, chains.alpha, seed, self._keep)
            if taken:
                chain.restore(inputs.unprefixed("chain_", self._saved))
            while taken < steps:
                now = min(length, steps - taken)
                yield index, chain, taken, now
                taken += now
                self._task.report(
                    (index + taken / steps) / len(self.positions), partial(self._state, index, taken, chain)
                )
            taken = 0

    def _state(self, index: int, taken: int, chain: TreeChain) -> Arrays:
        tally = inputs.prefixed("tally_", self.tally)
        return {"at": np.array([index, taken]), **tally, **inputs.prefixed("chain_", chain.state())}


def search_batch(task: Task, chains: Chains, keep: int) -> Outcome:
    batch = _Batch(task, chains, task.claim.position, keep)
    for _, chain, taken, now in batch.slices(chains.steps, _SLICE):
        chain.advance(now)
        if taken + now == chains.steps:
            earlier = [Found(**batch.tally)] if batch.tally else []
            batch.tally = Found.union([*earlier, chain.found])._asdict()
    return Outcome(result=batch.tally)


def gather(parts: Iterable[Found]) -> Found:
    """Unite the parts without holding them all at once."""
    pending: list[Found] = []
    for part in parts:
        pending.append(part)
        if sum(len(each.digests) for each in pending[1:]) > _MERGE_AT:
            pending = [_within_limit(Found.union(pending))]
    return _within_limit(Found.union(pending))


def _within_limit(found: Found) -> Found:
    if len(found.digests) > MAX_HYPOTHESES:
        raise InputError(
            f"The space would have more than {MAX_HYPOTHESES:,} hypotheses. Lower --search-keep."
        )
    return found


def coverage_batch(task: Task, chains: Chains, number: int, space_id: int) -> Outcome:
    digests = inputs.sorted_digests(task, space_id)
    batch = _Batch(task, chains, number, keep=SEGMENT + 1)
    inside = batch.tally.setdefault("inside", np.zeros(len(batch.positions), int))
    for index, chain, taken, now in batch.slices(chains.steps, SEGMENT):
        if not taken:
            chain.advance(min(chains.steps // 5, SEGMENT))
        inside[index] += steps_inside(chain, digests, now)
    records = [
        {
            "position": position,
            "examples": list(chains.example_sets[position]),
            "coverage": count / chains.steps,
        }
        for position, count in zip(batch.positions, inside.tolist(), strict=True)
    ]
    return Outcome(write=lambda to: copy_records(to, models.coverage, records, job_id=task.claim.job_id))
