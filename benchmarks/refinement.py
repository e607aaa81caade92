"""A refined compositional fit: its cost, its error, and how much it depends on the seed and on its size."""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from benchmarks.measuring import Figure, MemoryWatch, median_seconds
from benchmarks.workload import DATASET, TRIM, Workload
from lotfit import Fit
from lotfit.model.beliefs import Learner
from lotfit.model.parameters import DEFAULTS
from lotfit.model.space.hypotheses import Space
from lotfit.model.stimuli import Stimulus
from lotfit_workers.inference.search.accuracy import accuracy, replicate
from lotfit_workers.inference.search.coverage import SEGMENT
from lotfit_workers.inference.search.tree_chain import TreeChain, chain_seed, make_prior
from lotfit_workers.kernels.numbers.program import Interpreter

# Ten times the steps that a fit spends on its own error, which cuts the chains' noise to a third.
_REPLICATES = 16
_STEPS = 30_000_000
_SHOWN = "intersection math interval constant times plus ends_with prime x const_1 const_2 const_3 const_5"
# Only the MAP is compared, so these fits hardly sample.
_BRIEF = {"chains": 1, "warmup": 10, "draws": 10}
_OTHERS = {
    "another seed": {"search_seed": 1},
    "a third seed": {"search_seed": 2},
    "four times the space": {"search_keep": 4000},
}


def _replicate(space: Space, learner: Learner, stimuli: list[Stimulus], number: int) -> np.ndarray:
    interpreter = Interpreter(space.grammar)
    prior = make_prior(space.grammar, learner.theta)

    def new_chain(stimulus: Stimulus) -> TreeChain:
        seed = chain_seed(1000, (number,), stimulus)
        return TreeChain(interpreter, prior, stimulus, learner.values, seed, SEGMENT + 1, by_extension=True)

    return replicate(space, learner, stimuli, new_chain, _STEPS, np.random.default_rng(number))


def _q_error(fit: Fit, column: str) -> tuple[float, float]:
    space = fit._results().space()
    stimuli = fit._results().stimuli()
    learner = Learner(fit.summary()[column].to_numpy(), DEFAULTS)
    with ProcessPoolExecutor(2) as pool:
        replicates = list(pool.map(partial(_replicate, space, learner, stimuli), range(_REPLICATES)))
    difference, noise, _ = np.square(accuracy(space, learner, stimuli, np.array(replicates))).mean(axis=1)
    return max(difference - noise, 0) ** 0.5, noise**0.5


def run(workload: Workload) -> Iterator[Figure]:
    with workload.store(processes=2) as (stack, lab):
        refine = partial(lab.fit, DATASET, "compositional", exclude=TRIM)
        lab.fit("warm-up", "compositional", preset="quick", **_BRIEF).wait(progress=False)
        with MemoryWatch(lambda: [stack.status()["supervisor"]["pid"]]) as memory:
            started = time.perf_counter()
            fit = refine().wait(progress=False)
            seconds = time.perf_counter() - started
        yield Figure("Refined fit, from no space", seconds, "s", at_most=90)
        yield Figure("Refined fit: largest process", memory.peak, "MB", at_most=1000)
        query = partial(lab.sql, "SELECT * FROM best_hypotheses(%s, %s::int[])", [fit.name, [16]])
        yield Figure("`best_hypotheses` on it", median_seconds(query, repeats=3)[0], "s", at_most=1)
        for column, target in [("map", 0.005), ("initial", 0.01)]:
            error, noise = _q_error(fit, column)
            yield Figure(f"Error of q, {column} weights", error, f"(noise {noise:.4f})", at_most=target)
        own = fit.summary().set_index("rule")
        for what, settings in _OTHERS.items():
            other = refine(**settings, **_BRIEF).wait(progress=False).summary().set_index("rule")
            moves = (other["map"] - own["map"]).abs() / own["sd"]
            unit = f"sd (`{moves.idxmax()}`; median {moves.median():.2f})"
            yield Figure(f"Largest move with {what}", moves.max(), unit, at_most=0.5)
        for kind, shown in [("Searched", refine(refine=False).wait(progress=False)), ("Refined", fit)]:
            scores = shown.scores().set_index("stage").loc["map"]
            rules = shown.summary().set_index("rule")
            yield Figure(f"{kind}: r2_cells", scores["r2_cells"])
            yield Figure(f"{kind}: log score", scores["log_score"])
            for rule in _SHOWN.split():
                yield Figure(f"{kind}: `{rule}`", rules["map"][rule], f"± {rules['sd'][rule]:.3f}")
