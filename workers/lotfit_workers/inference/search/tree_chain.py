"""One chain over the trees of a grammar of numbers, for one example set."""

from collections.abc import Mapping, Sequence

import numpy as np

from lotfit.model.evidence.examples import Examples
from lotfit.model.grammar import Grammar
from lotfit.model.parameters import Values
from lotfit.model.space.hypotheses import rule_type
from lotfit.model.stimuli import ExampleSet
from lotfit_workers.inference.search.found import Found
from lotfit_workers.kernels.compiling import COPIED
from lotfit_workers.kernels.numbers.program import Interpreter
from lotfit_workers.kernels.numbers.walk import ExampleTable, Prior, Visited, Walker, walk

_ROW_FIELDS = ("trees", "words", "digests", "scores", "visits")


def make_prior(grammar: Grammar, theta: np.ndarray) -> Prior:
    """Build alias tables, from which the kernel draws a nonterminal's rule in constant time."""
    probabilities = grammar.probabilities(theta)
    shares = np.ones(len(probabilities))
    alias = np.arange(len(probabilities))
    spans = [symbol.rules for symbol in grammar.nonterminals.values()]
    for span in spans:
        shares[span] = probabilities[span] * len(span)
        light = [rule for rule in span if shares[rule] < 1]
        heavy = [rule for rule in span if shares[rule] >= 1]
        while light and heavy:
            rule = light.pop()
            alias[rule] = heavy[-1]
            shares[heavy[-1]] -= 1 - shares[rule]
            if shares[heavy[-1]] < 1:
                light.append(heavy.pop())
    return Prior(
        np.array([span.start for span in spans]),
        np.array([len(span) for span in spans], np.uint64),
        np.round(np.clip(shares, 0, 1) * 2**32).astype(np.uint64),
        alias,
        np.log(probabilities),
    )


def chain_seed(seed: int, stream: Sequence[int], examples: ExampleSet) -> np.random.SeedSequence:
    # A key may hold no negative number.
    return np.random.SeedSequence(seed, spawn_key=(*stream, *(number % 2**32 for number in examples.code)))


def example_table(examples: ExampleSet, values: Values, domain: int) -> ExampleTable:
    likelihood = Examples().likelihood_table(examples, domain, values)
    signed = np.array(examples.code, np.int64)
    strides = np.where(signed > 0, 1, likelihood.shape[2])
    with np.errstate(divide="ignore"):
        return ExampleTable(
            np.abs(signed) - 1, strides, likelihood[0].size, likelihood, np.log(likelihood), len(signed)
        )


class TreeChain:
    """A Metropolis-Hastings chain that keeps the `keep` most probable trees it visits, with visit counts.

    With `by_extension`, it keeps and counts extensions instead.
    """

    def __init__(
        self,
        interpreter: Interpreter,
        prior: Prior,
        examples: ExampleSet,
        values: Values,
        seed: np.random.SeedSequence,
        keep: int,
        by_extension: bool = False,
    ) -> None:
        self._interpreter = interpreter
        self._prior = prior
        self._keep = keep
        self._evidence = example_table(examples, values, interpreter.grammar.universe.inputs)
        max_nodes = interpreter.grammar.max_nodes
        capacity = 2 * keep + 1024
        room = COPIED * (2 * max_nodes // COPIED + 2)
        self._walker = Walker(
            seed.generate_state(1, np.uint64),
            np.zeros(1, np.int64),
            np.zeros(2 * room, np.int64),
            np.zeros(max_nodes + len(interpreter.program.registers), np.int64),
            np.zeros(max_nodes + 1, np.int64),
            room,
        )
        table = np.empty(1 << (2 * capacity).bit_length(), np.int32)
        self._visited = Visited(
            np.empty((capacity, max_nodes), np.int32),
            np.empty((capacity, len(interpreter.width)), np.uint64),
            np.empty(capacity, np.uint64),
            np.empty(capacity),
            np.zeros(capacity + 1, np.int64),
            table,
            np.zeros(1, np.int64),
            capacity,
            len(table) - 1,
            -np.inf,
            int(by_extension),
        )

    def start_from(self, tree: Sequence[int]) -> None:
        self._walker.nodes[: len(tree)] = tree
        self._walker.length[0] = len(tree)

    def advance(self, steps: int) -> None:
        shared = self._interpreter
        while steps:
            self._visited.table.fill(-1)
            arrays = shared.program, shared.numbers, self._prior, self._evidence, self._walker, self._visited
            steps -= walk(*arrays, steps, shared.width)
            shared.check()
            self._prune()
            if shared.numbers.used[0] > shared.numbers.row_limit:
                shared.forget()

    def _prune(self) -> None:
        visited = self._visited
        used = self._visited.used[0]
        if used <= self._keep:
            return
        # Ties are broken by digest, so that what is kept does not depend on when pruning happened.
        best = np.lexsort((visited.digests[:used], -visited.scores[:used]))[: self._keep]
        for name in _ROW_FIELDS:
            rows = getattr(visited, name)
            rows[: self._keep] = rows[best]
        visited.used[0] = self._keep
        self._visited = visited._replace(floor=float(np.nextafter(visited.scores[self._keep - 1], -np.inf)))

    def _rows(self, name: str) -> np.ndarray:
        return getattr(self._visited, name)[: self._visited.used[0]]

    @property
    def found(self) -> Found:
        trees: np.ndarray = self._rows("trees").astype(rule_type(self._interpreter.grammar))
        return Found(trees, self.words, self.digests)

    @property
    def words(self) -> np.ndarray:
        return self._rows("words").copy()

    @property
    def digests(self) -> np.ndarray:
        return self._rows("digests").copy()

    @property
    def visits(self) -> np.ndarray:
        return self._rows("visits").copy()

    def clear(self) -> None:
        """Forget the trees visited so far, and stay at the current one."""
        self._visited.used[0] = 0
        self._visited = self._visited._replace(floor=-np.inf)

    def state(self) -> dict[str, np.ndarray]:
        walker = {name: getattr(self._walker, name) for name in ("rng", "length", "nodes")}
        return {**walker, **{name: self._rows(name) for name in _ROW_FIELDS}}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._visited.used[0] = len(state["digests"])
        for name, array in self.state().items():
            array[:] = state[name]
