"""How often the default 90% intervals of groups of real people hold the value that all of them give."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from benchmarks.groups import Crowd
from benchmarks.measuring import Figure
from benchmarks.workload import Workload
from lotfit.model.assembly import Model
from lotfit.model.observations import Observations
from lotfit.reading.grammars import load_grammar
from lotfit_workers.inference.components import Components

# The size of a group, and the least coverage that it should have.
LEAST = {15: 0.78, 30: 0.85, 100: 0.87}
MOST = 0.97
_GROUPS = 300
_SEED = 3


def crowd_of(data: Observations) -> Crowd:
    model = Model(load_grammar("independent"))
    return Crowd(Components(model), model.space.build().terms, data)


def coverage(data: Observations, size: int, groups: int) -> dict[str, float]:
    """Return the share of intervals that hold the truth, for each kind of rule."""
    crowd = crowd_of(data)
    rng = np.random.default_rng([_SEED, size])
    truth = crowd.mode(np.arange(crowd.size)).map_values
    ends = np.array([crowd.interval(rng.choice(crowd.size, size), rng) for _ in range(groups)])
    held = ((ends[:, 0] <= truth) & (truth <= ends[:, 1])).mean(axis=0)
    is_common = truth[2:] > 0.03
    return {
        "`math`": held[0],
        "rules above 0.03": held[2:][is_common].mean(),
        "the rest": held[2:][~is_common].mean(),
    }


def run(workload: Workload) -> Iterator[Figure]:
    with ProcessPoolExecutor(2) as pool:
        by_size = pool.map(partial(coverage, workload.observations, groups=_GROUPS), LEAST)
        for (size, least), shares in zip(LEAST.items(), by_size, strict=True):
            for kind, share in shares.items():
                yield Figure(f"Coverage with {size} people: {kind}", share, at_least=least, at_most=MOST)
