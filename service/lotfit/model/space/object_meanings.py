"""Number the meanings of a grammar of objects, for a chart."""

import numpy as np

from lotfit.model.grammar import Grammar
from lotfit.model.grammar.checks import using_y
from lotfit.model.grammar.truths import Truths
from lotfit.model.space.chart import TooLarge
from lotfit.model.space.hypotheses import unique_rows

MAX_BYTES = 400_000_000
_WORDS_AT_ONCE = 4_000_000


class _Table:
    """Distinct truths, each with shape (partners, words)."""

    def __init__(self, partners: int, words: int) -> None:
        # The system gives memory only to the pages that are written to.
        self.rows = np.empty((MAX_BYTES // (8 * partners * words), partners, words), np.uint64)
        self.numbers: dict[bytes, int] = {}

    def number(self, truths: np.ndarray) -> np.ndarray:
        distinct, row = unique_rows(truths.reshape(len(truths), -1))
        numbers = np.array([self.numbers.setdefault(each.tobytes(), len(self.numbers)) for each in distinct])
        if len(self.numbers) > len(self.rows):
            raise TooLarge
        self.rows[numbers] = distinct.reshape(-1, *self.rows.shape[1:])
        return numbers[row]


class ObjectMeanings:
    """The nonterminals that speak of the other object y have a table of their own."""

    def __init__(self, grammar: Grammar, most_ways: int) -> None:
        assert grammar.objects, "the grammar is of objects"
        self._rules, self._truths = grammar.rules, Truths(grammar.objects)
        partners, words = self._truths.present.shape
        self._of_x, of_pairs, with_y = _Table(1, words), _Table(partners, words), using_y(grammar)
        self._tables = {name: of_pairs if name in with_y else self._of_x for name in grammar.nonterminals}

    @property
    def fullness(self) -> float:
        return max(len(each.numbers) / len(each.rows) for each in self._tables.values())

    def apply(self, rules: np.ndarray, children: np.ndarray) -> np.ndarray:
        meanings = np.empty(len(rules), np.int32)
        for index in np.unique(rules):
            rule, ways = self._rules[index], np.flatnonzero(rules == index)
            table = self._tables[rule.nonterminal]
            for some in np.array_split(
                ways, min(len(ways) * self._truths.present.size // _WORDS_AT_ONCE + 1, len(ways))
            ):
                given = [self._tables[name].rows[children[some, at]] for at, name in enumerate(rule.children)]
                truths = self._truths.of(rule.operation, given) & self._truths.present[: table.rows.shape[1]]
                meanings[some] = table.number(np.broadcast_to(truths, (len(some), *table.rows.shape[1:])))
        return meanings

    def words(self, sets: np.ndarray) -> np.ndarray:
        return self._of_x.rows[sets, 0]
