"""Example sets among which a design may be chosen."""

from collections.abc import Sequence

import numpy as np

from lotfit.model.space.hypotheses import Terms
from lotfit.model.stimuli import ExampleSet

_TRIES_EACH = 20
# Raising prior masses to this power gives a model's rare rules a turn too.
_FLATTENING = 0.3


def draw_candidates(
    terms: Terms, theta: np.ndarray, sizes: Sequence[int], count: int, rng: np.random.Generator
) -> list[ExampleSet]:
    """Draw up to `count` distinct sets, each from one of a space's hypotheses or from the overlap of two.

    A set that two hypotheses explain makes them compete, which is what shows their weights.
    """
    mass = terms.extension_mass(theta)[terms.extension] / np.bincount(terms.extension)[terms.extension]
    of_signature = np.bincount(terms.signature, mass)[terms.signature]
    chance = np.divide(mass, of_signature ** (1 - _FLATTENING), out=np.zeros_like(mass), where=mass > 0)
    pairs = rng.choice(terms.extension, (_TRIES_EACH * count, 2), p=chance / chance.sum())
    drawn: dict[ExampleSet, None] = {}
    for first, second in pairs:
        size = rng.choice(sizes)
        members = terms.members[first]
        if np.count_nonzero(overlap := members & terms.members[second]) >= size:
            members = overlap
        if np.count_nonzero(members) >= size:
            examples = rng.choice(np.flatnonzero(members) + 1, size, replace=False)
            drawn[ExampleSet(tuple(sorted(examples.tolist())))] = None
        if len(drawn) == count:
            break
    return list(drawn)
