"""Find the trees that explain each sequence's labels, however rare they are under the prior.

On a few inputs of one sequence, a meaning is short and many more trees share it. So a chart of those inputs
reaches far further into a grammar than a chart of a whole dataset can.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from lotfit import progress
from lotfit.errors import GrammarError
from lotfit.model.choices import UNLABELLED
from lotfit.model.evidence.labels import Labels
from lotfit.model.grammar import Grammar
from lotfit.model.parameters import ALPHA
from lotfit.model.sequences import Sequences
from lotfit.model.space.chart import TooLarge, fill_chart
from lotfit.model.space.hypotheses import Space, unique_rows
from lotfit.model.space.meanings import EvaluatedMeanings
from lotfit.model.space.summing import sample_chart
from lotfit.model.universe import Universe
from lotfit.model.values import Value
from lotfit.text import quoted

T = TypeVar("T")

# A longer sequence is looked at after only so many of its trials, most of them early.
_MOST_STEPS = 12
# So many bits of labels leave few enough explanations to draw them all.
_TELLING_BITS = 24
# An output is likely if it has this share of some posterior.
_LIKELY = 0.005


@dataclass(frozen=True)
class _SomeInputs:
    universe: Universe
    chosen: np.ndarray

    @property
    def inputs(self) -> int:
        return len(self.chosen)

    @property
    def bindings(self) -> int:
        return self.universe.bindings

    def variable(self, name: str) -> np.ndarray:
        return self.universe.variable(name)[:, self.chosen]


class _Outputs(EvaluatedMeanings):
    """In place of its words, an extension has the code of its output for each input."""

    def extensions(self, meanings: np.ndarray) -> np.ndarray:
        return meanings

    def words(self, extensions: np.ndarray) -> np.ndarray:
        return self.evaluator.codes(self.outputs(extensions))[:, 0]


class SequenceChart:
    """What a learner with the initial weights believes in the course of a sequence's first inputs."""

    def __init__(self, grammar: Grammar, labels: Labels, span: slice, most_ways: int) -> None:
        distinct, self._column = np.unique(labels.distinct_input[span], return_inverse=True)
        self._inputs = _SomeInputs(grammar.universe, distinct)
        self._rng = np.random.default_rng(span.start)
        self._is_exact = True
        try:
            self._chart = fill_chart(grammar, self._new_meanings(grammar, most_ways), most_ways)
        except TooLarge:
            self._is_exact = False
            nothing = Space.of_trees(grammar)
            room = min(most_ways, self._meanings.room)
            self._chart = sample_chart(nothing, grammar.initial_theta, self._new_meanings, room, self._rng)
        self._values = self._chart.sums.values(grammar.initial_probabilities)
        self._step = labels.sequences.step[span]
        label = labels.sequences.shown.label[span]
        given = self._meanings.evaluator.look_up(self._chart.words, labels.choices.position, np.int32)
        self._is_wrong = (given[:, self._column] != label) & (label != UNLABELLED)
        self._error_ratio = np.exp(labels.log_error_ratio(ALPHA.default))
        if self._may_have_missed():
            name = labels.sequences.names[labels.sequences.shown.sequence[span.start]]
            raise GrammarError(
                f"The grammar is too large for the sequence {quoted(name)}. Its trees of up to "
                f"{grammar.max_nodes} nodes have to be sampled. None that was found explains the labels, and "
                "one that was missed could change every prediction. Lower max_nodes, drop some rules or "
                "constants, add a rule that makes the explanation short, or leave the sequence out of the "
                "file."
            )

    def _may_have_missed(self) -> bool:
        """Whether a flawless hypothesis as rare as most of those sampled would outweigh all that were found.

        Other sums cannot measure that error, because they would most likely miss it too.
        """
        errors = self._is_wrong.sum(axis=1)
        prior = self._values[self._chart.roots]
        return (
            not self._is_exact and errors.min() > 0 and np.median(prior) > prior @ self._error_ratio**errors
        )

    def _new_meanings(self, grammar: Grammar, most_ways: int) -> _Outputs:
        self._meanings = _Outputs(grammar, most_ways, self._inputs)
        return self._meanings

    def _posterior(self, step: int) -> np.ndarray:
        errors = self._is_wrong[:, self._step < step].sum(axis=1)
        joint = self._values[self._chart.roots] * self._error_ratio ** (errors - errors.min())
        return joint / joint.sum()

    def drawn_trees(self, count: int) -> np.ndarray:
        """Draw about so many trees from the posteriors after its trials, as the rows of `Space.padded`."""
        steps = np.unique(np.geomspace(1, self._step[-1] + 1, _MOST_STEPS).round())
        extensions = len(self._chart.roots)
        drawn = [
            self._rng.choice(extensions, count // len(steps) + 1, p=self._posterior(step)) for step in steps
        ]
        return self._chart.drawn_trees(np.concatenate(drawn), self._values, self._rng).padded()

    def likely_outputs(self) -> Iterator[Value]:
        for step in np.unique(self._step):
            posterior = self._posterior(step)
            for column in self._column[self._step == step]:
                shares = np.bincount(self._chart.words[:, column], posterior)
                yield from (
                    self._meanings.evaluator.values[code] for code in np.flatnonzero(shares >= _LIKELY)
                )


def whole_spans(sequences: Sequences) -> list[slice]:
    return list(map(sequences.span, range(len(sequences.names))))


def telling_spans(sequences: Sequences, choices: int) -> list[slice]:
    """Return each sequence's first inputs, up to the label that makes them telling. Some have no label."""
    needed = math.ceil(_TELLING_BITS / math.log2(choices))
    spans = []
    for span in whole_spans(sequences):
        if len(labelled := np.flatnonzero(sequences.shown.label[span] != UNLABELLED)[:needed]):
            spans.append(slice(span.start, span.start + labelled[-1] + 1))
    return spans


def _from_each(
    grammar: Grammar, spans: Sequence[slice], most_ways: int, take: Callable[[SequenceChart], T]
) -> Iterator[T]:
    """Only one chart is held at a time."""
    labels = grammar.universe.evidence
    assert isinstance(labels, Labels), "only labels come in sequences"
    for at, span in enumerate(spans):
        with progress.part(at / len(spans), (at + 1) / len(spans)):
            taken = take(SequenceChart(grammar, labels, span, most_ways))
        yield taken


def explaining_trees(grammar: Grammar, spans: Sequence[slice], most_ways: int, count: int) -> Space:
    """Return up to `count` trees, without their extensions. Those that explain most come first."""
    drawn = _from_each(grammar, spans, most_ways, lambda chart: chart.drawn_trees(10 * count // len(spans)))
    trees, tree = unique_rows(np.vstack(list(drawn)))
    return Space.of_trees(grammar, trees[np.argsort(-np.bincount(tree), kind="stable")[:count]])


def likely_outputs(grammar: Grammar, spans: Sequence[slice], most_ways: int) -> set[Value]:
    """Return what the learner may well answer to any input, whether that is among the choices or not."""
    found = _from_each(grammar, spans, most_ways, lambda chart: set(chart.likely_outputs()))
    return set().union(*found) - {None}
