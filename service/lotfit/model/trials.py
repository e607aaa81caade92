"""What an experiment asks, without the answers."""

from typing import NamedTuple

import numpy as np


class Trials(NamedTuple):
    """Parallel arrays with an entry for each row of a dataset.

    `stimulus` is a position in a list of stimuli, `target` counts from 1, and `participant` counts from 0
    and is -1 for counts. `total` is how often the question is asked.
    """

    stimulus: np.ndarray
    target: np.ndarray
    participant: np.ndarray
    total: np.ndarray
