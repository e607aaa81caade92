"""What a guess is: a choice at its base rate, or else as like inputs were labelled."""

from collections.abc import Sequence

import numpy as np
import scipy

from lotfit.errors import InputError
from lotfit.model.choices import UNLABELLED, Leaning, sum_of_bits
from lotfit.model.parameters import EXEMPLAR_DECAY, PULL, Parameter, Values, attention_to
from lotfit.model.sequences import NOTHING, Sequences
from lotfit.model.stimuli import Scene
from lotfit.model.universe import Universe

MAX_PAIRS = 30_000_000


class Guessing:
    """Every guess is at the base rates."""

    def leaning(self, values: Values) -> Leaning:
        """Any offset has shape (stimuli, targets, bits), and any scale (stimuli, targets, 1)."""
        return Leaning()

    def pull_back(self, values: Values, slopes: Leaning) -> dict[str, float]:
        """Turn slopes in the leaning into those in its parameters."""
        return {}


class Exemplars(Guessing):
    """A guess follows the labels seen so far, by their similarity and age, and is pulled to the base rates.

    A pair of a cell and an earlier input has a *trace*: their distance in trials, and the features in which
    they differ. There are far fewer traces than pairs.
    """

    def __init__(self, universe: Universe, stimuli: Sequence[Scene]) -> None:
        sequences = self.check(universe, stimuli)
        self._rates = [parameter.name for parameter in self.parameters(universe)[1:]]
        self._bits = universe.choices.bits
        self._last: tuple[list, Leaning] = [], Leaning()
        inputs = sequences.inputs_of(stimuli)
        cell, earlier = _pairs(sequences, stimuli)
        own = inputs.ravel()[cell]
        features = len(sequences.features)
        key = (sequences.step[own] - sequences.step[earlier]) << features
        for at, codes in enumerate(sequences.codes.T):
            key |= (codes[own] != codes[earlier]).astype(np.int64) << at
        traces, trace = np.unique(key, return_inverse=True)
        # A trace's log weight is minus these times exemplar_decay and the attentions.
        self._distances = np.column_stack(
            [np.log(traces >> features), traces[:, None] >> np.arange(features) & 1]
        )
        self._shape = *inputs.shape, len(universe.choices)
        places = cell * len(universe.choices) + sequences.shown.label[earlier], trace
        self._counts = scipy.sparse.csr_array(
            (np.ones(len(cell)), places), (np.prod(self._shape), len(traces))
        )

    @staticmethod
    def parameters(universe: Universe) -> tuple[Parameter, ...]:
        return (
            PULL,
            EXEMPLAR_DECAY,
            *(attention_to(name) for name, _, _ in Exemplars.check(universe, ()).features),
        )

    @staticmethod
    def check(universe: Universe, stimuli: Sequence[Scene]) -> Sequences:
        if (sequences := universe.sequences) is None:
            raise InputError(
                f"--guess exemplar needs labelled objects, but the grammar is of {universe.name}."
            )
        spans = (
            [sequences.span(sequence) for sequence, _ in sequences.by_sequence(stimuli)] if stimuli else []
        )
        if (pairs := sum((span.stop - span.start) ** 2 // 2 for span in spans)) > MAX_PAIRS:
            raise InputError(
                f"--guess exemplar would compare {pairs:,} pairs of objects, and the limit is {MAX_PAIRS:,}. "
                "Exclude some sequences, or name those that people shared in a column `sequence`."
            )
        return sequences

    def leaning(self, values: Values) -> Leaning:
        # A gradient asks several times.
        if (asked := [values[name] for name in ("pull", *self._rates)]) != self._last[0]:
            sums = (self._counts @ self._weights(values)).reshape(self._shape)
            whole = sum_of_bits(sums) + values["pull"]
            self._last = asked, Leaning(sums[..., -self._bits :] / whole, values["pull"] / whole)
        return self._last[1]

    def pull_back(self, values: Values, slopes: Leaning) -> dict[str, float]:
        offset, scale = self.leaning(values)
        over_whole = scale / values["pull"]
        in_whole = -((slopes.offset * offset).sum(axis=2, keepdims=True) + slopes.scale * scale) * over_whole
        in_sums = np.broadcast_to(in_whole, self._shape).copy()
        in_sums[..., -self._bits :] += slopes.offset * over_whole
        in_rates = -(self._counts.T @ in_sums.ravel() * self._weights(values)) @ self._distances
        named = dict(zip(self._rates, in_rates.tolist(), strict=True))
        return {"pull": float((in_whole + slopes.scale * over_whole).sum()), **named}

    def _weights(self, values: Values) -> np.ndarray:
        return np.exp(-self._distances @ [values[name] for name in self._rates])


def _pairs(sequences: Sequences, stimuli: Sequence[Scene]) -> tuple[np.ndarray, np.ndarray]:
    """Pair each cell, by its place in a flattened array, with each labelled input of an earlier trial."""
    inputs = sequences.inputs_of(stimuli)
    cells = []
    earlier = []
    for sequence, rows in sequences.by_sequence(stimuli):
        span = sequences.span(sequence)
        row, column = np.nonzero(inputs[rows] != NOTHING)
        labelled = span.start + np.flatnonzero(sequences.shown.label[span] != UNLABELLED)
        one, other = np.nonzero(sequences.step[inputs[rows[row], column], None] > sequences.step[labelled])
        cells.append((rows[row] * inputs.shape[1] + column)[one])
        earlier.append(labelled[other])
    return np.concatenate(cells), np.concatenate(earlier)
