"""Examples of the concept, each drawn from its members at random, and perhaps some negative examples."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from lotfit.errors import InputError
from lotfit.model.evidence.base import Evidence, Extensions, Weighed
from lotfit.model.extensions import member_blocks
from lotfit.model.parameters import ALPHA, SIZE_EXPONENT, Values
from lotfit.model.trials import Stimulus, describe_stimulus, negatives, positives

# Likelihoods are measured against chance, and a float holds no more than 1e308.
_LARGEST_LOG_RATIO = 690
_CHUNK_ELEMENTS = 2_000_000


def example_counts(example_sets: Sequence[Stimulus], domain: int) -> np.ndarray:
    """Return how often each number stands in each set, with shape (sets, domain)."""
    counts = [np.bincount(np.array(each, np.intp), minlength=domain + 1)[1:] for each in example_sets]
    return np.array(counts, dtype=float)


def count_inside(example_sets: Sequence[Stimulus], members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how many of each set's numbers lie inside each extension, and how many outside it."""
    counts, inside = (
        example_counts(example_sets, members.shape[1]),
        np.zeros((len(example_sets), len(members))),
    )
    for extensions, block in member_blocks(members) if counts.any() else ():
        inside[:, extensions] = counts @ block.T
    return inside, counts.sum(axis=1, keepdims=True) - inside


def _log_power(base: float, powers: np.ndarray) -> np.ndarray:
    return powers * np.log(base) if base else np.where(powers > 0, -np.inf, 0.0)


class Examples(Evidence):
    """An example comes from the concept with probability alpha, and otherwise from the whole domain.

    A negative example is truly outside the concept with probability alpha, and otherwise marked at random.
    """

    parameters = (ALPHA, SIZE_EXPONENT)

    def weigh(self, extensions: Extensions, stimuli: Sequence[Stimulus], values: Values) -> Iterator[Weighed]:
        members = extensions.members
        step = max(1, _CHUNK_ELEMENTS // len(members))
        for first in range(0, len(stimuli), step):
            some = stimuli[first : first + step]
            yield Weighed(first + np.arange(len(some)), members, self.log_likelihoods(members, some, values))

    def log_likelihoods(self, members: np.ndarray, stimuli: Sequence[Stimulus], values: Values) -> np.ndarray:
        """Return log P(D | h) with shape (stimuli, extensions). `members` has a row for each extension."""
        alpha, exponent = values["alpha"], values["size_exponent"]
        inside, outside = count_inside(list(map(positives, stimuli)), members)
        stray = (1 - alpha) / float(members.shape[1]) ** exponent
        hit = alpha / members.sum(axis=1).astype(float) ** exponent + stray
        result = inside * np.log(hit) + _log_power(stray, outside)
        if any(map(negatives, stimuli)):
            inside, outside = count_inside(list(map(negatives, stimuli)), members)
            result += _log_power((1 - alpha) / 2, inside) + _log_power((1 + alpha) / 2, outside)
        return result

    def log_scale(self, stimuli: Sequence[Stimulus], things: int, values: Values) -> np.ndarray:
        """The scale is chance: the likelihood if all of the stimulus is noise."""
        lengths = np.array([(len(positives(each)), len(negatives(each))) for each in stimuli])
        return -lengths @ [values["size_exponent"] * np.log(things), np.log(2)]

    def likelihood_table(self, stimulus: Stimulus, domain: int, values: Values) -> np.ndarray:
        """Return P(D | h) over chance, by the size of h, and the negatives and examples inside it."""
        alpha, shown, denied = values["alpha"], len(positives(stimulus)), len(negatives(stimulus))
        sizes, wrong, inside = np.ogrid[: domain + 1, : denied + 1, : shown + 1]
        exponent = values["size_exponent"]
        hit = alpha * float(domain) ** exponent / np.maximum(sizes, 1.0) ** exponent + 1 - alpha
        table = hit**inside * (1.0 - alpha) ** (shown - inside + wrong) * (sizes > 0)
        return table * (1.0 + alpha) ** (denied - wrong)

    def genuine_parts(self, stimulus: Stimulus) -> list[Stimulus]:
        whole = self.canonical(stimulus)
        return [part for length in range(len(whole) + 1) for part in combinations(whole, length)]

    def check(self, stimuli: Sequence[Stimulus], things: int, values: Values) -> None:
        if -self.log_scale(stimuli, things, values).min() > _LARGEST_LOG_RATIO:
            raise InputError(
                f"A size_exponent of {values['size_exponent']:g} is too large for sets of "
                f"{max(map(len, stimuli))} examples, whose likelihoods would overflow. Use a smaller one."
            )

    def canonical(self, stimulus: Stimulus) -> Stimulus:
        return tuple(sorted(stimulus, key=lambda number: (number < 0, abs(number))))

    def unexplained(self, stimulus: Stimulus) -> InputError:
        return InputError(
            f"No hypothesis contains all of the examples {describe_stimulus(stimulus)}, which alpha 1 "
            "demands. Use an alpha below 1."
        )
