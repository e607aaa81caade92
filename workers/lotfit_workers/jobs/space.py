"""Make a space: build it at once, sum it by meaning, or search, merge what was found and measure coverage."""

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.beliefs import Learner
from lotfit.model.space import space_method
from lotfit.model.space.hypotheses import Space
from lotfit.model.space.whole import Whole
from lotfit.progress import told_to
from lotfit.specs.space import SearchSpec, SpaceSpec, SummedSpec, WholeSpec
from lotfit.store.queue.finishing import Outcome, Stage
from lotfit.store.results.computations import find_computation
from lotfit.store.results.spaces import load_space, store_space
from lotfit_workers.inference.search.found import gather
from lotfit_workers.inference.search.refinement import refine
from lotfit_workers.jobs.shared import inputs
from lotfit_workers.jobs.shared.task import Task
from lotfit_workers.jobs.shared.tree_chains import SUMMING, Chains, coverage_batch, just_found, search_batch


def _chains(task: Task, spec: SearchSpec) -> Chains:
    theta = np.array(spec.theta) if spec.theta else inputs.grammar(task, spec.grammar).initial_theta
    return Chains.of(spec, Learner(theta, spec.evidence))


def _summed(task: Task, spec: SummedSpec) -> Space:
    search, found = inputs.search(task, spec.search), find_computation(task.connection, spec.search).space_id
    first = load_space(task.connection, found, inputs.grammar(task, spec.grammar))
    learner, rng = _chains(task, search).learner, np.random.default_rng([search.seed, SUMMING])
    return refine(first, learner, search.stimuli, search.keep, rng).to_space(learner.theta)


def start(task: Task, spec: SpaceSpec) -> Outcome:
    if isinstance(spec, SearchSpec):
        return Outcome(next_stage=Stage("search", _chains(task, spec).tasks, "merge", (0.0, 0.85)))
    grammar = inputs.grammar(task, spec.grammar, spec.data if isinstance(spec, WholeSpec) else None)
    method = Whole(grammar, spec.needs_limit) if isinstance(spec, WholeSpec) else space_method(grammar)
    with told_to(task.note):
        space = _summed(task, spec) if isinstance(spec, SummedSpec) else method.build()
    assert space is not None, "a space that takes a search has a SearchSpec"
    return Outcome(write=lambda to: store_space(to, task.claim.computation_id, space))


def search(task: Task, spec: SearchSpec) -> Outcome:
    return search_batch(task, _chains(task, spec), spec.keep)


def merge(task: Task, spec: SearchSpec) -> Outcome:
    space = gather(just_found(task)).to_space(inputs.grammar(task, spec.grammar))
    evidence = space.grammar.universe.evidence
    if not len(space) and evidence.is_noise_free(spec.evidence):
        raise evidence.unexplained(spec.stimuli[0])
    if not len(space):
        raise GrammarError(
            "The search found no hypothesis with a non-empty set. Try `lotfit grammar sample`."
        )
    stage = Stage("coverage", _chains(task, spec).for_coverage().tasks, None, (0.9, 1.0))
    return Outcome(write=lambda to: store_space(to, task.claim.computation_id, space), next_stage=stage)


def coverage(task: Task, spec: SearchSpec) -> Outcome:
    return coverage_batch(task, _chains(task, spec).for_coverage(), task.claim.position)


SPEC = SearchSpec | SummedSpec | WholeSpec | SpaceSpec
STAGES = {"start": start, "search": search, "merge": merge, "coverage": coverage}
