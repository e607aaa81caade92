"""What a grammar's max_nodes leaves out of a space."""

from collections.abc import Sequence

import numpy as np

from lotfit.model.choices import UNLABELLED
from lotfit.model.evidence.labels import Labels
from lotfit.model.grammar import Grammar
from lotfit.model.grammar.checks import rules_of_larger_trees
from lotfit.model.language.evaluation import Evaluator
from lotfit.model.language.operations import families_of
from lotfit.model.space.hypotheses import Space, unique_rows
from lotfit.model.space.whole import chart_of_every_size
from lotfit.model.stimuli import Stimulus


def size_limit(space: Space) -> int | None:
    """Return the most nodes that the space's trees have, or None if the grammar has no larger tree."""
    is_cut = not space.has_every_size and rules_of_larger_trees(space.grammar)
    return space.grammar.max_nodes if is_cut else None


def sequences_beyond_limit(space: Space, stimuli: Sequence[Stimulus]) -> list[str]:
    """Name the sequences of these stimuli whose labels no hypothesis gives, though a larger tree may.

    That is certain if the grammar's meanings are few. Otherwise, a larger tree is taken to give any labels
    that are the same for inputs which its rules cannot tell apart.
    """
    grammar = space.grammar
    labels = grammar.universe.evidence
    if not isinstance(labels, Labels) or size_limit(space) is None:
        return []
    sequences = labels.sequences
    spans = {sequences.names[number]: sequences.span(number) for number, _ in sequences.by_sequence(stimuli)}
    missed = {name: span for name, span in spans.items() if not _any_gives(space.words, labels, span)}
    if not missed:
        return []
    if chart := chart_of_every_size(grammar):
        return [name for name, span in missed.items() if _any_gives(chart.words, labels, span)]
    seen = np.column_stack([_looks(grammar)[labels.distinct_input], sequences.shown.label])
    labelled = {
        name: np.unique(seen[span][seen[span, 1] != UNLABELLED], axis=0) for name, span in missed.items()
    }
    return [name for name, pairs in labelled.items() if len(np.unique(pairs[:, 0])) == len(pairs)]


def _any_gives(extensions: np.ndarray, labels: Labels, span: slice) -> bool:
    rows = np.arange(len(extensions))
    is_demanded = labels.demands[span] != UNLABELLED
    for bit, demand in zip(
        labels.bits[span][is_demanded].tolist(), labels.demands[span][is_demanded], strict=True
    ):
        rows = rows[(extensions[rows, bit // 64] >> np.uint64(bit % 64) & np.uint64(1)) == demand]
    return bool(len(rows))


def _looks(grammar: Grammar) -> np.ndarray:
    """Number the inputs so that the rules of the larger trees cannot tell apart two with one number."""
    universe = grammar.universe
    evaluator = Evaluator(universe)
    families = families_of(rules_of_larger_trees(grammar))
    if any(step.name and step.value.binds for family in families for step in family[0].operation.steps()):
        return np.arange(universe.inputs)
    rows = [np.zeros((1, universe.inputs), np.int32)]
    for family in families:
        for part in family[0].operation.constant_parts():
            rows += [
                np.broadcast_to(evaluator.codes(array)[:, 0], (len(array), universe.inputs))
                for array in evaluator.for_family(part, family)
            ]
    return unique_rows(np.vstack(rows).T)[1]
