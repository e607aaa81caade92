"""A simulated experiment of Bigelow & Piantadosi's design."""

import numpy as np

from lotfit.model.questions import deal
from lotfit.model.stimuli import ExampleSet, distinct_in_order
from lotfit.model.trials import Trials

EXAMPLE_SETS = 255
SETS_EACH = 15
TARGETS_EACH = 30
_LONGEST_SET = 4

# The functions a * n + b, and 2 ** n + b.
_LINEAR = [(1, 0), (1, 1), (1, -1), (1, 2), (1, -2), (2, 0), (3, 0), (2, 1), (3, 1), (3, -1)]
_EXPONENTIAL = (0, 1, -1)


def _concepts(domain: int) -> list[list[int]]:
    """Map simple functions over the integers, evens, odds, squares, cubes and primes."""
    numbers = range(1, domain + 1)
    primes = [n for n in numbers[1:] if all(n % divisor for divisor in range(2, n))]
    squares, cubes = ([n**power for n in numbers if n**power <= domain] for power in (2, 3))
    primordial = [numbers, numbers[1::2], numbers[::2], squares, cubes, primes]
    mapped = [{a * n + b for n in base} for base in primordial for a, b in _LINEAR]
    mapped += [{2**n + b for n in base} for base in primordial for b in _EXPONENTIAL]
    return [concept for values in mapped if (concept := sorted(values.intersection(numbers)))]


def draw_example_sets(domain: int, count: int, rng: np.random.Generator) -> tuple[ExampleSet, ...]:
    """Draw distinct sets of one to four members of a concept. A tiny domain may give fewer."""
    concepts = _concepts(domain)
    drawn: set[ExampleSet] = set()
    for _ in range(50 * count):
        concept = concepts[rng.integers(len(concepts))]
        length = rng.integers(1, _LONGEST_SET + 1)
        if len(drawn) < count and length <= len(concept):
            drawn.add(ExampleSet(tuple(rng.choice(concept, length, replace=False).tolist())))
    return distinct_in_order(drawn)


def draw_experiment(
    domain: int, participants: int, rng: np.random.Generator
) -> tuple[tuple[ExampleSet, ...], Trials]:
    """Each participant judges 30 random targets for each of 15 sets."""
    example_sets = draw_example_sets(domain, min(EXAMPLE_SETS, participants * SETS_EACH), rng)
    sets_each = min(SETS_EACH, len(example_sets))
    targets_each = min(TARGETS_EACH, domain)
    dealt = deal(len(example_sets), sets_each, participants, rng)
    shown, example_set = np.unique(dealt, return_inverse=True)
    targets = np.concatenate([rng.choice(domain, targets_each, replace=False) + 1 for _ in example_set])
    participant = np.arange(participants).repeat(sets_each * targets_each)
    trials = Trials(example_set.repeat(targets_each), targets, participant, np.ones_like(targets))
    return tuple(example_sets[at] for at in shown), trials
