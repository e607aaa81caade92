"""The tasks of a fit that measure, at its MAP, how well its space stands for the whole grammar."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lotfit.model.beliefs import Learner
from lotfit.model.space.hypotheses import Space, Terms
from lotfit.model.space.summed import Guidance, SummedSpace
from lotfit.model.space.whole import BUDGET, OTHER_SUMS, Whole
from lotfit.model.stimuli import Stimulus
from lotfit.model.sum_errors import checked_errors, q_in
from lotfit.progress import told_to
from lotfit.specs.fit import FitNotes, FitSpec
from lotfit.specs.space import SearchSpec
from lotfit.store.packing import Arrays
from lotfit.store.queue.finishing import Outcome
from lotfit.store.results.computations import load_arrays
from lotfit_workers.inference.search.accuracy import REPLICATES, Accuracy, accuracy, replicate
from lotfit_workers.inference.search.coverage import SEGMENT
from lotfit_workers.inference.search.refinement import refine
from lotfit_workers.inference.search.tree_chain import TreeChain, chain_seed, make_prior
from lotfit_workers.jobs.shared import inputs
from lotfit_workers.jobs.shared.task import Task
from lotfit_workers.jobs.shared.tree_chains import ACCURACY, OTHER_SUM, Chains, coverage_batch, interpreter_of

# Coverage at the MAP has a random stream of its own, apart from the search's.
_AT_MAP = 2**31
# A replicate is this many times as long as a chain of the search, within limits.
_LONGER, _FEWEST_STEPS, _MOST_STEPS = 20, 200_000, 50_000_000


class Measuring:
    """A complete space has nothing to measure."""

    tasks = 0

    def run(self, task: Task, number: int) -> Outcome:
        raise NotImplementedError("there are no tasks")

    def coverage_records(self, results: list[Arrays]) -> list[dict]:
        """Return the rows of the table of coverage that are to be made from the tasks' results."""
        return []


@dataclass
class _Exact(Measuring):
    """A searched grammar whose meanings have all been summed."""

    stimuli: list[Stimulus]

    def coverage_records(self, results: list[Arrays]) -> list[dict]:
        whole = {"coverage": 1.0, "q_difference": 0.0, "q_noise": 0.0}
        return [
            {"position": at, "examples": list(stimulus.code), **whole}
            for at, stimulus in enumerate(self.stimuli)
        ]


class _Coverage(Measuring):
    def __init__(self, chains: Chains) -> None:
        self._chains, self.tasks = chains, chains.tasks

    def run(self, task: Task, number: int) -> Outcome:
        return coverage_batch(task, self._chains, number)


@dataclass
class _Accuracy(Measuring):
    """The first tasks sum the grammar again, to see how far the mode moves. The rest check q by chains."""

    spec: FitSpec
    space: Space
    search: SearchSpec
    learner: Learner

    tasks = OTHER_SUMS + REPLICATES

    def run(self, task: Task, number: int) -> Outcome:
        return self._sum_again(task, number) if number < OTHER_SUMS else self._walk(task, number - OTHER_SUMS)

    def _sum_again(self, task: Task, number: int) -> Outcome:
        spec, search = self.spec, self.search
        first = inputs.space(task, spec, inputs.first_space_id(task, spec))
        rng = np.random.default_rng([search.seed, OTHER_SUM, number])
        coarseness = FitNotes.model_validate(task.claim.notes).coarseness
        other = refine(first, self.learner, search.stimuli, search.keep, rng, coarseness)
        return Outcome(result=_sum_error(task, spec, other.terms))

    def _walk(self, task: Task, number: int) -> Outcome:
        interpreter, search, learner = interpreter_of(task, self.search.grammar), self.search, self.learner
        prior = make_prior(interpreter.grammar, learner.theta)

        def new_chain(stimulus: Stimulus) -> TreeChain:
            seed = chain_seed(search.seed, (ACCURACY, number), stimulus)
            return TreeChain(
                interpreter, prior, stimulus, learner.values, seed, SEGMENT + 1, by_extension=True
            )

        steps = min(max(search.steps * _LONGER, _FEWEST_STEPS), _MOST_STEPS)
        rng = np.random.default_rng([search.seed, ACCURACY, number])
        return Outcome(
            result={"masses": replicate(self.space, learner, search.stimuli, new_chain, steps, rng)}
        )

    def coverage_records(self, results: list[Arrays]) -> list[dict]:
        stimuli = self.search.stimuli
        masses = np.array([result["masses"] for result in results if "masses" in result])
        return _records(stimuli, accuracy(self.space, self.learner, stimuli, masses))


@dataclass
class _OtherSums(Measuring):
    """Each task sums the grammar again, to see how far the mode and q move."""

    spec: FitSpec
    space: Space
    guidance: Guidance
    stimuli: Sequence[Stimulus]
    learner: Learner

    tasks = OTHER_SUMS

    def run(self, task: Task, number: int) -> Outcome:
        with told_to(task.note):
            terms = Whole(self.space.grammar).sampled(self.guidance, 1 + number).terms
        return Outcome(result={**_sum_error(task, self.spec, terms), "q": self._q(terms)})

    def coverage_records(self, results: list[Arrays]) -> list[dict]:
        others = np.array([result["q"] for result in results])
        errors = checked_errors(self.space.grammar, self.stimuli, self._q(self.space.terms), others)
        return _records(self.stimuli, Accuracy(*errors, np.ones(len(self.stimuli))))

    def _q(self, terms: Terms) -> np.ndarray:
        return q_in(terms, self.space.grammar, self.stimuli, self.learner)


def _sum_error(task: Task, spec: FitSpec, other: Terms) -> Arrays:
    fitted = inputs.fitted(task, spec, load_arrays(task.connection, task.claim.computation_id))
    return {"sum_error": fitted.slope_with(other, fitted.data)}


def _records(stimuli: Sequence[Stimulus], measured: Accuracy) -> list[dict]:
    return [
        {"position": at, "examples": list(stimulus.code), **dict(zip(measured._fields, row, strict=True))}
        for at, (stimulus, row) in enumerate(zip(stimuli, np.transpose(measured).tolist(), strict=True))
    ]


def measuring(task: Task, spec: FitSpec, space: Space, map_values: np.ndarray) -> Measuring:
    model = inputs.model(task, spec)
    learner = model.central_learner(map_values)
    if isinstance(space, SummedSpace) and isinstance(model.space, Whole) and not space.is_complete:
        guidance = space.guidance or Guidance(Space.of_trees(space.grammar), BUDGET.chart)
        return _OtherSums(spec, space, guidance, inputs.training_data(task, spec).stimuli, learner)
    if not model.space.needs_search:
        return Measuring()
    search = inputs.search(task, spec.space)
    if space.is_complete:
        return _Exact(search.stimuli)
    if space.is_summed:
        return _Accuracy(spec, space, search, learner)
    return _Coverage(Chains.of(search, learner, _AT_MAP).for_coverage())
