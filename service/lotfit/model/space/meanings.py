"""Number the meanings of a grammar's trees, for a chart."""

import numpy as np

from lotfit.model.extensions import word_count
from lotfit.model.grammar import Grammar
from lotfit.model.language.evaluation import Evaluator, Inputs
from lotfit.model.language.operations import VALUE, Rule, item_variables, nonterminals_using
from lotfit.model.language.statements import located
from lotfit.model.space.chart import TooLarge

# A table holds each of its rows twice, and a call or a value takes about 170 bytes.
MAX_BYTES = 400_000_000
MAX_REMEMBERED = 4_000_000
_BYTES_AT_ONCE = 8_000_000
_BYTES_A_CALL = 32


class _Table:
    """Distinct arrays of one shape and type."""

    def __init__(self, shape: tuple[int, ...], dtype: type) -> None:
        self.row_bytes = np.empty(shape, dtype).nbytes
        # The system gives memory only to the pages that are written to.
        self.rows: np.ndarray = np.empty((MAX_BYTES // self.row_bytes, *shape), dtype)
        self.numbers: dict[bytes, int] = {}

    def number(self, arrays: np.ndarray, ways: int) -> np.ndarray:
        arrays = np.ascontiguousarray(np.broadcast_to(arrays, (ways, *self.rows.shape[1:])))
        known = self.numbers
        keys = arrays.reshape(ways, -1).view(f"V{self.row_bytes}").ravel().tolist()
        before = len(known)
        numbers = np.array([known.setdefault(key, len(known)) for key in keys], np.int32)
        if len(known) > len(self.rows):
            raise TooLarge
        self.rows[numbers[numbers >= before]] = arrays[numbers >= before]
        return numbers


class EvaluatedMeanings:
    """Truths and sets are held as bits. A meaning that uses the bound variable has all its bindings."""

    def __init__(self, grammar: Grammar, most_ways: int = 0, inputs: Inputs | None = None) -> None:
        """The meanings may be on only some `inputs` of the universe."""
        universe = inputs or grammar.universe
        self._grammar = grammar
        self.evaluator = Evaluator(universe)
        self.ways_applied = 0
        unbound = nonterminals_using(grammar.universe.bound_variable, grammar.rules)
        pending = set().union(
            *(nonterminals_using(name, grammar.rules) for name in item_variables(grammar.rules))
        )
        by_form: dict[tuple[int, bool], _Table] = {}
        self._tables = {}
        for name, symbol in grammar.nonterminals.items():
            bindings = universe.bindings if name in unbound else 1
            are_values = symbol.kind == VALUE or name in pending
            form = bindings, are_values
            if form not in by_form:
                width = universe.inputs if are_values else word_count(universe.inputs)
                by_form[form] = _Table((bindings, width), np.int32 if are_values else np.uint64)
            self._tables[name] = by_form[form]
        self._extensions = _Table((word_count(grammar.universe.size),), np.uint64)
        # The rules of a family without children are applied together.
        firsts: dict[object, int] = {}
        keys = [rule if rule.children else rule.operation for rule in grammar.rules]
        self._batch = np.array([firsts.setdefault(key, at) for at, key in enumerate(keys)])

    @property
    def fullness(self) -> float:
        tables = {*self._tables.values(), self._extensions}
        shares = [len(table.numbers) / len(table.rows) for table in tables]
        return max(*shares, sum(shares) / 2 + self.evaluator.remembered / MAX_REMEMBERED)

    @property
    def room(self) -> int:
        """About how many ways there is room for, to judge by those so far."""
        return int(0.8 * self.ways_applied / max(self.fullness, 1e-9))

    def outputs(self, meanings: np.ndarray) -> np.ndarray:
        """Return the evaluator's array for these meanings of the start."""
        return self._tables[self._grammar.start.name].rows[meanings]

    def apply(self, rules: np.ndarray, children: np.ndarray) -> np.ndarray:
        if self.fullness > 0.1 and len(rules) > 4 * self.room:
            raise TooLarge
        meanings = np.empty(len(rules), np.int32)
        order = np.argsort(self._batch[rules], kind="stable")
        for ways in np.split(order, np.flatnonzero(np.diff(self._batch[rules[order]])) + 1):
            first = self._grammar.rules[rules[ways[0]]]
            at_once = _BYTES_AT_ONCE // self._bytes_a_way(first) + 1
            for some in np.split(ways, range(at_once, len(ways), at_once)):
                own = (
                    [first]
                    if first.children
                    else [self._grammar.rules[index] for index in rules[some].tolist()]
                )
                meanings[some] = self._applied(own, children[some])
                self.ways_applied += len(some)
                if self.fullness > 1.2:
                    raise TooLarge
        return meanings

    def extensions(self, meanings: np.ndarray) -> np.ndarray:
        universe = self._grammar.universe
        at_once = _BYTES_AT_ONCE // max(universe.size // 8, 4 * universe.inputs) + 1
        numbers = [
            self._extensions.number(universe.choices.words(self.evaluator, self.outputs(some)), len(some))
            for some in np.split(meanings, range(at_once, len(meanings), at_once))
            if len(some)
        ]
        return np.concatenate([np.empty(0, np.int32), *numbers])

    def words(self, extensions: np.ndarray) -> np.ndarray:
        return self._extensions.rows[extensions]

    def _bytes_a_way(self, rule: Rule) -> int:
        universe = self.evaluator.universe
        calls = [
            step for step in rule.operation.steps(within_constants=False) if step.has_child and step.arguments
        ]
        are_on_bits = all(
            call.kind != VALUE and call.value.on_arrays and call.name != "map" for call in calls
        )
        if rule.children and are_on_bits and self._tables[rule.nonterminal].rows.dtype == np.uint64:
            return universe.bindings * max(
                self._tables[name].row_bytes for name in (rule.nonterminal, *rule.children)
            )
        return _BYTES_A_CALL * universe.bindings * universe.inputs

    def _applied(self, rules: list[Rule], children: np.ndarray) -> np.ndarray:
        rule = rules[0]
        evaluator = self.evaluator
        table = self._tables[rule.nonterminal]
        given = [self._tables[name].rows[children[:, at]] for at, name in enumerate(rule.children)]
        with located(rule.place):
            array = evaluator.evaluate(rule.operation, given, evaluator.indices_of(rules))
        return table.number(
            evaluator.bits(array) if table.rows.dtype == np.uint64 else evaluator.codes(array), len(children)
        )
