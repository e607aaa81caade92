"""Examples of the concept, each drawn from its members at random, and perhaps some negative examples."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from lotfit.errors import InputError
from lotfit.model.choices import UNLABELLED
from lotfit.model.evidence.base import Evidence, Extensions, OnTargets, Weighed
from lotfit.model.extensions import member_blocks
from lotfit.model.parameters import ALPHA, SIZE_EXPONENT, Values
from lotfit.model.stimuli import ExampleSet

# Likelihoods are measured against chance, and a float holds no more than 1e308.
_LARGEST_LOG_RATIO = 690
_CHUNK_ELEMENTS = 2_000_000
# The parts of a set double with each example.
_MOST_IN_PARTS = 10


def example_counts(lists: Sequence[tuple[int, ...]], domain: int) -> np.ndarray:
    """Return how often each number stands in each set, with shape (sets, domain)."""
    counts = [np.bincount(np.array(numbers, np.intp), minlength=domain + 1)[1:] for numbers in lists]
    return np.array(counts, dtype=float)


def count_inside(lists: Sequence[tuple[int, ...]], members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how many of each set's numbers lie inside each extension, and how many outside it."""
    counts = example_counts(lists, members.shape[1])
    inside = np.zeros((len(lists), len(members)))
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
    stimulus = ExampleSet
    name = "examples"
    stimulus_noun = "set"
    unit = "example set"
    holdout = "sets"

    def weigh(
        self, extensions: Extensions, stimuli: Sequence[ExampleSet], values: Values
    ) -> Iterator[Weighed]:
        members = extensions.members
        step = max(1, _CHUNK_ELEMENTS // len(members))
        for first in range(0, len(stimuli), step):
            some = stimuli[first : first + step]
            yield Weighed(
                first + np.arange(len(some)), OnTargets(members), self.log_likelihoods(members, some, values)
            )

    def log_likelihoods(
        self, members: np.ndarray, stimuli: Sequence[ExampleSet], values: Values
    ) -> np.ndarray:
        """Return log P(D | h) with shape (stimuli, extensions). `members` has a row for each extension."""
        alpha = values["alpha"]
        exponent = values["size_exponent"]
        inside, outside = count_inside([stimulus.examples for stimulus in stimuli], members)
        stray = (1 - alpha) / float(members.shape[1]) ** exponent
        hit = alpha / members.sum(axis=1).astype(float) ** exponent + stray
        result = inside * np.log(hit) + _log_power(stray, outside)
        if any(stimulus.negatives for stimulus in stimuli):
            inside, outside = count_inside([stimulus.negatives for stimulus in stimuli], members)
            result += _log_power((1 - alpha) / 2, inside) + _log_power((1 + alpha) / 2, outside)
        return result

    def log_scale(self, stimuli: Sequence[ExampleSet], inputs: int, values: Values) -> np.ndarray:
        """The scale is chance: the likelihood if all of the stimulus is noise."""
        lengths = np.array([(len(stimulus.examples), len(stimulus.negatives)) for stimulus in stimuli])
        return -lengths @ [values["size_exponent"] * np.log(inputs), np.log(2)]

    def likelihood_table(self, stimulus: ExampleSet, domain: int, values: Values) -> np.ndarray:
        """Return P(D | h) over chance, by the size of h, and the negatives and examples inside it."""
        alpha = values["alpha"]
        shown = len(stimulus.examples)
        denied = len(stimulus.negatives)
        sizes, wrong, inside = np.ogrid[: domain + 1, : denied + 1, : shown + 1]
        exponent = values["size_exponent"]
        hit = alpha * float(domain) ** exponent / np.maximum(sizes, 1.0) ** exponent + 1 - alpha
        table = hit**inside * (1.0 - alpha) ** (shown - inside + wrong) * (sizes > 0)
        return table * (1.0 + alpha) ** (denied - wrong)

    def genuine_parts(self, stimulus: ExampleSet) -> list[ExampleSet] | None:
        whole = self.canonical(stimulus).code
        if len(whole) > _MOST_IN_PARTS:
            return None
        return [
            ExampleSet.of_code(part)
            for length in range(len(whole) + 1)
            for part in combinations(whole, length)
        ]

    def reach(self, words: np.ndarray, masses: np.ndarray) -> np.ndarray:
        """It is the root of the summed squared likelihoods of all sets of three examples, roughly."""
        reach = np.bitwise_count(words).sum(axis=1) ** -1.5
        return reach / (masses @ reach)[:, None]

    def told(self, stimuli: Sequence[ExampleSet], targets: int) -> np.ndarray:
        told = np.full((len(stimuli), targets + 1), UNLABELLED)
        for row, stimulus in zip(told, stimuli, strict=True):
            row[list(stimulus.examples)] = 1
            row[list(stimulus.negatives)] = 0
        return told[:, 1:]

    def check(self, stimuli: Sequence[ExampleSet], inputs: int, values: Values) -> None:
        if -self.log_scale(stimuli, inputs, values).min() > _LARGEST_LOG_RATIO:
            longest = max(len(stimulus.code) for stimulus in stimuli)
            raise InputError(
                f"A size_exponent of {values['size_exponent']:g} is too large for sets of "
                f"{longest} examples, whose likelihoods would overflow. Use a smaller one."
            )

    def canonical(self, stimulus: ExampleSet) -> ExampleSet:
        return ExampleSet(tuple(sorted(stimulus.examples)), tuple(sorted(stimulus.negatives)))

    def unexplained(self, stimulus: ExampleSet) -> InputError:
        return InputError(
            f"No hypothesis contains all of the examples {stimulus}, which alpha 1 "
            "demands. Use an alpha below 1."
        )
