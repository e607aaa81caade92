"""The inside algorithm over meanings.

An *entry* stands for all the trees of one nonterminal that have one number of nodes and one meaning: their
values on all inputs. A *way* to make it is a rule, with an entry for each of the rule's children.
If there are too many ways, those with little mass are sampled, and weighted so that no sum is biased.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from lotfit import progress
from lotfit.model.grammar import Grammar
from lotfit.model.language.operations import SET
from lotfit.model.space.hypotheses import Space
from lotfit.model.space.sizes import Sizes, Subtrees
from lotfit.model.space.sums import ONE, Sums, Ways, row_digests, runs

# Joining sets takes most ways, but tends to give extensions that many other trees give too. One rare function
# of x can be the only explanation of some examples, so other ways are sampled this much more finely.
_FINER = 30


class TooLarge(Exception):
    """There are more ways, or more meanings, than there is room for."""


class Meanings(Protocol):
    """Numbers the meanings of a universe from 0 up, so that equal meanings of one kind get one number."""

    @property
    def fullness(self) -> float:
        """The share of its room that is taken."""

    def apply(self, rules: np.ndarray, children: np.ndarray) -> np.ndarray:
        """Return what each rule makes of its row of children. Raise TooLarge if that cannot be held."""

    def extensions(self, meanings: np.ndarray) -> np.ndarray:
        """Number the extensions that these meanings of the start have."""

    def words(self, extensions: np.ndarray) -> np.ndarray: ...


class Sampling(NamedTuple):
    """A way is kept for sure if trees that use it have at least `threshold` of the mass under `guide`.

    `guide` is a weight for every rule. All the ways of the `certain` trees are kept too.
    """

    guide: np.ndarray
    threshold: float
    certain: Subtrees
    rng: np.random.Generator


@dataclass(frozen=True, eq=False)
class Chart:
    """The inputs of `sums` are the probabilities of all rules, and a way's first operand is its rule.

    The entry `roots[e]` is the prior mass of the extension `words[e]`.
    """

    grammar: Grammar
    sums: Sums
    roots: np.ndarray
    words: np.ndarray
    # How many of the ways were not asked for as certain.
    sampled_ways: int
    has_every_size: bool = False
    # That of its `Sampling`, if it is a sample.
    threshold: float = 0.0

    def best_trees(self, chosen: np.ndarray, theta: np.ndarray) -> Space:
        """Return the most probable tree of each chosen extension."""
        sums = self.sums.needed_for(self.roots[chosen])
        rules = len(self.grammar.rules)
        level = np.full(sums.size, -np.inf)
        level[: 1 + rules] = np.log([1, *self.grammar.probabilities(theta)])
        parts = np.zeros((sums.size, sums.layers[0].operands.shape[1]), np.int32)
        for layer in sums.layers:
            while _improve(layer, level, parts) and layer.is_recursive:
                pass
        return self._trees(chosen, parts.__getitem__)

    def drawn_trees(self, chosen: np.ndarray, values: np.ndarray, rng: np.random.Generator) -> Space:
        """Draw a tree of each chosen extension by its share of the mass, given the `values` of the sums."""
        ways = self.sums.all_ways().by_target()
        passed = np.cumsum(ways.products(values) / np.maximum(values[ways.target], 1e-300))

        def drawn_parts(entries: np.ndarray) -> np.ndarray:
            first = np.searchsorted(ways.target, entries)
            last = np.searchsorted(ways.target, entries, side="right") - 1
            drawn = np.searchsorted(passed, passed[last] - rng.random(len(entries)))
            return ways.operands[drawn.clip(first, last)]

        return self._trees(chosen, drawn_parts)

    def _trees(self, chosen: np.ndarray, parts_of: Callable[[np.ndarray], np.ndarray]) -> Space:
        """Put each entry's parts in its place, until only rules are left."""
        items = self.roots[chosen]
        tree = np.arange(len(chosen))
        while (is_entry := items > len(self.grammar.rules)).any():
            parts = np.zeros((len(items), self.sums.layers[0].operands.shape[1]), np.int32)
            parts[:, 0] = items
            parts[is_entry] = parts_of(items[is_entry])
            row, place = np.nonzero(parts)
            items = parts[row, place]
            tree = tree[row]
        offsets = np.searchsorted(tree, np.arange(len(chosen) + 1))
        return Space(self.grammar, items - 1, offsets, self.words[chosen])


def _improve(layer: Ways, level: np.ndarray, parts: np.ndarray) -> bool:
    """Give each entry the log probability and parts of its best way. Return whether any was bettered."""
    # Rounded, so that the first of several equal trees wins on every machine.
    levels = level[layer.operands].sum(axis=1).round(9)
    is_better = levels > level[layer.target]
    np.maximum.at(level, layer.target, levels)
    best = np.flatnonzero(is_better & (levels == level[layer.target]))
    entries, first = np.unique(layer.target[best], return_index=True)
    parts[entries] = layer.operands[best[first]]
    return bool(len(best))


class _Level(NamedTuple):
    """The entries of one nonterminal and size, in order of rising mass under the guide."""

    entries: np.ndarray
    mass: np.ndarray
    cumulative: np.ndarray


def fill_chart(
    grammar: Grammar, meanings: Meanings, most_ways: int, sampling: Sampling | None = None
) -> Chart:
    """Raise TooLarge if that takes more than `most_ways`. Without `sampling`, every tree is summed."""
    return _Filler(grammar, meanings, most_ways, sampling).fill()


class _Filler:
    def __init__(
        self, grammar: Grammar, meanings: Meanings, most_ways: int, sampling: Sampling | None
    ) -> None:
        self._grammar = grammar
        self._meanings = meanings
        self._sampling = sampling
        self._most_ways = most_ways
        self._taken = 0
        guide = sampling.guide if sampling else grammar.initial_probabilities
        self._sizes = Sizes(grammar, guide)
        self._places = 1 + max(1, *(len(rule.children) for rule in grammar.rules))
        certain = len(sampling.certain.rule) if sampling else 0
        # The system gives memory only to those pages of these that are written to.
        capacity = 1 + len(guide) + 2 * (most_ways + certain)
        self._mass = np.zeros(capacity)
        self._meaning = np.zeros(capacity, np.int32)
        self._used = 1 + len(guide)
        self._mass[: self._used] = [1, *guide]
        # The last stands for a child that a node does not have.
        self._entry_of_node = np.full(certain + 1, ONE, np.int32)
        self._levels: dict[tuple[str, int], _Level] = {}
        self._layers: list[Ways] = []

    def fill(self) -> Chart:
        grammar = self._grammar
        for size in range(1, grammar.max_nodes + 1):
            progress.note((size / (grammar.max_nodes + 1)) ** 4)
            for name in grammar.nonterminals:
                if self._sizes.is_used(name, size):
                    self._fill_level(name, size)
        whole = [level.entries for (name, _), level in self._levels.items() if name == grammar.start.name]
        operands = np.full((sum(map(len, whole)), self._places), ONE, np.int32)
        operands[:, 1] = np.concatenate([*whole, np.empty(0, np.int32)])
        extensions = self._meanings.extensions(self._meaning[operands[:, 1]])
        roots = self._add_layer(operands, np.ones(len(operands), np.float32), extensions)
        words = self._meanings.words(self._meaning[roots])
        is_kept = words.any(axis=1) | grammar.universe.allows_empty
        sums = Sums(self._layers, self._used)
        threshold = self._sampling.threshold if self._sampling else 0.0
        return Chart(grammar, sums, roots[is_kept], words[is_kept], self._taken, threshold=threshold)

    def _fill_level(self, name: str, size: int) -> None:
        parts = list(self._ways_of(name, size))
        operands = np.concatenate([np.empty((0, self._places), np.int32), *(rows for rows, _ in parts)])
        weight = np.concatenate([np.empty(0, np.float32), *(weights for _, weights in parts)])
        if self._sampling:
            nodes, sure = self._certain_ways(self._sampling.certain, name, size)
            known, first, way_of_node = np.unique(row_digests(*sure.T), True, True)
            is_new = ~_among(row_digests(*operands.T), known)
            operands = np.concatenate([sure[first], operands[is_new]])
            weight = np.concatenate([np.ones(len(first), np.float32), weight[is_new]])
        if not len(operands):
            return
        meaning = self._meanings.apply(operands[:, 0] - 1, self._meaning[operands[:, 1:]])
        entries = self._add_layer(operands, weight, meaning)
        if self._sampling:
            self._entry_of_node[nodes] = self._layers[-1].target[way_of_node]
        entries = entries[np.argsort(self._mass[entries], kind="stable")]
        self._levels[name, size] = _Level(entries, self._mass[entries], np.cumsum(self._mass[entries]))

    def _certain_ways(self, trees: Subtrees, name: str, size: int) -> tuple[np.ndarray, np.ndarray]:
        nodes = trees.nodes_of(name, size)
        return nodes, np.column_stack([1 + trees.rule[nodes], self._entry_of_node[trees.children[nodes]]])

    def _add_layer(self, operands: np.ndarray, weight: np.ndarray, meaning: np.ndarray) -> np.ndarray:
        """Make an entry for each distinct meaning of these ways, and return the entries."""
        is_present = np.zeros(meaning.max(initial=0) + 1, bool)
        is_present[meaning] = True
        distinct = np.flatnonzero(is_present)
        entry_of = np.empty(len(is_present), np.int32)
        entries = np.arange(self._used, self._used + len(distinct), dtype=np.int32)
        entry_of[distinct] = entries
        self._meaning[entries] = distinct
        self._used += len(distinct)
        self._layers.append(Ways(entry_of[meaning], operands, weight))
        self._layers[-1].add_to(self._mass)
        return entries

    def _ways_of(self, name: str, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield operands and weights, for each shape of rule and each split of the nodes among children."""
        for children, rules in self._sizes.shapes[name].items():
            joins_sets = len(children) > 1 and self._grammar.nonterminals[name].kind == SET
            worth = self._sizes.outside[name][size] * (1 if joins_sets else _FINER)
            for levels in self._divisions(children, size - 1):
                yield self._combinations([self._rule_level(rules), *levels], worth)

    def _rule_level(self, rules: np.ndarray) -> _Level:
        entries = 1 + rules[np.argsort(self._mass[1 + rules], kind="stable")]
        return _Level(entries, self._mass[entries], np.cumsum(self._mass[entries]))

    def _divisions(self, children: Sequence[str], nodes: int) -> Iterator[tuple[_Level, ...]]:
        if not children and not nodes:
            yield ()
        for size in range(1, nodes + 1) if children else ():
            if (first := self._levels.get((children[0], size))) is not None:
                yield from ((first, *rest) for rest in self._divisions(children[1:], nodes - size))

    def _combinations(self, levels: Sequence[_Level], outside: float) -> tuple[np.ndarray, np.ndarray]:
        """Choose an entry from each level in turn. Return the operands and the weights of those ways."""
        operands = np.full((1, self._places), ONE, np.int32)
        mass = np.ones(1)
        weight = np.ones(1)
        for place, level in enumerate(levels):
            if self._sampling:
                rest = outside * np.prod([later.cumulative[-1] for later in levels[place + 1 :]])
                scale = mass * (rest / self._sampling.threshold)
                row, partner = self._sample_partners(scale, level, self._sampling.rng)
                boost = 1 / np.minimum(scale[row] * level.mass[partner], 1)
                mass = mass[row] * level.mass[partner] * boost
                weight = weight[row] * boost
            else:
                row, partner = self._runs(np.full(len(operands), len(level.entries)))
                weight = weight[row]
            operands = operands[row]
            operands[:, place] = level.entries[partner]
        self._taken += len(operands)
        return operands, weight.astype(np.float32)

    def _sample_partners(
        self, scale: np.ndarray, level: _Level, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Pair row i with entry j with the probability min(1, scale[i] * mass[j]), by systematic sampling."""
        with np.errstate(divide="ignore"):
            light = np.searchsorted(level.mass, 1 / scale)
        offset = rng.random(len(scale))
        drawn = np.ceil(np.where(light, level.cumulative[light - 1], 0) * scale - offset).astype(np.int64)
        row, place = self._runs(drawn + len(level.mass) - light)
        partner = place - drawn[row] + light[row]
        sampled = np.flatnonzero(place < drawn[row])
        own = row[sampled]
        found = np.searchsorted(level.cumulative, (place[sampled] + offset[own]) / scale[own], side="right")
        partner[sampled] = np.minimum(found, light[own] - 1)
        return row, partner

    def _runs(self, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._taken + lengths.sum() > self._most_ways:
            raise TooLarge
        return runs(lengths)


def _among(digests: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Like np.isin, for `known` that is sorted."""
    if not len(known):
        return np.zeros(len(digests), bool)
    return known[np.minimum(np.searchsorted(known, digests), len(known) - 1)] == digests
