"""A finite set of hypotheses, and the terms that it reduces to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from lotfit.model.extensions import members_from_words
from lotfit.model.grammar import Grammar, is_searched
from lotfit.model.parameters import Named
from lotfit.model.space.sums import ONE, Sums

_COUNTS_AT_ONCE = 64_000_000
_MOST_WAYS_APART = 5_000_000
_NO_TREES = np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class Terms:
    """A space reduced to what predictions need: its distinct extensions, and how θ gives each its prior mass.

    A *signature* says how often a tree uses each fitted rule. A *term* stands for all the trees with one
    extension and one signature, and its weight sums what their fixed rules contribute.
    Term t adds `weight[t] * prod(θ ** counts[signature[t]])` to the prior mass of `extension[t]`.

    In a space that is summed by meaning, signature s has a further factor: the value `entry[s]` of `sums`,
    whose inputs are θ. In any other space that value is 1.
    """

    words: np.ndarray  # (extensions, words)
    bits: int
    counts: np.ndarray  # (signatures, fitted rules)
    signature: np.ndarray
    extension: np.ndarray
    weight: np.ndarray
    entry: np.ndarray
    sums: Sums = Sums()

    @cached_property
    def members(self) -> np.ndarray:
        """The extensions, with shape (extensions, bits). With thousands of bits, use `answers`."""
        return members_from_words(self.words, self.bits)

    def answers(self, bits: np.ndarray) -> np.ndarray:
        """Return whether each extension has each of these bits, with shape (bits, extensions)."""
        return (self._octets[bits // 8] >> (bits[:, None] % 8).astype(np.uint8) & 1).view(bool)

    def outputs(self, choices: int) -> np.ndarray:
        """Return the choice that each extension gives, or else `choices`, with shape (inputs, extensions)."""
        if choices not in self._outputs:
            extension, word = np.nonzero(self.words)
            found, bit = np.nonzero(members_from_words(self.words[extension, word][:, None], 64))
            place, choice = np.divmod(64 * word[found] + bit, choices)
            self._outputs[choices] = np.full((self.bits // choices, len(self.words)), choices, np.uint16)
            self._outputs[choices][place, extension[found]] = choice
        return self._outputs[choices]

    @cached_property
    def _outputs(self) -> dict[int, np.ndarray]:
        return {}

    @cached_property
    def _octets(self) -> np.ndarray:
        return np.ascontiguousarray(self.words.view(np.uint8).T)

    def extension_mass(self, theta: np.ndarray) -> np.ndarray:
        factors = (
            np.exp(np.einsum("sr,r->s", self.counts, np.log(theta))) * self.sums.values(theta)[self.entry]
        )
        return np.bincount(self.extension, self.weight * factors[self.signature], len(self.words))

    def subset(self, chosen: np.ndarray) -> "Terms":
        """Return the chosen terms, with only their own extensions and signatures."""
        extensions, extension = np.unique(self.extension[chosen], return_inverse=True)
        signatures, signature = np.unique(self.signature[chosen], return_inverse=True)
        words = self.words[extensions]
        counts = self.counts[signatures]
        sums, entry = self.sums.renumbered(np.arange(counts.shape[1]), self.entry[signatures])
        return Terms(words, self.bits, counts, signature, extension, self.weight[chosen], entry, sums)

    def counting(self, rules: np.ndarray) -> "Terms | None":
        """Return terms with the same masses whose `counts` hold every use of these rules, unless too many."""
        if not (len(rules) and self.sums.layers):
            return self
        if (parts := self.sums.apart(rules, self.entry[self.signature], _MOST_WAYS_APART)) is None:
            return None
        counts = self.counts[self.signature[parts.whole]]
        term = parts.whole
        counts[:, rules] += parts.powers
        own = np.arange(len(term)), self.extension[term], self.weight[term]
        return Terms(self.words, self.bits, counts, *own, parts.entry, parts.sums)


@dataclass(frozen=True, eq=False)
class Space:
    """Hypothesis h is the tree `nodes[offsets[h]:offsets[h + 1]]`, with the extension `words[h]`."""

    grammar: Grammar
    nodes: np.ndarray
    offsets: np.ndarray
    words: np.ndarray

    # Whether a hypothesis stands for all the trees with its extension.
    is_summed: ClassVar[bool] = False

    def __len__(self) -> int:
        return len(self.words)

    @property
    def is_complete(self) -> bool:
        """Whether it holds the whole prior, and so serves any stimulus."""
        return not is_searched(self.grammar)

    @property
    def has_every_size(self) -> bool:
        """Whether it ignores the grammar's max_nodes."""
        return False

    def check(self, named: Named) -> None:
        """Refuse parameters that the space cannot serve."""

    def arrays(self) -> dict[str, np.ndarray]:
        return {"nodes": self.nodes, "offsets": self.offsets, "words": self.words}

    def trees(self, hypotheses: Sequence[int] | None = None) -> Iterator[list[int]]:
        for index in range(len(self)) if hypotheses is None else hypotheses:
            yield self.nodes[self.offsets[index] : self.offsets[index + 1]].tolist()

    @staticmethod
    def of_trees(grammar: Grammar, trees: np.ndarray = _NO_TREES) -> "Space":
        """Hold `padded` trees whose extensions are not known."""
        return Space.of_padded(grammar, trees.astype(np.int32), np.zeros((len(trees), 1), np.uint64))

    def head(self, count: int) -> "Space":
        return Space(
            self.grammar, self.nodes[: self.offsets[count]], self.offsets[: count + 1], self.words[:count]
        )

    def columns(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each place in a tree, yield the hypotheses that are so long, and their rules there."""
        lengths = np.diff(self.offsets)
        for place in range(lengths.max(initial=0)):
            longer = np.flatnonzero(lengths > place)
            yield longer, self.nodes[self.offsets[longer] + place]

    @classmethod
    def of_padded(cls, grammar: Grammar, trees: np.ndarray, words: np.ndarray) -> Self:
        used = trees >= 0
        return cls(grammar, trees[used], np.concatenate([[0], np.cumsum(used.sum(axis=1))]), words)

    def padded(self) -> np.ndarray:
        """Return the trees with shape (hypotheses, max_nodes), filled up with -1."""
        trees: np.ndarray = np.full((len(self), self.grammar.max_nodes), -1, rule_type(self.grammar))
        trees[np.arange(trees.shape[1]) < np.diff(self.offsets)[:, None]] = self.nodes
        return trees

    def union(self, other: Self) -> Self:
        """Return this space's hypotheses, and after them the other's new ones."""
        trees = np.vstack([self.padded(), other.padded()])
        words = np.vstack([self.words, other.words])
        first = np.sort(np.unique(_as_bytes(trees), return_index=True)[1])
        return self.of_padded(self.grammar, trees[first], words[first])

    def log_prior(self, theta: np.ndarray) -> np.ndarray:
        log_probability = np.log(self.grammar.probabilities(theta))
        total = np.zeros(len(self))
        for longer, rules in self.columns():
            total[longer] += log_probability[rules]
        return total

    @cached_property
    def terms(self) -> Terms:
        words, extension = unique_rows(self.words)
        counts, signature = self._signatures()
        fixed = np.exp(self.log_prior(np.ones(len(self.grammar.fitted_rules))))
        pairs, term = np.unique(extension * len(counts) + signature, return_inverse=True)
        extension, signature = np.divmod(pairs, len(counts))
        entry = np.full(len(counts), ONE)
        return Terms(
            words, self.grammar.universe.size, counts, signature, extension, np.bincount(term, fixed), entry
        )

    def _signatures(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the distinct rows of fitted-rule counts, and each hypothesis's row."""
        fitted = len(self.grammar.fitted_rules)
        column = np.full(len(self.grammar.rules), fitted, dtype=np.int32)
        column[self.grammar.fitted_rules] = np.arange(fitted)
        found: list[np.ndarray] = []
        rows = []
        step = _COUNTS_AT_ONCE // (fitted + 1)
        for first in range(0, len(self), step):
            part = replace(
                self, offsets=self.offsets[first : first + step + 1], words=self.words[first:][:step]
            )
            counts = np.zeros((len(part), fitted + 1), dtype=np.uint8)
            for longer, rules in part.columns():
                counts[longer, column[rules]] += 1
            counts[:, fitted] = 0
            distinct, row = unique_rows(counts)
            rows.append(row + sum(map(len, found)))
            found.append(distinct)
        distinct, signature = unique_rows(np.concatenate(found))
        return distinct[:, :fitted], signature[np.concatenate(rows)]


def rule_type(grammar: Grammar) -> type:
    return np.int16 if len(grammar.rules) < 2**15 else np.int32


def _as_bytes(rows: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()


def unique_rows(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Like np.unique along axis 0 with its inverse, but faster for comparing rows as bytes."""
    _, first, inverse = np.unique(_as_bytes(array), return_index=True, return_inverse=True)
    return array[first], inverse
