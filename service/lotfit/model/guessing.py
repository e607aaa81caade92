"""What a guess is: yes with a constant probability, or else as like objects were labelled."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

from lotfit.errors import InputError
from lotfit.model.parameters import EXEMPLAR_DECAY, PULL, Parameter, Values, attention_to
from lotfit.model.sequences import NO_OBJECT, UNLABELLED, Sequences
from lotfit.model.trials import Stimulus

MAX_PAIRS = 30_000_000


class Leaning(NamedTuple):
    """A cell's guess is offset + scale * g, for the parameter guess g. Both are numbers, or else grids."""

    offset: Any = 0.0
    scale: Any = 1.0

    def at(self, *index: Any) -> "Leaning":
        return Leaning(self.offset[index], self.scale[index]) if np.ndim(self.offset) else self

    def applied(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the values, with the cells' guesses in place of g."""
        return {**values, "guess": self.offset + self.scale * values["guess"]}


class Guessing:
    """Every guess is g."""

    def leaning(self, values: Values) -> Leaning:
        """Its grids have shape (stimuli, targets)."""
        return Leaning()

    def pull_back(self, values: Values, slopes: Leaning) -> dict[str, float]:
        """Turn slopes in the leaning into those in its parameters."""
        return {}


class Exemplars(Guessing):
    """A guess is the mean label of the objects seen so far, by their similarity and age, pulled towards g.

    A pair of a cell and an earlier object has a *trace*: their distance in trials, and the features in which
    they differ. There are far fewer traces than pairs.
    """

    def __init__(self, sequences: Sequences, stimuli: Sequence[Stimulus]) -> None:
        self._attentions = [attention_to(each.name).name for each in sequences.features]
        self.check(sequences, stimuli)
        objects = sequences.objects_of(stimuli)
        cell, earlier = _pairs(sequences, stimuli)
        own, key = objects.ravel()[cell], np.zeros(len(cell), np.int64)
        for at, codes in enumerate(sequences.codes(sequences.shown.kind)):
            key |= (codes[own] != codes[earlier]).astype(np.int64) << at
        features = len(self._attentions)
        traces, trace = np.unique(
            key | (sequences.step[own] - sequences.step[earlier]) << features, return_inverse=True
        )
        # A trace's log weight is minus these times exemplar_decay and the attentions.
        self._distances = np.column_stack(
            [np.log(traces >> features), traces[:, None] >> np.arange(features) & 1]
        )
        places = cell + objects.size * sequences.shown.label[earlier].astype(np.int64), trace
        self._counts = scipy.sparse.csr_array((np.ones(len(cell)), places), (2 * objects.size, len(traces)))
        self._shape = objects.shape

    @staticmethod
    def parameters(sequences: Sequences) -> tuple[Parameter, ...]:
        return PULL, EXEMPLAR_DECAY, *(attention_to(each.name) for each in sequences.features)

    @staticmethod
    def check(sequences: Sequences, stimuli: Sequence[Stimulus]) -> None:
        spans = [sequences.span(sequence) for sequence, _ in sequences.by_sequence(stimuli)]
        if (pairs := sum((each.stop - each.start) ** 2 // 2 for each in spans)) > MAX_PAIRS:
            raise InputError(
                f"--guess exemplar would compare {pairs:,} pairs of objects, and the limit is {MAX_PAIRS:,}. "
                "Exclude some sequences, or name those that people shared in a column `sequence`."
            )

    def leaning(self, values: Values) -> Leaning:
        noes, yeses = (self._counts @ self._weights(values)).reshape(2, *self._shape)
        whole = noes + yeses + values["pull"]
        return Leaning(yeses / whole, values["pull"] / whole)

    def pull_back(self, values: Values, slopes: Leaning) -> dict[str, float]:
        offset, scale = self.leaning(values)
        over_whole = scale / values["pull"]
        in_whole = -(slopes.offset * offset + slopes.scale * scale) * over_whole
        in_sums = np.array([in_whole, in_whole + slopes.offset * over_whole]).ravel()
        in_rates = -(self._counts.T @ in_sums * self._weights(values)) @ self._distances
        named = dict(zip([EXEMPLAR_DECAY.name, *self._attentions], in_rates.tolist(), strict=True))
        return {"pull": float((in_whole + slopes.scale * over_whole).sum()), **named}

    def _weights(self, values: Values) -> np.ndarray:
        return np.exp(-self._distances @ [values[name] for name in (EXEMPLAR_DECAY.name, *self._attentions)])


def _pairs(sequences: Sequences, stimuli: Sequence[Stimulus]) -> tuple[np.ndarray, np.ndarray]:
    """Pair each cell, by its place in a flattened grid, with each labelled object of an earlier trial."""
    objects, cells, earlier = sequences.objects_of(stimuli), [], []
    for sequence, rows in sequences.by_sequence(stimuli):
        span, (row, column) = sequences.span(sequence), np.nonzero(objects[rows] != NO_OBJECT)
        labelled = span.start + np.flatnonzero(sequences.shown.label[span] != UNLABELLED)
        one, other = np.nonzero(sequences.step[objects[rows[row], column], None] > sequences.step[labelled])
        cells.append((rows[row] * objects.shape[1] + column)[one])
        earlier.append(labelled[other])
    return np.concatenate(cells), np.concatenate(earlier)
