"""Measure what some spaces lack of the posterior for one stimulus."""

import numpy as np

from lotfit.errors import InputError
from lotfit.model.beliefs import Beliefs, Learner
from lotfit.model.parameters import DEFAULTS
from lotfit.specs.remainder import RemainderSpec
from lotfit.store.queue.finishing import Outcome
from lotfit.store.results.computations import find_computation
from lotfit_workers.inference.search.coverage import REMAINDER_CHAINS, SEGMENT, measure_remainder
from lotfit_workers.inference.search.found import digests_of
from lotfit_workers.inference.search.tree_chain import TreeChain, chain_seed, make_prior
from lotfit_workers.jobs.shared.finished import united_space
from lotfit_workers.jobs.shared.task import Task
from lotfit_workers.jobs.shared.tree_chains import REMAINDER, interpreter_of


def start(task: Task, spec: RemainderSpec) -> Outcome:
    interpreter = interpreter_of(task, spec.grammar)
    grammar = interpreter.grammar
    space = united_space(task, spec.spaces, grammar)
    learner, universe = Learner(np.array(spec.theta), DEFAULTS | spec.evidence), grammar.universe
    (q,) = Beliefs(universe, [spec.stimulus], [(space.terms, np.arange(1))], learner).q
    prior = make_prior(grammar, learner.theta)
    seeds = chain_seed(spec.seed, [REMAINDER], spec.stimulus).spawn(REMAINDER_CHAINS)
    chains = [
        TreeChain(interpreter, prior, spec.stimulus, learner.values, seed, SEGMENT + 1) for seed in seeds
    ]
    remainder = measure_remainder(chains, np.sort(digests_of(space)), q)
    if len(remainder.inside) < 2:
        raise InputError(
            "Hypotheses that explain these examples exactly are too rare to count. Use an alpha below 1."
        )
    return Outcome(
        arrays=remainder._asdict(), space_id=find_computation(task.connection, spec.spaces[-1]).space_id
    )


SPEC = RemainderSpec
STAGES = {"start": start}
