"""Examples of the concept, each drawn from its members at random: the size principle."""

from collections.abc import Sequence

import numpy as np

from lotfit.errors import InputError
from lotfit.model.evidence.base import Evidence
from lotfit.model.extensions import member_blocks
from lotfit.model.parameters import ALPHA, Values
from lotfit.model.trials import Stimulus


def example_counts(example_sets: Sequence[Stimulus], domain: int) -> np.ndarray:
    """Return how often each number stands in each set, with shape (sets, domain)."""
    return np.array(
        [np.bincount(examples, minlength=domain + 1)[1:] for examples in example_sets], dtype=float
    )


class Examples(Evidence):
    """An example comes from the concept with probability alpha, and otherwise from the whole domain."""

    parameters = (ALPHA,)

    def log_likelihoods(self, members: np.ndarray, stimuli: Sequence[Stimulus], values: Values) -> np.ndarray:
        alpha, counts = values["alpha"], example_counts(stimuli, members.shape[1])
        inside = np.empty((len(counts), len(members)))
        for extensions, block in member_blocks(members):
            inside[:, extensions] = counts @ block.T
        outside = counts.sum(axis=1, keepdims=True) - inside
        stray = (1 - alpha) / members.shape[1]
        result = inside * np.log(alpha / members.sum(axis=1) + stray)
        return result + outside * np.log(stray) if stray else np.where(outside > 0, -np.inf, result)

    def likelihood_table(self, examples: int, domain: int, values: Values) -> np.ndarray:
        """Return P(D | h) times domain ** examples, by the size of h and the number of examples inside it."""
        alpha, (sizes, inside) = values["alpha"], np.ogrid[: domain + 1, : examples + 1]
        hit = alpha * domain / np.maximum(sizes, 1) + 1 - alpha
        return hit**inside * (1.0 - alpha) ** (examples - inside) * (sizes > 0)

    def canonical(self, stimulus: Stimulus) -> Stimulus:
        return tuple(sorted(stimulus))

    def is_noise_free(self, values: Values) -> bool:
        return values["alpha"] == 1

    def unexplained(self, stimulus: Stimulus) -> InputError:
        return InputError(
            f"No hypothesis contains all of the examples {list(map(int, stimulus))}, which alpha 1 demands. "
            "Use an alpha below 1."
        )
