"""What a grammar's max_nodes leaves out of a space."""

from collections.abc import Sequence

import numpy as np

from lotfit.model.extensions import members_from_words
from lotfit.model.grammar.checks import rules_of_larger_trees
from lotfit.model.grammar.rules import Rule
from lotfit.model.grammar.truths import QUANTIFIERS, TEST, Truths
from lotfit.model.sequences import UNLABELLED
from lotfit.model.space.hypotheses import Space, unique_rows
from lotfit.model.space.whole import chart_of_every_size
from lotfit.model.trials import Stimulus
from lotfit.model.universe.objects import Objects


def size_limit(space: Space) -> int | None:
    """Return the most nodes that the space's trees have, or None if the grammar has no larger tree."""
    is_cut = not space.has_every_size and rules_of_larger_trees(space.grammar)
    return space.grammar.max_nodes if is_cut else None


def sequences_beyond_limit(space: Space, stimuli: Sequence[Stimulus]) -> list[str]:
    """Name the sequences of these stimuli whose labels no hypothesis gives, though a larger tree may.

    That is certain if the grammar's meanings are few. Otherwise, a larger tree is taken to give any labels
    that are the same for objects which its rules cannot tell apart.
    """
    grammar, objects = space.grammar, space.grammar.objects
    if objects is None or size_limit(space) is None:
        return []
    sequences, missed = objects.sequences, {}
    for sequence, _ in sequences.by_sequence(stimuli):
        span = sequences.span(sequence)
        label = sequences.shown.label[span]
        labelled = objects.evidence.thing[span][label != UNLABELLED], label[label != UNLABELLED] == 1
        if not _any_gives(space.words, *labelled):
            missed[sequences.names[sequence]] = labelled
    if not missed:
        return []
    if chart := chart_of_every_size(grammar):
        return [name for name, labelled in missed.items() if _any_gives(chart.words, *labelled)]
    look = _looks(objects, rules_of_larger_trees(grammar))
    return [
        name
        for name, (things, labels) in missed.items()
        if not np.isin(look[things[labels]], look[things[~labels]]).any()
    ]


def _any_gives(extensions: np.ndarray, things: np.ndarray, labels: np.ndarray) -> bool:
    rows = np.arange(len(extensions))
    for thing, label in zip(things.tolist(), labels.tolist(), strict=True):
        rows = rows[(extensions[rows, thing // 64] >> np.uint64(thing % 64) & np.uint64(1)) == label]
    return bool(len(rows))


def _looks(objects: Objects, rules: Sequence[Rule]) -> np.ndarray:
    """Number the things so that these rules cannot tell apart two with one number."""
    steps = [step for rule in rules for step in rule.operation.walk()]
    if any(step.name in QUANTIFIERS for step in steps):
        return np.arange(objects.size)
    truths = Truths(objects)
    tests = [truths.of(step, ())[0] for step in steps if step.name == TEST]
    return unique_rows(members_from_words(np.array([truths.present[0], *tests]), objects.size).T)[1]
