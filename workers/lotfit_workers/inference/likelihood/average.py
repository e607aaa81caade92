"""The likelihood of independent yes/no answers."""

from functools import cached_property

import numpy as np
from scipy import sparse

from lotfit.errors import InputError
from lotfit.model.assembly import Model
from lotfit.model.observations import Observations
from lotfit.model.parameters import Values
from lotfit_workers.inference.likelihood.base import FastResponding, q_from
from lotfit_workers.kernels.average import SMALLEST_PROBABILITY, score_counts
from lotfit_workers.kernels.lanes import in_lanes

# Below this, 1 - P(yes) has lost most of its digits to rounding.
_SMALLEST_COMPLEMENT = 1e-12


class FastAverage(FastResponding):
    def __init__(self, model: Model, data: Observations, _members: np.ndarray) -> None:
        self._responding, self._data = model.responding, data
        yes, total = data.counts
        self._yes, self._no = in_lanes(yes), in_lanes(total - yes)

    def score(self, mass: np.ndarray, values: Values) -> tuple[float, Values]:
        value, lapse, guess = score_counts(mass, self._yes, self._no, values["lapse"], values["guess"])
        return value, {"lapse": lapse, "guess": guess}

    def by_participant(self, mass: np.ndarray, values: Values) -> np.ndarray:
        p_yes = self._responding.p_yes(q_from(mass, len(self._data.stimuli)), values).ravel()
        return self._answers @ np.log(np.maximum(np.concatenate([1 - p_yes, p_yes]), SMALLEST_PROBABILITY))

    def check(self, p_yes: np.ndarray) -> None:
        yes, total = self._data.counts
        never = (p_yes <= SMALLEST_PROBABILITY) & (yes > 0)
        for row, column in np.argwhere(never | (1 - p_yes < _SMALLEST_COMPLEMENT) & (total > yes))[:1]:
            raise InputError(
                f"Someone answered {'yes' if never[row, column] else 'no'} to {column + 1} given "
                f"{list(self._data.stimuli[row])}, which the model rules out. "
                "Use a lapse above 0, with a guess between 0 and 1."
            )

    @cached_property
    def _answers(self) -> sparse.csr_array:
        """How often each participant said no in each cell, and after that how often they said yes."""
        data, cells = self._data, self._data.counts[0].size
        places = data.participant, data.cell + cells * data.yes.astype(np.int64)
        return sparse.csr_array((data.total.astype(float), places), (len(data.participants), 2 * cells))
